/* Follows the services and their processes. */
#include <fcntl.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/touch/scanner.h"

#define SPEED_AGE_MAX (3600 * NS_PER_SEC)

struct touch_scan *touch_scan_new(const struct sysroot *root)
{
	struct touch_scan *scan = malloc(sizeof(*scan));

	if (!scan)
		return NULL;
	*scan = (struct touch_scan){ root,
				     sysroot_open(root, O_RDWR, "/sys/kernel/mm/page_idle/bitmap"),
				     sysroot_open(root, O_RDONLY, "/proc/kpageflags") };
	if (!page_walk_init(&scan->walk, root))
		return scan;
	touch_scan_free(scan);
	return NULL;
}

void watched_service_free(struct watched_service *service)
{
	vec_foreach(process, &service->processes)
		vec_free(&process->mappings);
	vec_free(&service->processes);
	vec_free(&service->draw.frames);
	hash_free(&service->draw.numbers);
	vec_free(&service->waits);
	hash_free(&service->pools);
	file_frames_free(&service->open_files);
	vec_free(&service->cache);
	hash_free(&service->read_inodes);
	free(service->name);
}

void touch_scan_free(struct touch_scan *scan)
{
	if (!scan)
		return;
	vec_foreach(service, &scan->services)
		watched_service_free(service);
	vec_free(&scan->services);
	vec_free(&scan->round_starts);
	vec_free(&scan->read_counts);
	memory_speed_free(&scan->speed);
	file_close(&scan->idle_bitmap);
	file_close(&scan->page_flags);
	page_walk_free(&scan->walk);
	proc_maps_free(&scan->maps);
	free(scan);
}

struct memory_speed *touch_scan_speed(struct touch_scan *scan)
{
	if (!scan->speed_time || monotonic_ns() - scan->speed_time > SPEED_AGE_MAX) {
		memory_speed_free(&scan->speed);
		scan->speed = (struct memory_speed){ 0 };
		scan->speed_time = monotonic_ns();
	}
	return &scan->speed;
}

struct clocks clocks_of(int pid)
{
	return (struct clocks){ monotonic_ns(), process_cpu_clock_ns(pid) };
}

struct clocks clocks_midway(struct clocks before, int pid)
{
	struct clocks after = clocks_of(pid);

	return (struct clocks){ (before.wall + after.wall) / 2,
				(before.cpu + MAX_OF(after.cpu, before.cpu)) / 2 };
}

static struct watched_service *find_service(struct touch_scan *scan,
					    const struct cgroup_service *listed)
{
	struct watched_service service = { .started = listed->started,
					   .draw.frames_max = FRAMES_MIN,
					   .read_inodes = HASH_INIT(uint64_t, sizeof(uint64_t)) };

	vec_foreach(known, &scan->services)
		if (string_equal(known->name, listed->name))
			return known;
	service.name = strdup(listed->name);
	if (service.name && !vec_append(&scan->services, service))
		return vec_last(&scan->services);
	free(service.name);
	return NULL;
}

/* One that was born in this round began with no CPU time. One that was moved in did not. */
static int add_process(struct touch_scan *scan, struct watched_service *service, int pid)
{
	struct watched_process process = { pid, process_live_thread(scan->root, pid),
					   scan_has_page_idle(scan) ? WAY_DRAWN : WAY_NEW,
					   .is_listed = true, .has_run = true };
	struct clocks now = clocks_of(pid);

	process.first_seen = process.cleared = now;
	if (scan->round && now.cpu < now.wall - *vec_last(&scan->round_starts))
		process.cleared = (struct clocks){ *vec_last(&scan->round_starts) };
	return vec_append(&service->processes, process);
}

int touch_scan_follow(struct touch_scan *scan, const struct cgroup_services *services)
{
	int ret = 0;

	vec_foreach(service, &scan->services)
		vec_foreach(process, &service->processes)
			process->is_listed = false;
	vec_foreach(listed, services) {
		struct watched_service *service = ret ? NULL : find_service(scan, listed);
		struct idlist known = { 0 };

		if (!service)
			return -ENOMEM;
		vec_foreach(process, &service->processes) {
			process->is_listed = idlist_has(&listed->pids, process->pid);
			ret = ret ? ret : idlist_add(&known, process->pid);
		}
		vec_foreach(pid, &listed->pids)
			if (!ret && !idlist_has(&known, *pid))
				ret = add_process(scan, service, *pid);
		vec_free(&known);
	}
	return ret;
}

/* The thread that had the memory may have exited. */
struct process_status watched_status(const struct touch_scan *scan, struct watched_process *process)
{
	struct process_status status = { 0 };

	if (!process->is_listed || process->thread <= 0)
		return status;
	process_status_read(&status, scan->root, process->thread);
	if (status.resident_bytes)
		return status;
	process->thread = process_live_thread(scan->root, process->pid);
	if (process->thread > 0)
		process_status_read(&status, scan->root, process->thread);
	return status;
}

int scan_name_readers(struct touch_scan *scan)
{
	int ret = 0;

	for (size_t i = 1; scan->read_stride && i < scan->services.count; i++)
		vec_foreach(process, &scan->services.items[i].processes)
			ret = ret ? ret : file_reads_set_owner(scan->reads, process->pid, i);
	return ret;
}
