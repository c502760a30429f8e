/* Reads each process in its way, and puts the readings together. */
#include <math.h>

#include "base/units.h"
#include "capture/touch/scanner.h"

#define CHANGE_MIN 0.01 /* of a service's memory, before its frames are drawn again in a round */
#define PEER_TURNS 4
#define LONG_SPAN_MIN (4 * NS_PER_SEC)
#define SCANNED_PARTS 20 /* reclaim disturbs a round once it has scanned one part in so many */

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
		watched_status(scan, process);
	if (process->way != WAY_DENIED)
		ret = smaps_read(scan, service, process);
	process->read = clocks_midway(now, process->pid);
	return ret;
}

static int size_denied(const struct touch_scan *scan, struct watched_process *process)
{
	uint64_t bytes = watched_status(scan, process).resident_bytes;

	process->mappings.count = 0;
	return vec_append(&process->mappings,
			  (struct touched_mapping){ .flags = TOUCH_UNSEEN, bytes, bytes });
}

/* Since the draw, as a share of the service's memory. @all counts shared pages many times. */
static double change_of(const struct watched_process *process, struct process_status status,
			double all, double drawn)
{
	double change =
		fabs((double)status.resident_bytes - (double)process->status.resident_bytes) / all;

	/* A peer maps ever more of a pool that is drawn already. */
	if (process->role == SHARER_PEER)
		change = fabs((double)status.anonymous_bytes -
			      (double)process->status.anonymous_bytes) /
			 drawn;
	/* Frames that many share were all drawn from the first, and it may have left. */
	if (!status.resident_bytes)
		vec_foreach(mapping, &process->mappings)
			change += (double)mapping->own_bytes / drawn;
	return change;
}

/*
 * The more that has changed since the frames were drawn, the sooner that is worth doing again.
 * Peers are many and alike, so they take turns at being asked, and not in a round's first second.
 */
static int keep_draw_fresh(struct touch_scan *scan, struct watched_service *service)
{
	const struct draw *draw = &service->draw;
	double all = service_rough_bytes(service), change = 0;
	double drawn = fmax(
		ldexp((double)draw->frames.count, (int)(draw->depth + scan->walk.page_shift)), 1);
	uint64_t turn = hash_mix(scan->read_at);
	bool is_early = monotonic_ns() - *vec_last(&scan->round_starts) < NS_PER_SEC;

	vec_foreach(process, &service->processes) {
		uint64_t turns = process->role == SHARER_PEER ? PEER_TURNS : 1;

		if (process->way == WAY_DRAWN && turn++ % turns == 0 && (turns == 1 || !is_early))
			change += (double)turns *
				  change_of(process, watched_status(scan, process), all, drawn);
	}
	if (change < CHANGE_MIN ||
	    change * (double)(monotonic_ns() - draw->time) < 2 * (double)draw->cost_ns)
		return 0;
	vec_foreach(process, &service->processes)
		if (process->way == WAY_DRAWN)
			process->status = watched_status(scan, process);
	return service_draw(scan, service);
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

	if (is_drawn ? !process->status.resident_bytes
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
	uint64_t span = excess_over(process->read.wall, since.wall);
	double cpu = (double)excess_over(process->read.cpu, since.cpu);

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
			process->read = clocks_midway(process->read, process->pid);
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

	ret = ret ? ret : scan_name_readers(scan);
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
