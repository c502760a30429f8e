/* Replaces the timer source's ticks with loads, which a thread of its own works out. */
#include "capture/recorder/job.h"

#include <unistd.h>

#include "base/units.h"
#include "capture/timer/tick_queue.h"

/* A wait is found from registers and code, which keep. */
#define WAITS_PER_WAKEUP 24
#define MAX_TICK_AGE NS_PER_SEC
#define HISTORY_LENGTH (2 * MAX_TICK_AGE)
#define HURRY_TIME (250 * NS_PER_MS)
#define STATS_INTERVAL NS_PER_SEC

struct timer {
	struct recorder *recorder;
	size_t event;
	uint32_t own_pid;
	struct tick_queue queue;

	/* For run() alone, until it has returned. */
	struct timer_follower follower;
	struct code_history *history;
	struct buffer loads;
	struct timer_stats stats;
	uint64_t stats_since;
};

static int prepare(struct recorder *recorder, void *state)
{
	struct timer *timer = state;

	vec_foreach(event, &recorder->events) {
		const struct measurement *measurement = recorder_measurement(recorder, event);
		int ret;

		if (!measurement || measurement->source != SOURCE_TIMER)
			continue;
		timer->own_pid = (uint32_t)getpid();
		timer->event = (size_t)(event - recorder->events.items);
		timer->history = code_history_new(recorder->host.root);
		ret = timer_follower_init(&timer->follower, recorder->host.root);
		timer->follower.finds_waits = measurement->access == ACCESS_WAITS;
		/* The sooner a tick is followed, the less its process has changed. */
		event->attr.wakeup_events = timer->follower.finds_waits ? WAITS_PER_WAKEUP : 1;
		return tick_queue_init(&timer->queue) || !timer->history ? -ENOMEM : ret;
	}
	return JOB_IDLE;
}

static int start(void *state, struct buffer *out)
{
	struct timer *timer = state;
	struct capture_event *event = &timer->recorder->events.items[timer->event];

	/* Only now is it known which fields an old kernel has refused. */
	event->file_sample_type = timer_sample_file_type(&event->attr);
	timer->stats_since = monotonic_ns();
	return 0;
}

static int take_tick(void *state, const struct sample *sample, struct buffer *out)
{
	struct timer *timer = state;

	if (sample->event->index != timer->event)
		return 0;
	/* Following ticks is itself all loads from DRAM, which the machine would not have made. */
	if (sample_pid(sample) != timer->own_pid)
		tick_queue_add_tick(&timer->queue, sample);
	return JOB_DROP;
}

static int take_record(void *state, const struct record *record, const struct origin *origin,
		       struct buffer *out)
{
	struct timer *timer = state;

	if (code_history_subject(record))
		tick_queue_add_change(&timer->queue, record, origin->time);
	return 0;
}

static int end_pass(void *state, struct buffer *out)
{
	struct timer *timer = state;

	timer->recorder->oldest_unwritten = tick_queue_exchange(&timer->queue, out);
	return buffer_status(out);
}

static int learn_changes(struct timer *timer, const struct buffer *changes)
{
	int ret = buffer_status(changes);

	for (size_t at = 0; !ret && at < changes->size;) {
		const struct record *record = (const void *)(changes->data + at + sizeof(uint64_t));

		if (record->type != PERF_RECORD_MMAP2)
			timer_memory_forget(timer->follower.memory, code_history_subject(record));
		ret = code_history_add(timer->history, record, load_u64(changes->data + at));
		at += sizeof(uint64_t) + record->size;
	}
	return ret;
}

/* From the registers, the copy of the stack and the program's file: all that outlasts a process. */
static enum tick_outcome follow_from_file(struct timer *timer, const struct timer_sample *sample,
					  struct timer_loads *loads)
{
	enum tick_outcome outcome;

