#include "capture/scan/touch_scan.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/units.h"
#include "capture/scan/idle_pages.h"
#include "capture/scan/smaps.h"
#include "machine/pages/pagemap.h"
#include "machine/proc/process.h"

struct clocks {
	uint64_t wall, cpu;
};

struct cleared_process {
	uint64_t pid;
	struct clocks at;
	/* With page_idle: its entries in marked.mappings, and its anonymous memory then. */
	size_t first_mapping, mapping_count;
	uint64_t anonymous_bytes;
	bool has_failed;
};

struct touch_scan {
	const struct sysroot *root;
	struct hash cleared; /* of cleared_process */
	uint64_t began;
	struct proc_maps maps;
	struct idle_pages idle;
	struct working_set_reading marked; /* the mappings that the idle frames were drawn from */
	VEC(size_t) frame_ends;		   /* for each of them, where its frames end */
};

struct touch_scan *touch_scan_new(const struct sysroot *root)
{
	struct touch_scan *scan = calloc(1, sizeof(*scan));

	if (!scan)
		return NULL;
	scan->root = root;
	scan->cleared = HASH_INIT(struct cleared_process, sizeof(uint64_t));
	if (!idle_pages_init(&scan->idle, root))
		return scan;
	touch_scan_free(scan);
	return NULL;
}

void touch_scan_free(struct touch_scan *scan)
{
	if (!scan)
		return;
	hash_free(&scan->cleared);
	proc_maps_free(&scan->maps);
	idle_pages_free(&scan->idle);
	working_set_reading_free(&scan->marked);
	vec_free(&scan->frame_ends);
	free(scan);
}

enum touch_method touch_scan_method(const struct touch_scan *scan)
{
	return scan->idle.bitmap >= 0 ? TOUCH_PAGE_IDLE : TOUCH_CLEAR_REFS;
}

static struct clocks clocks_of(pid_t pid)
{
	return (struct clocks){ monotonic_ns(), process_cpu_clock_ns(pid) };
}

/* A walk over a process takes time, and reaches its average page in the middle. */
static struct clocks midway(struct clocks before, pid_t pid)
{
	struct clocks after = clocks_of(pid);

	return (struct clocks){ (before.wall + after.wall) / 2,
				(before.cpu + MAX_OF(after.cpu, before.cpu)) / 2 };
}

static int clear_refs(const struct touch_scan *scan, pid_t pid)
{
	int fd = sysroot_open(scan->root, O_WRONLY, "/proc/%d/clear_refs", pid);
	int ret = fd < 0 ? fd : file_write(fd, "1", 1);

	file_close(&fd);
	return ret;
}

static uint64_t anonymous_bytes(const struct touch_scan *scan, pid_t pid)
{
	struct process_status status;

	process_status_read(&status, scan->root, pid);
	return status.anonymous_bytes;
}

static int mark_idle(struct touch_scan *scan, pid_t pid, const struct cleared_process *process)
{
	int pagemap = pagemap_open(scan->root, pid), ret = 0;

	for (size_t i = 0; !ret && i < process->mapping_count; i++) {
		size_t index = process->first_mapping + i;
		const struct touched_mapping *mapping = &scan->marked.mappings.items[index];

		if (pagemap >= 0 && mapping->end && !(mapping->flags & TOUCH_UNTRACKED))
			ret = idle_pages_mark(&scan->idle, pid, pagemap, mapping);
		scan->frame_ends.items[index] = scan->idle.frames.count;
	}
	ret = ret ? ret : MIN_OF(pagemap, 0);
	file_close(&pagemap);
	return ret;
}

