#include "capture/recorder/record_filter.h"

#include "recording/format/sample.h"
#include "recording/format/sideband.h"

struct origin record_origin(const struct events *events, const struct record *record)
{
	struct sample sample = { .record = record };
	struct event *event;

	if (record->type != PERF_RECORD_SAMPLE)
		return events_origin(events, record);
	sample.event = event = events_of_sample(events, record);
	if (!event || record->size < sizeof(*record) + event->layout.head_size)
		return (struct origin){ 0 };
	return (struct origin){ event, sample_time(&sample), sample_pid(&sample) };
}

static int note_birth(struct record_filter *filter, const struct record *record,
		      const struct origin *origin)
{
	struct task_record task;

	if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
		return vec_append(&filter->births,
				  (struct filter_birth){ origin->time, origin->pid, origin->pid });
	if (record->type == PERF_RECORD_FORK && task_record_decode(&task, record) &&
	    task.pid != task.parent_pid)
		return vec_append(&filter->births,
				  (struct filter_birth){ origin->time, task.pid, task.parent_pid });
	return 0;
}

static int find_due(struct record_filter *filter, struct filter_ring *ring, uint64_t horizon)
{
	int ret = buffer_status(&ring->records);

	for (ring->due = 0; !ret && ring->due < ring->records.size;) {
		const struct record *record = (const void *)(ring->records.data + ring->due);
		size_t left = ring->records.size - ring->due;
		struct origin origin;

		if (left < sizeof(*record) || record->size < sizeof(*record) || record->size > left)
			return -EPROTO;
		origin = record_origin(filter->opened, record);
		if (origin.time > horizon && ring->due >= ring->held)
			break;
		ret = note_birth(filter, record, &origin);
		ring->due += record->size;
	}
	return ret;
}

int record_filter_begin_pass(struct record_filter *filter, uint64_t horizon)
{
	int ret = 0;

	filter->births.count = 0;
	vec_foreach(ring, &filter->rings)
		ret = ret ? ret : find_due(filter, ring, horizon);
	vec_sort(&filter->births, compare_u64);
	vec_foreach(birth, &filter->births) {
		if (birth->pid == birth->parent)
			members_take_exec(filter->members, birth->pid, birth->time);
		else if (!ret)
			ret = members_take_fork(filter->members, birth->parent, birth->pid,
						birth->time);
	}
	return ret;
}

/* These are about a ring or an event, whichever process was running. */
static bool concerns_everyone(const struct record *record)
{
	return record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES ||
	       record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE;
}

size_t record_filter_select(const struct record_filter *filter, struct filter_ring *ring)
{
	struct membership times = { 0 };
	uint32_t last_pid = 0; /* the idle task, or one outside our PID namespace: a stranger */
	size_t kept = 0;

	for (size_t at = 0, size; at < ring->due; at += size) {
		const struct record *record = (const void *)(ring->records.data + at);
		struct origin origin = record_origin(filter->opened, record);

		size = record->size;
		if (origin.event && filter->events->items[origin.event->index].is_filtered &&
		    !concerns_everyone(record)) {
			if (origin.pid != last_pid)
				times = members_find(filter->members, origin.pid);
			last_pid = origin.pid;
			if (origin.time < times.since || origin.time >= times.until) {
				filter->events->items[origin.event->index].strangers++;
				continue;
			}
		}
		if (kept != at)
			memmove(ring->records.data + kept, record, size);
		kept += size;
	}
	return kept;
}

void record_filter_release(struct filter_ring *ring)
{
	ring->held = ring->records.size - ring->due;
	if (ring->held)
		memmove(ring->records.data, ring->records.data + ring->due, ring->held);
	buffer_truncate(&ring->records, ring->held);
	ring->due = 0;
}

void record_filter_free(struct record_filter *filter)
{
	vec_foreach(ring, &filter->rings)
		buffer_free(&ring->records);
	vec_free(&filter->rings);
	vec_free(&filter->births);
}
