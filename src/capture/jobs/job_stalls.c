/* Saves what the stall counters have gained: about once a second, and at the end. */
#include "capture/recorder/job.h"

#include "base/units.h"
#include "capture/events/stall_counters.h"
#include "recording/payloads/stall_reading.h"

#define INTERVAL NS_PER_SEC
#define REST_PER_WORK 200 /* reading takes at most 0.5% of the time */

struct stall_reader {
	struct recorder *recorder;
	uint64_t last_time;
	struct reading last[STALL_COUNTERS];
};

static int prepare(struct recorder *recorder, void *state)
{
	return recorder->stall_counters.count ? 0 : JOB_IDLE;
}

static int start(void *state, struct buffer *out)
{
	struct stall_reader *reader = state;
	struct recorder *recorder = reader->recorder;
	struct event_list *group = &recorder->stall_counters;
	struct error err = { 0 };
	int ret;

	vec_foreach(event, group) {
		event_limit_to(event, &recorder->host, recorder->options->level);
		event->renewal_lock = recorder->events.items[0].renewal_lock;
	}
	reader->last_time = monotonic_ns();
	ret = event_list_open(group, &recorder->host, &recorder->target, OPEN_TO_COUNT, &err);
	if (!ret && !event_leaves_descriptors(vec_last(group), &recorder->host))
		ret = -EMFILE;
	if (!ret || ret == -ENOMEM)
		return ret;
	event_list_free(group);
	recorder_note(recorder, NOTE_WARNING, "waits_unavailable",
		      "Stalls on memory were not counted, so their length is unknown: %s.",
		      error_message(&err, ret));
	return 0;
}

/* If a reading fails, the next one covers its time too. */
static int post_reading(void *state, struct buffer *out)
{
	struct stall_reader *reader = state;
	const struct event_list *group = &reader->recorder->stall_counters;
	struct reading now[STALL_COUNTERS] = { 0 }, *last = reader->last;
	struct stall_reading reading;
	struct buffer data = { 0 };

	for (size_t i = 0; i < STALL_COUNTERS; i++)
		if (i == group->count || event_read_total(&group->items[i], &now[i]))
			return 0;
	reading = (struct stall_reading){
		.start = reader->last_time,
		.enabled_ns =
			excess_over(now[STALL_CYCLES].enabled_ns, last[STALL_CYCLES].enabled_ns),
		.running_ns =
			excess_over(now[STALL_CYCLES].running_ns, last[STALL_CYCLES].running_ns),
		.cycles = excess_over(now[STALL_CYCLES].value, last[STALL_CYCLES].value),
		.load_stalls = excess_over(now[STALL_ON_LOADS].value, last[STALL_ON_LOADS].value),
		.store_stalls =
			excess_over(now[STALL_ON_STORES].value, last[STALL_ON_STORES].value),
	};
	memcpy(last, now, sizeof(now));
	reader->last_time = monotonic_ns();
	buffer_add(&data, &reading, sizeof(reading));
	recorder_post(reader->recorder, PAYLOAD_STALLS, reader->last_time, &data);
	return 0;
}

static int run(void *state, struct error *err)
{
	struct stall_reader *reader = state;
	uint64_t rest = INTERVAL;

	event_list_enable(&reader->recorder->stall_counters);
	reader->last_time = monotonic_ns();
	while (recorder_sleep(reader->recorder, rest)) {
		uint64_t began = thread_cpu_ns();

		post_reading(reader, NULL);
		rest = MAX_OF(INTERVAL, (thread_cpu_ns() - began) * REST_PER_WORK);
	}
	event_list_disable(&reader->recorder->stall_counters);
	return 0;
}

const struct recorder_job stalls_job = {
	.state_size = sizeof(struct stall_reader),
	.prepare = prepare,
	.start = start,
	.run = run,
	.finish = post_reading,
};