static int list_for_marking(struct touch_scan *scan, const struct idlist *pids)
{
	uint64_t resident = 0;

	scan->marked.mappings.count = 0;
	vec_foreach(pid, pids) {
		struct cleared_process *process =
			hash_insert(&scan->cleared, &(uint64_t){ (uint32_t)*pid });
		size_t first = scan->marked.mappings.count;
		ssize_t count = smaps_read(&scan->marked, scan->root, *pid, &scan->maps);

		if (!process || count < 0)
			return -ENOMEM;
		process->first_mapping = first;
		process->mapping_count = (size_t)count;
		process->anonymous_bytes = anonymous_bytes(scan, *pid);
	}
	vec_foreach(mapping, &scan->marked.mappings)
		resident += mapping->flags & TOUCH_UNTRACKED ? 0 : mapping->resident_bytes;
	idle_pages_restart(&scan->idle, resident);
	return vec_extend(&scan->frame_ends, scan->marked.mappings.count);
}

int touch_scan_clear(struct touch_scan *scan, const struct idlist *pids)
{
	bool by_idle = touch_scan_method(scan) == TOUCH_PAGE_IDLE, any = false, denied = false;

	hash_free(&scan->cleared);
	if (by_idle && list_for_marking(scan, pids))
		return -ENOMEM;
	scan->began = monotonic_ns();
	vec_foreach(pid, pids) {
		struct cleared_process *process =
			hash_insert(&scan->cleared, &(uint64_t){ (uint32_t)*pid });
		struct clocks before = clocks_of(*pid);
		int ret = !process  ? -ENOMEM
			  : by_idle ? mark_idle(scan, *pid, process)
				    : clear_refs(scan, *pid);

		if (ret == -ENOMEM)
			return ret;
		process->at = midway(before, *pid);
		process->has_failed = ret;
		any |= !ret;
		denied |= ret == -EACCES || ret == -EPERM;
	}
	return denied && !any ? -EACCES : 0;
}

static ssize_t read_idle(struct touch_scan *scan, const struct cleared_process *process,
			 struct working_set_reading *reading)
{
	uint64_t anonymous = anonymous_bytes(scan, (pid_t)process->pid);
	uint64_t grown = anonymous - MIN_OF(anonymous, process->anonymous_bytes);

	for (size_t i = 0; anonymous && i < process->mapping_count; i++) {
		size_t index = process->first_mapping + i;
		size_t first = index ? scan->frame_ends.items[index - 1] : 0;
		struct touched_mapping mapping = scan->marked.mappings.items[index];
		double share = idle_pages_touched(&scan->idle, first,
						  scan->frame_ends.items[index] - first);

		/* Memory that is new since the frames were drawn has been touched. */
		if (!mapping.end)
			mapping.own_bytes = mapping.resident_bytes += grown;
		mapping.touched_bytes = round_saturating(share * (double)mapping.resident_bytes);
		if (vec_append(&reading->mappings, mapping))
			return -ENOMEM;
	}
	return anonymous ? (ssize_t)process->mapping_count : 0;
}

static int read_process(struct touch_scan *scan, pid_t pid, struct working_set_reading *reading)
{
	/* A process that has started since begins with no bit set, and no CPU time. */
	const struct cleared_process newborn = { (uint32_t)pid, { scan->began } };
	const struct cleared_process *process = hash_find(&scan->cleared, &newborn.pid);
	struct clocks now = clocks_of(pid);
	ssize_t count;

	process = process ? process : &newborn;
	if (process->has_failed || now.cpu < process->at.cpu)
		return 0;
	count = reading->method == TOUCH_PAGE_IDLE
			? read_idle(scan, process, reading)
			: smaps_read(reading, scan->root, pid, &scan->maps);
	if (count <= 0)
		return (int)count;
	now = midway(now, pid);
	return vec_append(&reading->processes,
			  (struct touched_process){ (uint32_t)pid, (uint32_t)count,
						    now.wall - process->at.wall,
						    now.cpu - process->at.cpu });
}

int touch_scan_read(struct touch_scan *scan, const struct idlist *pids,
		    struct working_set_reading *reading)
{
	int ret = 0;

	reading->method = touch_scan_method(scan);
	reading->processes.count = reading->mappings.count = 0;
	vec_foreach(pid, pids)
		ret = ret ? ret : read_process(scan, *pid, reading);
	return ret;
}