	/* Waits wake the recorder only in batches, which is too late for short processes. */
	if (timer->follower.finds_waits)
		__atomic_store_n(&timer->recorder->hurry_until, monotonic_ns() + HURRY_TIME,
				 __ATOMIC_RELAXED);
	timer_memory_use_history(timer->follower.memory, timer->history, sample->time);
	outcome = timer_follow(&timer->follower, &sample->tick, loads);
	timer_memory_use_history(timer->follower.memory, NULL, 0);
	if (outcome == TICK_USER_LOADS || outcome == TICK_USER_FEW_LOADS)
		return TICK_ENDED_LOADS;
	return outcome == TICK_UNREADABLE_VALUE ? TICK_CODE_GONE : outcome;
}

static enum tick_outcome follow(struct timer *timer, const struct timer_sample *sample,
				struct timer_loads *loads)
{
	const struct timer_tick *tick = &sample->tick;
	enum tick_outcome outcome;

	if (!sample->is_64_bit)
		return TICK_NOT_64_BIT;
	if (monotonic_ns() > sample->time + MAX_TICK_AGE)
		return TICK_TOO_LATE;
	if (tick->in_kernel)
		return timer_follow(&timer->follower, tick, loads);
	if (!tick->pid)
		return TICK_OTHER_NAMESPACE;
	if (code_history_has_changed(timer->history, tick->pid, sample->time, tick->registers.ip))
		return follow_from_file(timer, sample, loads);
	outcome = timer_follow(&timer->follower, tick, loads);
	if (!loads->count && timer_memory_has_vanished(timer->follower.memory))
		return follow_from_file(timer, sample, loads);
	return outcome;
}

static void post_stats(struct timer *timer, uint64_t now)
{
	struct buffer json = { 0 };

	timer_stats_encode(&timer->stats, timer->stats_since, &json);
	recorder_post(timer->recorder, PAYLOAD_TIMER, now, &json);
	timer->stats = (struct timer_stats){ 0 };
	timer->stats_since = now;
}

static void follow_batch(struct timer *timer, struct tick_batch *batch)
{
	uint64_t file_type = timer->recorder->events.items[timer->event].file_sample_type, now;

	buffer_truncate(&timer->loads, 0);
	for (size_t i = 0; i < batch->count; i++) {
		struct timer_sample *sample = &batch->ticks[i];
		enum tick_outcome outcome;
		struct timer_loads loads;

		loads.count = 0;
		sample->tick.period = sample->tick.period * batch->seen / batch->count;
		outcome = follow(timer, sample, &loads);
		timer->stats.outcomes[outcome]++;
		timer->stats.ns[outcome] += sample->tick.period;
		for (unsigned int load = 0; load < loads.count; load++)
			timer_sample_write(sample, &loads.items[load], file_type, &timer->loads);
	}
	timer->stats.passed_over += batch->seen - batch->count;
	now = monotonic_ns();
	if (now - timer->stats_since < STATS_INTERVAL)
		return;
	post_stats(timer, now);
	code_history_forget_before(timer->history, excess_over(now, HISTORY_LENGTH));
}

static int run(void *state, struct error *err)
{
	struct timer *timer = state;
	struct tick_batch *batch;
	int ret = 0;

	while (!ret && (batch = tick_queue_take(&timer->queue))) {
		ret = learn_changes(timer, &batch->changes);
		follow_batch(timer, batch);
		tick_queue_give(&timer->queue, &timer->loads);
	}
	return ret;
}

static void stop(void *state)
{
	tick_queue_close(&((struct timer *)state)->queue);
}

static int finish(void *state, struct buffer *out)
{
	post_stats(state, monotonic_ns());
	return end_pass(state, out);
}

static void free_timer(void *state)
{
	struct timer *timer = state;

	timer_follower_free(&timer->follower);
	code_history_free(timer->history);
	tick_queue_free(&timer->queue);
	buffer_free(&timer->loads);
}

const struct recorder_job timer_job = {
	.stage = JOB_REWRITES_SAMPLES,
	.state_size = sizeof(struct timer),
	.prepare = prepare,
	.start = start,
	.sample = take_tick,
	.record = take_record,
	.end_pass = end_pass,
	.run = run,
	.stop = stop,
	.finish = finish,
	.free = free_timer,
	.run_privileges = PRIVILEGES_PAGEMAP,
};
