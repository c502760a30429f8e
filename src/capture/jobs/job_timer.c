/*
 * Replaces the timer source's ticks with loads. Ticks wait for the end of their pass over the
 * rings, when it is known whether the code that they landed in has been replaced since.
 */
#include "capture/recorder/job.h"

#include <unistd.h>

#include "base/hash.h"
#include "base/units.h"
#include "capture/timer/timer_sample.h"
#include "machine/privilege.h"

/* Following more than this in one pass would make the next ones wait too long. */
#define TICKS_PER_PASS 64
/* A wait is found from registers and code, which keep. */
#define WAITS_PER_WAKEUP 24
#define MAX_TICK_AGE NS_PER_SEC
#define STATS_INTERVAL NS_PER_SEC

struct code_change {
	uint32_t pid;
	uint64_t time;
	uint64_t start, size;
};

struct timer {
	struct recorder *recorder;
	size_t event;
	uint32_t own_pid;
	struct timer_follower follower;
	struct timer_stats stats;
	uint64_t stats_since;
	/* Of this pass and the last, whose later rings were read after some of these ticks. */
	VEC(struct code_change) changes;
	size_t old_changes;
	uint64_t seen; /* ticks in this pass */
	uint64_t draws;
	struct timer_sample ticks[TICKS_PER_PASS];
};

static int prepare(struct recorder *recorder, void **state)
{
	vec_foreach(event, &recorder->events) {
		struct timer *timer;
		bool finds_waits;

		if (event->measurement == NO_MEASUREMENT ||
		    recorder->measurements.items[event->measurement].source != SOURCE_TIMER)
			continue;
		timer = calloc(1, sizeof(*timer));
		if (!timer)
			return -ENOMEM;
		*state = timer;
		timer->recorder = recorder;
		timer->own_pid = (uint32_t)getpid();
		timer->event = (size_t)(event - recorder->events.items);
		event->file_sample_type = timer_sample_file_type(&event->attr);
		finds_waits =
			recorder->measurements.items[event->measurement].access == ACCESS_WAITS;
		/* The sooner a tick is followed, the less its process has changed. */
		event->attr.watermark = 0;
		event->attr.wakeup_events = finds_waits ? WAITS_PER_WAKEUP : 1;
		if (timer_follower_init(&timer->follower, recorder->host.root))
			return -ENOMEM;
		timer->follower.finds_waits = finds_waits;
		return 0;
	}
	return 0;
}

static int start(void *state, struct buffer *out)
{
	struct timer *timer = state;
	struct capture_event *event = &timer->recorder->events.items[timer->event];

	/* An old kernel may have refused a field. */
	event->file_sample_type = timer_sample_file_type(&event->attr);
	timer->stats_since = monotonic_ns();
	return 0;
}

/* Keeps a fair sample of the pass's ticks, however many there are. */
static int take_tick(void *state, const struct sample *sample, struct buffer *out)
{
	struct timer *timer = state;
	uint64_t slot;

	if (sample->event->index != timer->event)
		return 0;
	/* Following ticks is itself all loads from DRAM, which the machine would not have made. */
	if (sample_pid(sample) == timer->own_pid)
		return JOB_DROP;
	slot = timer->seen++;
	if (slot >= TICKS_PER_PASS)
		slot = hash_mix(++timer->draws) % timer->seen;
	if (slot < TICKS_PER_PASS)
		timer_sample_take(&timer->ticks[slot], sample);
	return JOB_DROP;
}

static int watch_record(void *state, const struct record *record, const struct origin *origin,
			struct buffer *out)
{
	struct timer *timer = state;
	struct cursor body = record_body(record);
	struct code_change change = { .pid = cursor_u32(&body), .time = origin->time };

	cursor_u32(&body);
	if (record->type == PERF_RECORD_MMAP2 && !(record->misc & PERF_RECORD_MISC_MMAP_DATA)) {
		change.start = cursor_u64(&body);
		change.size = cursor_u64(&body);
		return vec_append(&timer->changes, change);
	}
	if ((record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) ||
	    (record->type == PERF_RECORD_FORK && cursor_u32(&body) == change.pid)) {
		timer_memory_forget(timer->follower.memory, change.pid);
		change.size = UINT64_MAX;
		return vec_append(&timer->changes, change);
	}
	return 0;
}

static bool code_has_changed(const struct timer *timer, const struct timer_sample *sample)
{
	vec_foreach(change, &timer->changes)
		if (change->pid == sample->tick.pid && change->time > sample->time &&
		    sample->tick.registers.ip - change->start < change->size)
			return true;
	return false;
}

static enum tick_outcome follow(struct timer *timer, const struct timer_sample *sample,
				uint64_t now, struct timer_loads *loads)
{
	if (!sample->is_64_bit)
		return TICK_NOT_64_BIT;
	if (now > sample->time + MAX_TICK_AGE)
		return TICK_TOO_LATE;
	if (!sample->tick.in_kernel && code_has_changed(timer, sample))
		return TICK_CODE_GONE;
	return timer_follow(&timer->follower, &sample->tick, loads);
}

static void post_stats(struct timer *timer, uint64_t now)
{
	struct buffer json = { 0 };

	timer_stats_encode(&timer->stats, timer->stats_since, &json);
	recorder_post(timer->recorder, PAYLOAD_TIMER, now, &json);
	buffer_free(&json);
	timer->stats = (struct timer_stats){ 0 };
	timer->stats_since = now;
}

static void forget_old_changes(struct timer *timer)
{
	size_t kept = timer->changes.count - timer->old_changes;

	if (kept)
		memmove(timer->changes.items, timer->changes.items + timer->old_changes,
			kept * sizeof(*timer->changes.items));
	timer->changes.count = timer->old_changes = kept;
}

static int end_pass(void *state, struct buffer *out)
{
	struct timer *timer = state;
	uint64_t file_type = timer->recorder->events.items[timer->event].file_sample_type;
	uint64_t kept = MIN_OF(timer->seen, TICKS_PER_PASS), now = monotonic_ns();

	for (uint64_t i = 0; i < kept; i++) {
		struct timer_sample *sample = &timer->ticks[i];
		struct timer_loads loads;

		loads.count = 0;
		sample->tick.period = sample->tick.period * timer->seen / kept;
		timer->stats.outcomes[follow(timer, sample, now, &loads)]++;
		for (unsigned int load = 0; load < loads.count; load++)
			timer_sample_write(sample, &loads.items[load], file_type, out);
	}
	timer->stats.passed_over += timer->seen - kept;
	timer->seen = 0;
	forget_old_changes(timer);
	if (now - timer->stats_since >= STATS_INTERVAL)
		post_stats(timer, now);
	return buffer_status(out);
}

static int finish(void *state, struct buffer *out)
{
	post_stats(state, monotonic_ns());
	return 0;
}

static void free_timer(void *state)
{
	struct timer *timer = state;

	timer_follower_free(&timer->follower);
	vec_free(&timer->changes);
	free(timer);
}

const struct recorder_job timer_job = {
	.prepare = prepare,
	.start = start,
	.sample = take_tick,
	.record = watch_record,
	.end_pass = end_pass,
	.finish = finish,
	.free = free_timer,
	.privileges = PRIVILEGES_PAGEMAP,
};
