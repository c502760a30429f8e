/* Begins a round: chooses how each process is read, draws the frames, and clears the bits. */
#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <math.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/touch/scanner.h"

/* Measured: clear_refs holds the mmap lock for 7 to 15 ms for each GiB of small pages. */
#define PAUSE_NS_PER_MIB 15000
/* A draw has from half of so many frames to all; 6,000 give a share within 1.3 points. */
#define FRAMES_MAX 12000
#define FRAMES_OF_ALL_SERVICES 48000
/* To read a frame's bit, the kernel visits each process that shares it, in about 0.1 us. */
#define FRAME_VISITS_MAX 1e6
#define SHARED_FRAMES_MIN 5000
#define UNREAD_PARTS 50 /* of a round, at its end, that long spans may miss */

/* Frames refer to processes, and reads to services, by index. So both leave only between rounds. */
static void drop_ended(struct touch_scan *scan)
{
	size_t services = 0;

	vec_foreach(service, &scan->services) {
		size_t kept = 0;

		vec_foreach(process, &service->processes) {
			if (process->is_listed && process->thread > 0)
				service->processes.items[kept++] = *process;
			else
				vec_free(&process->mappings);
		}
		service->processes.count = kept;
		if (kept)
			scan->services.items[services++] = *service;
		else
			watched_service_free(service);
	}
	scan->services.count = services;
}

static uint64_t pause_for(uint64_t bytes)
{
	return bytes / MIB * PAUSE_NS_PER_MIB;
}

static void choose_ways(struct touch_scan *scan, struct watched_service *service)
{
	service->kernel_bytes = 0;
	vec_foreach(process, &service->processes) {
		struct process_status status = watched_status(scan, process);
		bool is_large = pause_for(status.resident_bytes) > scan->max_pause_ns;
		uint64_t cpu = process_cpu_clock_ns(process->pid);

		process->has_run = process->way != WAY_CLEARED || cpu != process->cleared.cpu;
		process->recent_cpu_ns = scan->round ? excess_over(cpu, process->cleared.cpu) : cpu;
		process->way = scan_has_page_idle(scan) || is_large ? WAY_DRAWN : WAY_CLEARED;
		process->role = process->way == WAY_CLEARED && status_shows_sharer(&status)
					? SHARER_PEER
					: SHARER_NONE;
		process->status = status;
		service->kernel_bytes += status.page_table_bytes;
	}
	sharers_choose(service, scan->round);
	cache_read_charges(scan, service);
	service->kernel_bytes = MAX_OF(service->kernel_bytes, service->charges.kernel);
}

double service_rough_bytes(const struct watched_service *service)
{
	uint64_t bytes = 1 + service->charges.unmapped_cache;

	vec_foreach(process, &service->processes)
		bytes += process->status.resident_bytes;
	return (double)bytes;
}

/* What MADV_FREE gave back stays held if asking smaps would stop the process for too long. */
int service_draw(struct touch_scan *scan, struct watched_service *service)
{
	uint64_t began = thread_cpu_ns();
	int ret = draw_processes(scan, service);

	ret = ret ? ret : cache_list(scan, service);
	if (ret)
		return ret;
	draw_finish(scan, service);
	vec_foreach(process, &service->processes)
		if (!ret && process->way == WAY_DRAWN && process->has_lazy_frames &&
		    pause_for(process->status.resident_bytes) <= scan->max_pause_ns)
			ret = smaps_drop_lazy(scan, process);
	service->draw.time = monotonic_ns();
	service->draw.cost_ns = thread_cpu_ns() - began;
	return ret;
}

static uint64_t small_page_bytes(const struct watched_process *process)
{
	uint64_t bytes = 0;

	vec_foreach(mapping, &process->mappings)
		bytes += mapping->resident_bytes - mapping->huge_bytes;
	return bytes;
}

/* Huge pages are cleared far faster, and only a draw tells of them without a pause. */
static int limit_clearing(const struct touch_scan *scan, struct watched_service *service,
			  struct round_limits *limits)
{
	bool is_short = memory_is_short(scan->root, service);

	vec_foreach(process, &service->processes) {
		uint64_t pause = pause_for(small_page_bytes(process));
		bool is_large = process->way == WAY_DRAWN && process->role != SHARER_PEER;

		if (is_large && pause <= scan->max_pause_ns)
			process->way = WAY_CLEARED;
		else if (is_large)
			limits->pause_ns = MAX_OF(limits->pause_ns, pause);
		if (is_short)
			process->role = SHARER_NONE;
		if (process->way == WAY_CLEARED && is_short)
			process->way = WAY_SIZED;
	}
	limits->memory_is_short |= is_short;
	return sharers_list_pools(service);
}

