/* Goes through the processes of a scan, any of which may end or exec at any moment. */
#include "capture/scan/residency_scanner.h"

#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/stats.h"
#include "base/units.h"
#include "machine/cgroup.h"
#include "machine/pages/pagemap.h"
#include "machine/privilege.h"
#include "machine/proc/process.h"

#define RETRIES 3 /* an exec replaces the address space, and a thread that exits leaves it */

enum outcome {
	SCANNED,
	NO_MEMORY, /* a kernel thread, a zombie, or a process that is gone */
	ENDED,	   /* while it was being read */
	DENIED,
};

/* The outcome that a failed open or read stands for, or the failure itself. */
static int outcome_of(int failure)
{
	if (failure == -ENOENT || failure == -ESRCH)
		return NO_MEMORY;
	return failure == -EACCES || failure == -EPERM ? DENIED : failure;
}

static int begin_process(struct residency_scanner *scanner, pid_t pid, pid_t thread, int fd)
{
	const struct sysroot *root = scanner->request->root;
	struct residency *residency = scanner->residency;
	struct residency_process process = { pid, .first_mapping = residency->mappings.count };
	struct process_status status;
	int ret = process_status_read(&status, root, thread);
	char name[64];

	process.page_table_bytes = status.page_table_bytes;
	process.locked_bytes = status.locked_bytes;
	scanner->process_has_swap = status.swapped_bytes;
	page_walk_begin_process(&scanner->walk, thread, fd, status.resident_bytes);
	process_name_read(name, sizeof(name), root, pid);
	process.name = names_add(&residency->names, name);
	if (ret == -ENOMEM || !process.name)
		return -ENOMEM;
	return vec_append(&residency->processes, process);
}

static int add_mappings(struct residency_scanner *scanner, int fd)
{
	uint64_t done = 0, entry;
	int ret = 0;

	vec_foreach(map, &scanner->maps) {
		/*
		 * /proc/PID/maps is produced in pieces, so a mapping that changed meanwhile may be
		 * listed twice.
		 */
		map->start = MAX_OF(map->start, done);
		if (!ret && map->start < map->end)
			ret = scanner_add_mapping(scanner, map);
		done = MAX_OF(done, map->end);
	}
	if (ret && ret != -ESRCH)
		return ret;
	/*
	 * pagemap reads as empty once the address space is gone. If it still has data, every
	 * earlier read was complete.
	 */
	if (ret || pagemap_read(fd, 0, &entry, 1) != 1)
		return ENDED;
	return scanner->request->machine->devices.count ? scanner_note_mapped_files(scanner) : 0;
}

/*
 * A process that ends during the scan is left out, because its partial figures would look like a
 * small process.
 */
static int read_process(struct residency_scanner *scanner, pid_t pid, pid_t thread, int fd)
{
	struct residency *residency = scanner->residency;
	const struct residency before = *residency;
	double variance_before = scanner->total_variance;
	int ret = begin_process(scanner, pid, thread, fd);

	if (!ret)
		ret = add_mappings(scanner, fd);
	frame_set_end_process(&scanner->frames, ret == SCANNED);
	if (ret != SCANNED) {
		residency->processes.count = before.processes.count;
		residency->mappings.count = before.mappings.count;
		residency->amounts.count = scanner->anonymous_bytes.count = before.amounts.count;
		residency->unscanned_bytes = before.unscanned_bytes;
		scanner->total_variance = variance_before;
	}
	return ret;
}

/* The pagemap comes first, so that it is never of a later address space than the maps. */
static int try_process(struct residency_scanner *scanner, pid_t pid, pid_t thread)
{
	const struct sysroot *root = scanner->request->root;
	int fd = thread < 0 ? thread : pagemap_open(root, thread);
	int ret = fd < 0 ? fd : proc_maps_read(&scanner->maps, root, thread);

	if (ret)
		ret = outcome_of(ret);
	else
		ret = scanner->maps.count ? read_process(scanner, pid, thread, fd) : NO_MEMORY;
	file_close(&fd);
	/* Threads come and go, and another may still lead to the memory. */
	return ret == NO_MEMORY && thread > 0 && thread != pid ? ENDED : ret;
}

static int scan_process(struct residency_scanner *scanner, pid_t pid, struct error *err)
{
	int ret = try_process(scanner, pid, pid);
	bool was_cut_short = false;

	for (int again = 0; again < RETRIES && (ret == ENDED || (ret == NO_MEMORY && !again));
	     again++) {
		was_cut_short |= ret == ENDED;
		ret = try_process(scanner, pid, process_live_thread(scanner->request->root, pid));
	}
	if (ret == DENIED)
		scanner->residency->denied_processes++;
	else if (ret > 0 && was_cut_short)
		scanner->residency->ended_processes++;
	if (ret == -EACCES)
		return privilege_explain(err, PRIVILEGES_PAGEMAP,
					 "reading physical addresses from pagemap");
	if (ret < 0 && ret != -ENOMEM && ret != -ECANCELED)
		return error_system(err, -ret, "cannot read the memory of process %d", pid);
	return MIN_OF(ret, 0);
}

