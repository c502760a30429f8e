/* Follows the services' processes, chooses how each is read, and puts the readings together. */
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
#define FRAMES_MIN 1000
/* To read a frame's bit, the kernel visits each process that shares it, in about 0.1 us. */
#define FRAME_VISITS_MAX 1e6
#define SHARED_FRAMES_MIN 5000
#define UNREAD_PARTS 50 /* of a round, at its end, that long spans may miss */
#define CHANGE_MIN 0.01 /* of a service's memory, before its frames are drawn again in a round */
#define SPEED_AGE_MAX (3600 * NS_PER_SEC)
#define LONG_SPAN_MIN (4 * NS_PER_SEC)
#define LONG_SPAN_MAX (3600 * NS_PER_SEC)
#define SCANNED_PARTS 20 /* reclaim disturbs a round once it has scanned one part in so many */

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

static void free_service(struct watched_service *service)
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
		free_service(service);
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

static struct clocks clocks_of(int pid)
{
	return (struct clocks){ monotonic_ns(), process_cpu_clock_ns(pid) };
}

/* A walk over a process takes time, and reaches its average page in the middle. */
static struct clocks midway(struct clocks before, int pid)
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
			free_service(service);
	}
	scan->services.count = services;
}

static uint64_t pause_for(uint64_t bytes)
{
	return bytes / MIB * PAUSE_NS_PER_MIB;
}

/* It is all zero for a process that has left. The thread that had the memory may have exited. */
static struct process_status status_of(const struct touch_scan *scan,
				       struct watched_process *process)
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

static void choose_ways(struct touch_scan *scan, struct watched_service *service)
{
	service->kernel_bytes = 0;
	vec_foreach(process, &service->processes) {
		struct process_status status = status_of(scan, process);
		bool is_large = pause_for(status.resident_bytes) > scan->max_pause_ns;
		uint64_t cpu = process_cpu_clock_ns(process->pid);

		process->has_run = process->way != WAY_CLEARED || cpu != process->cleared.cpu;
		process->recent_cpu_ns = scan->round ? excess_over(cpu, process->cleared.cpu) : cpu;
		process->way = scan_has_page_idle(scan) || is_large ? WAY_DRAWN : WAY_CLEARED;
		process->role = process->way == WAY_CLEARED && status_shows_sharer(&status)
					? SHARER_PEER
					: SHARER_NONE;
		process->resident_bytes = status.resident_bytes;
		process->anonymous_bytes = status.anonymous_bytes;
		service->kernel_bytes += status.page_table_bytes;
	}
	sharers_choose(service, scan->round);
	cache_read_charges(scan, service);
	service->kernel_bytes = MAX_OF(service->kernel_bytes, service->charges.kernel);
}

/* With shared pages counted many times. */
static double rough_bytes(const struct watched_service *service)
{
	uint64_t bytes = 1 + service->charges.unmapped_cache;

	vec_foreach(process, &service->processes)
		bytes += process->resident_bytes;
	return (double)bytes;
}