/* Services get frames by their size. */
static int prepare_services(struct touch_scan *scan, struct round_limits *limits)
{
	double all_bytes = 0;

	vec_foreach(service, &scan->services) {
		choose_ways(scan, service);
		all_bytes += service_rough_bytes(service);
	}
	vec_foreach(service, &scan->services) {
		double frames = FRAMES_OF_ALL_SERVICES * service_rough_bytes(service) / all_bytes;
		double affordable = FRAME_VISITS_MAX / (double)service->processes.count;

		frames = fmin(frames, fmax(affordable, SHARED_FRAMES_MIN));
		service->draw.frames_max = (size_t)fmax(fmin(frames, FRAMES_MAX), FRAMES_MIN);
		if (service_draw(scan, service) ||
		    (!scan_has_page_idle(scan) && limit_clearing(scan, service, limits)))
			return -ENOMEM;
	}
	return 0;
}

static void clear_refs(const struct touch_scan *scan, struct watched_process *process)
{
	int fd = sysroot_open(scan->root, O_WRONLY, "/proc/%d/clear_refs", process->thread);
	int ret = fd < 0 ? fd : file_write(fd, "1", 1);

	file_close(&fd);
	if (ret && ret != -ENOENT && ret != -ESRCH)
		process->way = WAY_DENIED;
}

/* Only small anonymous and shmem pages, since the plan sets them against those. */
static int list_waits(struct touch_scan *scan, struct watched_service *service,
		      const struct round_request *request)
{
	service->waits.count = 0;
	for (size_t i = 0; i < request->wait_count; i++) {
		struct drawn_frame frame = { request->waits[i].frame };
		bool is_own = scan->services.count == 1;

		for (size_t at = 0; !is_own && at < service->processes.count; at++)
			is_own = service->processes.items[at].pid == request->waits[i].pid;
		if (is_own && frame_describe(scan, &frame) >> KPF_SWAPBACKED & 1 &&
		    frame.folio_pages == 1 && vec_append(&service->waits, frame))
			return -ENOMEM;
	}
	vec_sort(&service->waits, compare_u64);
	return 0;
}

/* A process that has not run since its bits were cleared has set none. */
static void clear_service(const struct touch_scan *scan, struct watched_service *service)
{
	vec_foreach(process, &service->processes) {
		process->cleared = clocks_of(process->pid);
		if (process->way == WAY_CLEARED && process->has_run) {
			clear_refs(scan, process);
			process->cleared = clocks_midway(process->cleared, process->pid);
		}
		process->read.wall = process->has_run ? 0 : process->read.wall;
	}
	if (!scan_has_page_idle(scan))
		return;
	idle_mark(scan, &service->draw.frames);
	vec_foreach(process, &service->processes)
		process->cleared = clocks_midway(process->cleared, process->pid);
	idle_mark(scan, &service->waits);
}

/* The last reading of the round that ends now may be of an earlier recording. */
static bool has_unread_end(const struct touch_scan *scan)
{
	uint64_t now = monotonic_ns();

	return scan->round &&
	       now - scan->read_at > (now - *vec_last(&scan->round_starts)) / UNREAD_PARTS;
}

static int start_clock(struct touch_scan *scan)
{
	const uint64_t *starts = scan->round_starts.items;

	if (scan->round_starts.count && monotonic_ns() - *starts > 2 * LONG_SPAN_MAX)
		vec_remove(&scan->round_starts, 0, 1);
	scan->reclaim_scans = reclaim_scans(scan->root);
	return vec_append(&scan->round_starts, monotonic_ns());
}

int touch_scan_begin_round(struct touch_scan *scan, const struct round_request *request,
			   struct round_limits *limits)
{
	int ret;

	*limits = (struct round_limits){ 0 };
	drop_ended(scan);
	scan->max_pause_ns = request->max_pause_ns;
	scan->reads = request->reads;
	scan->read_stride = scan->reads ? file_reads_choose_filter(scan->reads) : 0;
	ret = prepare_services(scan, limits);
	vec_foreach(service, &scan->services) {
		if (ret || !scan_has_page_idle(scan))
			break;
		if (has_unread_end(scan))
			idle_read(scan, &service->draw.frames, 0);
		ret = list_waits(scan, service, request);
	}
	ret = ret ? ret : start_clock(scan);
	if (ret)
		return ret;
	scan->round++;
	vec_foreach(service, &scan->services)
		clear_service(scan, service);
	if (scan->reads)
		file_reads_restart(scan->reads);
	return scan_name_readers(scan);
}
