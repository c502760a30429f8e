/*
 * Sets how often the timer source ticks. Waits are sampled a fixed number of times a second,
 * however busy the target is. A command's loads are sampled fast at first, since it may soon end.
 */
#include "capture/recorder/job.h"

#include "base/units.h"

#define BYTES_PER_SECOND UINT64_C(6000000) /* from the whole machine */
#define LOADS_TICK_BYTES 4000U		   /* that one tick becomes, measured on a tight loop */
#define WAITS_TICK_BYTES 128U
#define WAITS_A_SECOND 300
#define WAITS_FREQUENCY_MIN 199
#define WAITS_FREQUENCY_MAX 1999
#define WAITS_INTERVAL (500 * NS_PER_MS)
#define COMMAND_FREQUENCY 499
#define TICKS_A_HALVING 400 /* which give a share within 5 points */

struct tick_rate {
	struct recorder *recorder;
	size_t event;
	bool finds_waits;
	uint64_t frequency, least, most;
	uint64_t earlier_frequency, changed_at;
	uint64_t ticks, counted_from;
};

static int pace(struct tick_rate *rate, struct capture_event *event, bool finds_waits)
{
	const struct recorder *recorder = rate->recorder;
	const struct target *target = &recorder->target;
	uint64_t tick_bytes = finds_waits ? WAITS_TICK_BYTES : LOADS_TICK_BYTES;
	uint64_t frequency = event->attr.sample_freq;

	rate->event = (size_t)(event - recorder->events.items);
	rate->finds_waits = finds_waits;
	rate->least = finds_waits ? WAITS_FREQUENCY_MIN : frequency;
	rate->most = MIN_OF(WAITS_FREQUENCY_MAX, host_max_sample_rate(&recorder->host) / 2);
	/* Any other target may use few of the CPUs, and would be left with too few ticks. */
	if (target_is_whole_cpus(target))
		rate->most = MIN_OF(rate->most, BYTES_PER_SECOND / tick_bytes / target->cpus.count);
	/* A new rate would not reach the threads that have inherited an event. */
	if (!finds_waits && target->kind == TARGET_COMMAND && recorder->may_filter)
		frequency = COMMAND_FREQUENCY;
	/* Odd, to stay out of step with other timers. */
	rate->frequency = MIN_OF(frequency, rate->most) | 1;
	event->attr.sample_freq = rate->earlier_frequency = rate->frequency;
	return 0;
}

static int prepare(struct recorder *recorder, void *state)
{
	vec_foreach(event, &recorder->events) {
		const struct measurement *measurement = recorder_measurement(recorder, event);

		if (measurement && measurement_has(measurement, TRAIT_FROM_TICKS) &&
		    event->attr.freq && !recorder->options->frequency)
			return pace(state, event, measurement->access == ACCESS_WAITS);
	}
	return JOB_IDLE;
}

/* The kernel goes on giving a clock's samples the period that it was opened with. */
static int take_tick(void *state, const struct sample *sample, struct buffer *out)
{
	struct tick_rate *rate = state;
	uint64_t period;

	if (sample->event->index != rate->event)
		return 0;
	period = NS_PER_SEC / (sample_time(sample) < rate->changed_at ? rate->earlier_frequency
								      : rate->frequency);
	if (rate->changed_at && sample->event->layout.period != FIELD_ABSENT)
		memcpy((void *)(uintptr_t)(sample->record->body + sample->event->layout.period),
		       &period, sizeof(period));
	rate->ticks++;
	return 0;
}

static int end_pass(void *state, struct buffer *out)
{
	struct tick_rate *rate = state;
	const struct capture_event *event = &rate->recorder->events.items[rate->event];
	uint64_t now = monotonic_ns(), wanted = rate->frequency / 2, period;
	uint64_t elapsed = now - MAX_OF(rate->counted_from, rate->recorder->target.started);

	if (event->attr.inherit ||
	    (rate->finds_waits ? elapsed < WAITS_INTERVAL : rate->ticks < TICKS_A_HALVING))
		return 0;
	if (rate->finds_waits)
		wanted = rate->frequency * WAITS_A_SECOND * (elapsed / NS_PER_MS) / 1000 /
			 MAX_OF(rate->ticks, 1);
	wanted = MIN_OF(MAX_OF(wanted, rate->least), rate->most) | 1;
	rate->ticks = 0;
	rate->counted_from = now;
	if (4 * wanted > 3 * rate->frequency && 3 * wanted < 4 * rate->frequency)
		return 0;
	rate->earlier_frequency = rate->frequency;
	rate->frequency = wanted;
	rate->changed_at = now;
	period = NS_PER_SEC / wanted;
	event_control(event, PERF_EVENT_IOC_PERIOD, &period);
	return 0;
}

const struct recorder_job tick_rate_job = {
	.stage = JOB_SETS_RATES,
	.state_size = sizeof(struct tick_rate),
	.prepare = prepare,
	.sample = take_tick,
	.end_pass = end_pass,
};