/* What MADV_FREE gave back stays held if asking smaps would stop the process for too long. */
static int draw_service(struct touch_scan *scan, struct watched_service *service)
{
	uint64_t began = thread_cpu_ns();
	int ret = draw_processes(scan, service);

	ret = ret ? ret : cache_list(scan, service);
	if (ret)
		return ret;
	draw_finish(scan, service);
	vec_foreach(process, &service->processes)
		if (!ret && process->way == WAY_DRAWN && process->has_lazy_frames &&
		    pause_for(process->resident_bytes) <= scan->max_pause_ns)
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
		all_bytes += rough_bytes(service);
	}
	vec_foreach(service, &scan->services) {
		double frames = FRAMES_OF_ALL_SERVICES * rough_bytes(service) / all_bytes;
		double affordable = FRAME_VISITS_MAX / (double)service->processes.count;

		frames = fmin(frames, fmax(affordable, SHARED_FRAMES_MIN));
		service->draw.frames_max = (size_t)fmax(fmin(frames, FRAMES_MAX), FRAMES_MIN);
		if (draw_service(scan, service) ||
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
	frames_sort(&service->waits);
	return 0;
}

/* A process that has not run since its bits were cleared has set none. */
static void clear_service(const struct touch_scan *scan, struct watched_service *service)
{
	vec_foreach(process, &service->processes) {
		process->cleared = clocks_of(process->pid);
		if (process->way == WAY_CLEARED && process->has_run) {
			clear_refs(scan, process);
			process->cleared = midway(process->cleared, process->pid);
		}
		process->read.wall = process->has_run ? 0 : process->read.wall;
	}
	if (!scan_has_page_idle(scan))
		return;
	idle_mark(scan, &service->draw.frames);
	vec_foreach(process, &service->processes)
		process->cleared = midway(process->cleared, process->pid);
	idle_mark(scan, &service->waits);
}

static int name_readers(struct touch_scan *scan)
{
	int ret = 0;

	for (size_t i = 1; scan->read_stride && i < scan->services.count; i++)
		vec_foreach(process, &scan->services.items[i].processes)
			ret = ret ? ret : file_reads_set_owner(scan->reads, process->pid, i);
	return ret;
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
	return name_readers(scan);
}

/* What its last reading found still holds for a process that has not run since. */
static int read_process(struct touch_scan *scan, const struct watched_service *service,
			struct watched_process *process)
{
	struct clocks now = clocks_of(process->pid);
	bool is_same = process->read.wall && now.cpu == process->read.cpu;
	int ret = 0;

	if (process->way == WAY_DRAWN || process->thread <= 0 || is_same) {
		process->read = (struct clocks){ now.wall, MAX_OF(now.cpu, process->read.cpu) };
		return 0;
	}
	if (process->thread != process->pid)
		status_of(scan, process);
	if (process->way != WAY_DENIED)
		ret = smaps_read(scan, service, process);
	process->read = midway(now, process->pid);
	return ret;
}

static int size_denied(const struct touch_scan *scan, struct watched_process *process)
{
	uint64_t bytes = status_of(scan, process).resident_bytes;

	process->mappings.count = 0;
	return vec_append(&process->mappings,
			  (struct touched_mapping){ .flags = TOUCH_UNSEEN, bytes, bytes });
}

/* Since the draw, as a share of the service's memory. @all counts shared pages many times. */
static double change_of(const struct watched_process *process, struct process_status status,
			double all, double drawn)
{
	double change = fabs((double)status.resident_bytes - (double)process->resident_bytes) / all;

	/* A peer maps ever more of a pool that is drawn already. */
	if (process->role == SHARER_PEER)
		change = fabs((double)status.anonymous_bytes - (double)process->anonymous_bytes) /
			 drawn;
	/* Frames that many share were all drawn from the first, and it may have left. */
	if (!status.resident_bytes)
		vec_foreach(mapping, &process->mappings)
			change += (double)mapping->own_bytes / drawn;
	return change;
}

/* The more that has changed since the frames were drawn, the sooner that is worth doing again. */
static int keep_draw_fresh(struct touch_scan *scan, struct watched_service *service)
{
	const struct draw *draw = &service->draw;
	double all = rough_bytes(service), change = 0;
	double drawn =
		ldexp((double)draw->frames.count, (int)(draw->depth + scan->walk.page_shift));

	vec_foreach(process, &service->processes)
		if (process->way == WAY_DRAWN)
			change += change_of(process, status_of(scan, process), all, fmax(drawn, 1));
	if (change < CHANGE_MIN ||
	    change * (double)(monotonic_ns() - draw->time) < 2 * (double)draw->cost_ns)
		return 0;
	vec_foreach(process, &service->processes) {
		struct process_status status;

		if (process->way != WAY_DRAWN)
			continue;
		status = status_of(scan, process);
		process->resident_bytes = status.resident_bytes;
		process->anonymous_bytes = status.anonymous_bytes;
	}
	return draw_service(scan, service);
}

/* clear_refs does not reach the page tables that a guest's accesses go through. */
static uint32_t flags_of(const struct touch_scan *scan, const struct watched_process *process)
{
	uint32_t flags = process->is_guest ? TOUCH_GUEST : 0;

	if (scan_has_page_idle(scan))
		return flags;
	if (process->is_guest)
		return flags | TOUCH_UNSEEN;
	return process->way == WAY_SIZED || process->way == WAY_DRAWN ? TOUCH_UNTRACKED : 0;
}

/* It places the process's samples, in data whose frames were drawn from another. */
static bool is_worth_listing(const struct touched_mapping *mapping)
{
	return mapping->resident_bytes ||
	       (mapping->flags & TOUCH_ELSEWHERE && mapping->end - mapping->start >= 2 * MIB);
}

/* One that no frame was drawn from still has its CPU time. */
static int append_process(const struct touch_scan *scan, const struct watched_service *service,
			  const struct watched_process *process, struct touched_process entry,
			  struct working_set_reading *reading)
{
	bool is_drawn = process->way == WAY_DRAWN;

	if (is_drawn ? !process->resident_bytes
		     : !process->is_listed || !process_cpu_clock_ns(process->pid))
		return 0;
	vec_foreach(known, &process->mappings) {
		struct touched_mapping mapping = *known;

		if (!is_worth_listing(&mapping))
			continue;
		mapping.flags |= flags_of(scan, process) | sharers_flags(service, process, known);
		if (mapping.flags & (TOUCH_UNTRACKED | TOUCH_UNSEEN))
			mapping.touched_bytes = mapping.visits = 0;
		if (vec_append(&reading->mappings, mapping))
			return -ENOMEM;
		entry.mapping_count++;
	}
	return entry.mapping_count || is_drawn ? vec_append(&reading->processes, entry) : 0;
}

/* A process is taken to have run evenly through a long span. */
static struct touched_process entry_of(const struct watched_process *process, uint64_t long_span_ns)
{
	struct clocks since = long_span_ns ? process->first_seen : process->cleared;
	uint64_t span = process->read.wall - MIN_OF(process->read.wall, since.wall);
	double cpu = (double)(process->read.cpu - MIN_OF(process->read.cpu, since.cpu));

	if (long_span_ns && span > long_span_ns)
		cpu *= (double)long_span_ns / (double)span;
	return (struct touched_process){ (uint32_t)process->pid, 0,
					 long_span_ns ? long_span_ns : span, (uint64_t)cpu };
}

static int append_service(struct touch_scan *scan, struct watched_service *service,
			  struct touched_service entry, uint64_t long_span_ns,
			  struct working_set_reading *reading)
{
	size_t first = reading->processes.count, cache;
	int ret = 0;

	vec_foreach(process, &service->processes)
		ret = ret ? ret
			  : append_process(scan, service, process, entry_of(process, long_span_ns),
					   reading);
	if (ret || reading->processes.count == first)
		return ret;
	cache = reading->mappings.count;
	ret = cache_append(scan, service, reading);
	if (!ret && reading->mappings.count > cache)
		ret = vec_append(
			&reading->processes,
			(struct touched_process){ 0, (uint32_t)(reading->mappings.count - cache),
						  reading->processes.items[first].span_ns });
	entry.name = working_set_add_name(reading, service->name);
	entry.process_count = (uint32_t)(reading->processes.count - first);
	entry.started = service->started;
	entry.kernel_bytes = service->kernel_bytes;
	return ret ? ret : vec_append(&reading->services, entry);
}

static int read_service(struct touch_scan *scan, struct watched_service *service,
			struct working_set_reading *reading)
{
	uint64_t span = monotonic_ns() - *vec_last(&scan->round_starts);
	struct touched_service entry = { .waits_watched = (uint32_t)service->waits.count };
	int ret = 0;

	vec_foreach(process, &service->processes)
		ret = ret ? ret : read_process(scan, service, process);
	if (scan_has_page_idle(scan)) {
		idle_read(scan, &service->draw.frames, span);
		vec_foreach(process, &service->processes)
			process->read = midway(process->read, process->pid);
		entry.waits_touched = idle_read(scan, &service->waits, span);
	}
	ret = ret ? ret : keep_draw_fresh(scan, service);
	vec_foreach(process, &service->processes)
		if (!ret && process->way == WAY_DENIED)
			ret = size_denied(scan, process);
	if (ret)
		return ret;
	if (scan_has_page_idle(scan))
		idle_count(scan, service, scan->round);
	return append_service(scan, service, entry, 0, reading);
}

int touch_scan_read(struct touch_scan *scan, struct working_set_reading *reading)
{
	uint64_t pages = 0;
	int ret = scan->read_stride ? file_reads_count(scan->reads, &scan->read_counts) : 0;

	ret = ret ? ret : name_readers(scan);
	working_set_clear(reading);
	reading->round = scan->round - 1;
	reading->method = scan_has_page_idle(scan) ? TOUCH_PAGE_IDLE : TOUCH_CLEAR_REFS;
	vec_foreach(service, &scan->services)
		ret = ret ? ret : read_service(scan, service, reading);
	scan->read_at = monotonic_ns();
	vec_foreach(mapping, &reading->mappings)
		pages += mapping->own_bytes >> scan->walk.page_shift;
	/* Reclaim keeps the idle bit right. */
	if (!scan_has_page_idle(scan) &&
	    reclaim_scans(scan->root) - scan->reclaim_scans > pages / SCANNED_PARTS)
		reading->flags |= READING_DISTURBED;
	return ret;
}

int touch_scan_read_long(struct touch_scan *scan, struct working_set_reading *reading,
			 uint64_t *span_ns)
{
	uint64_t wanted = MAX_OF(2 * *span_ns, LONG_SPAN_MIN);
	const uint64_t *starts = scan->round_starts.items;
	size_t at = scan->round_starts.count - 1;
	uint32_t round;
	int ret = 0;

	if (!scan_has_page_idle(scan) || !scan->round || *span_ns >= LONG_SPAN_MAX ||
	    *starts + *span_ns >= scan->read_at)
		return 0;
	while (at && starts[at] + wanted > scan->read_at)
		at--;
	/* A last step that is short would tell little but noise. */
	if (starts[at] - *starts < (scan->read_at - starts[at]) / 4)
		at = 0;
	round = scan->round - (uint32_t)(scan->round_starts.count - 1 - at);
	*span_ns = scan->read_at - starts[at];
	working_set_clear(reading);
	reading->flags = READING_LONG;
	vec_foreach(service, &scan->services) {
		idle_count(scan, service, round);
		ret = ret ? ret
			  : append_service(scan, service, (struct touched_service){ 0 }, *span_ns,
					   reading);
	}
	return ret ? ret : 1;
}

void touch_scan_list_pages(const struct touch_scan *scan, struct buffer *out)
{
	vec_foreach(service, &scan->services) {
		vec_foreach(frame, &service->draw.frames) {
			struct watched_page page = { frame->address, 0, frame->span_ms };

			/* A frame that is new in this round has no span. */
			if (frame->touched_in != scan->round || !frame->span_ms ||
			    frame->owner == CACHE_OWNER)
				continue;
			page.pid = (uint32_t)service->processes.items[frame->owner].pid;
			buffer_add(out, &page, sizeof(page));
		}
	}
}