/* The work of a scan is the sum of the resident sizes, shared pages included. */
static int choose_stride(struct residency_scanner *scanner, const struct idlist *pids)
{
	uint64_t pages = 0;

	vec_foreach(pid, pids) {
		struct process_status status;

		if (process_status_read(&status, scanner->request->root, *pid) == -ENOMEM)
			return -ENOMEM;
		pages = add_saturating(pages, status.resident_bytes >> scanner->walk.page_shift);
	}
	scanner->stride = pages ? (pages - 1) / scanner->walk.exact_pages + 1 : 1;
	return 0;
}

static int scan_processes(struct residency_scanner *scanner, struct error *err)
{
	const struct residency_request *request = scanner->request;
	struct idlist listed = { 0 };
	const struct idlist *pids = &listed;
	int ret = 0;

	if (request->cgroup_path)
		ret = cgroup_list_processes(request->root, request->cgroup_path, &listed);
	else if (request->pids)
		pids = request->pids;
	else
		ret = process_list_all(&listed, request->root);
	if (ret && ret != -ENOMEM)
		ret = error_system(err, -ret, "cannot list the processes of %s",
				   request->cgroup_path);
	ret = ret ? ret : choose_stride(scanner, pids);
	vec_foreach(pid, pids)
		if (!ret)
			ret = scan_process(scanner, *pid, err);
	vec_free(&listed);
	return ret;
}

/* Reading untouched private memory maps the zero page, so our own pagemap tells where it is. */
static uint64_t find_zero_frame(const struct sysroot *root, unsigned int page_shift)
{
	size_t size = (size_t)1 << page_shift;
	void *page = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t entry = 0;

	if (page == MAP_FAILED)
		return NO_FRAME;
	(void)*(volatile const char *)page;
	pagemap_read_own(root, page, &entry);
	munmap(page, size);
	return entry & PAGEMAP_PRESENT ? entry & PAGEMAP_FRAME : NO_FRAME;
}

static int scanner_init(struct residency_scanner *scanner, struct residency *residency,
			const struct residency_request *request)
{
	uint64_t exact_bytes = request->exact_bytes ? request->exact_bytes : RESIDENCY_EXACT_BYTES;

	*scanner = (struct residency_scanner){
		.request = request,
		.residency = residency,
		.range_numbers = calloc(request->map->segments.count, sizeof(uint32_t)),
		.page_flags_fd = sysroot_open(request->root, O_RDONLY, "/proc/kpageflags"),
		.huge_zero_frame = NO_FRAME,
		.known_files = HASH_INIT(struct file_identity, sizeof(struct file_identity)),
	};
	if (page_walk_init(&scanner->walk, request->root) || !scanner->range_numbers)
		return -ENOMEM;
	scanner->walk.exact_pages = MAX_OF(exact_bytes >> scanner->walk.page_shift, 1);
	scanner->zero_frame = find_zero_frame(request->root, scanner->walk.page_shift);
	return 0;
}

static void scanner_free(struct residency_scanner *scanner)
{
	proc_maps_free(&scanner->maps);
	page_walk_free(&scanner->walk);
	frame_set_free(&scanner->frames);
	free(scanner->range_numbers);
	vec_free(&scanner->anonymous_bytes);
	hash_free(&scanner->known_files);
	file_close(&scanner->page_flags_fd);
}

int residency_scan(struct residency *residency, const struct residency_request *request,
		   struct error *err)
{
	uint64_t started = monotonic_ns();
	struct residency_scanner scanner;
	int ret;

	residency_free(residency);
	ret = scanner_init(&scanner, residency, request);
	ret = ret ? ret : pagemap_check_access(request->root, err);
	ret = ret ? ret : scan_processes(&scanner, err);
	vec_foreach(process, &residency->processes)
		if (!ret && request->machine->devices.count)
			ret = scanner_add_open_files(&scanner, process->pid);
	vec_foreach(amount, &residency->amounts)
		residency->ranges.items[amount->range].bytes += amount->total_bytes;
	residency->sampling_error_bytes = round_saturating(Z_95 * sqrt(scanner.total_variance));
	if (!ret && request->cgroup_path)
		ret = scanner_add_charges(&scanner);
	if (!ret) {
		residency_classify(residency, request->map);
		ret = memory_stats_read(&residency->machine, request->root, err);
	}
	scanner_free(&scanner);
	residency->has_target = !ret;
	residency->is_cgroup = request->cgroup_path;
	residency->time = monotonic_ns();
	residency->scan_ns = residency->time - started;
	return ret;
}
