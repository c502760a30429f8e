/*
 * Gives hardware events their default periods, so that all CPUs together stay within one budget.
 *
 * The kernel's frequency mode lags behind every change of phase, which underweights slow phases. So
 * a period is fixed, and starts out long enough for CPUs that all run flat out. It is then
 * calibrated on the first counts, and from there on only raised. Each sample states its own period.
 */
#include "capture/recorder/job.h"

#include <math.h>

#include "base/units.h"
#include "recording/format/data_source.h"
#include "recording/format/stat_records.h"

#define BYTES_PER_SECOND 6e6 /* of hardware samples, from the whole machine */
#define IBS_RAW_BYTES 80     /* a size, the capabilities, and up to nine registers */
#define RINGS_BYTES (128 * MIB)
#define FIRST_INTERVAL (250 * NS_PER_MS)
#define INTERVAL (500 * NS_PER_MS)
#define HEADROOM 2	  /* a calibrated period leaves room for this many times the load */
#define SHORTENING_MAX 32 /* bounds a burst between two looks at the counts */

/* The most that one CPU does in a second. */
#define PEAK_OPS 16e9
#define PEAK_LOADS 8e9
#define PEAK_STORES 4e9
#define PEAK_MISSES 1e8

struct paced_event {
	size_t index; /* in recorder->events */
	uint64_t period;
	double shortest_period;
	double cpu_rate, total_rate; /* the most samples a second: on one CPU, and on all */
	VEC(uint64_t) counts;	     /* at the last look, by descriptor */
	bool is_calibrated;
};

struct pacer {
	struct recorder *recorder;
	VEC(struct paced_event) events;
};

static bool has_default_rate(const struct recorder *recorder, const struct capture_event *event)
{
	return attr_is_hardware(&event->attr) && event->attr.freq && !event->has_rate &&
	       !recorder->options->frequency;
}

static double sample_bytes(const struct capture_event *event)
{
	uint64_t fields = event->attr.sample_type;

	return (double)sizeof(struct record) + 8.0 * __builtin_popcountll(fields) +
	       (fields & PERF_SAMPLE_RAW ? IBS_RAW_BYTES : 0);
}

static double cpu_count(const struct recorder *recorder, const struct capture_event *event)
{
	size_t count = 0;

	vec_foreach(cpu, &recorder->target.cpus)
		count += !event->cpus.count || idlist_has(&event->cpus, *cpu);
	return (double)count;
}

/* The samples a second that the budget leaves to each event on each CPU. */
static double budgeted_rate(const struct recorder *recorder)
{
	double bytes = 0;

	vec_foreach(event, &recorder->events)
		if (has_default_rate(recorder, event))
			bytes += sample_bytes(event) * cpu_count(recorder, event);
	return bytes > 0 ? BYTES_PER_SECOND / bytes : 0;
}

/* 0 for an event of which nothing is known. */
static double peak_rate(const struct recorder *recorder, const struct capture_event *event)
{
	const struct measurement *measurement = recorder_measurement(recorder, event);

	if (!measurement)
		return 0;
	if (measurement_has(measurement, TRAIT_EVERY_OP))
		return event->attr.config & IBS_MISSES_ONLY ? PEAK_MISSES : PEAK_OPS;
	switch (measurement->access) {
	case ACCESS_LOADS:
		return PEAK_LOADS;
	case ACCESS_STORES:
		return PEAK_STORES;
	case ACCESS_OTHER:
		return 0;
	default:
		return PEAK_MISSES;
	}
}

static bool is_prime(uint64_t number)
{
	for (uint64_t divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return number > 1;
}

/* A prime, in the PMU's units, so that it does not land on the same load of a loop every time. */
static uint64_t period_of_at_least(const struct capture_event *event, double least)
{
	uint64_t unit = event->period_unit ? event->period_unit : 1;
	uint64_t units = round_saturating(ceil(MIN_OF(least, UINT32_MAX) / (double)unit));

	while (!is_prime(units))
		units++;
	return units * unit;
}

static int fix_period(struct pacer *pacer, struct capture_event *event, double budgeted)
{
	const struct recorder *recorder = pacer->recorder;
	double peak = peak_rate(recorder, event), wished = (double)event->attr.sample_freq;
	double kernel_limit = (double)host_max_sample_rate(&recorder->host);
	struct paced_event paced = {
		.index = (size_t)(event - recorder->events.items),
		.period = period_of_at_least(event, peak / MIN_OF(wished, budgeted)),
		.cpu_rate = wished,
		.total_rate = budgeted * cpu_count(recorder, event),
	};

	if (peak <= 0) {
		event->attr.sample_freq = (uint64_t)MAX_OF(MIN_OF(wished, budgeted), 1);
		return 0;
	}
	paced.shortest_period =
		MAX_OF((double)paced.period / SHORTENING_MAX, peak / MAX_OF(kernel_limit / 2, 1));
	event->attr.freq = 0;
	event->attr.sample_period = paced.period;
	return vec_append(&pacer->events, paced);
}

static int prepare(struct recorder *recorder, void *state)
{
	double budgeted = budgeted_rate(recorder);
	int ret = 0;

	if (budgeted <= 0)
		return JOB_IDLE;
	vec_foreach(event, &recorder->events)
		if (!ret && has_default_rate(recorder, event))
			ret = fix_period(state, event, budgeted);
	while (recorder->ring_bytes * recorder->target.cpus.count > RINGS_BYTES)
		recorder->ring_bytes /= 2;
	return ret;
}

/* The period at which the counts since the last look would have fitted; 0 if there were none. */
static double fitting_period(struct paced_event *paced, const struct capture_event *event,
			     double seconds)
{
	double total = 0, busiest = 0;

	for (size_t i = 0; i < paced->counts.count; i++) {
		uint64_t *last = &paced->counts.items[i];
		struct reading reading;
		double rate;

		if (event_read(event, &event->descriptors.items[i], &reading))
			continue;
		/* A count starts again when its cgroup is made anew. */
		rate = (double)(reading.value - (reading.value >= *last ? *last : 0)) / seconds;
		*last = reading.value;
		total += rate;
		busiest = MAX_OF(busiest, rate);
	}
	return MAX_OF(HEADROOM * total / paced->total_rate, busiest / paced->cpu_rate);
}

static void adjust(struct paced_event *paced, const struct capture_event *event, double seconds)
{
	double fitting = fitting_period(paced, event, seconds);

	if (fitting <= (paced->is_calibrated ? HEADROOM * (double)paced->period : 0))
		return;
	paced->is_calibrated = true;
	paced->period = period_of_at_least(event, MAX_OF(fitting, paced->shortest_period));
	event_control(event, PERF_EVENT_IOC_PERIOD, &paced->period);
}

/* A new period would not reach the threads that have inherited an event, so those keep theirs. */
static int start(void *state, struct buffer *out)
{
	struct pacer *pacer = state;

	vec_foreach(paced, &pacer->events) {
		const struct capture_event *event = &pacer->recorder->events.items[paced->index];

		if (!event->attr.inherit && vec_extend(&paced->counts, event->descriptors.count))
			return -ENOMEM;
	}
	return 0;
}

static int run(void *state, struct error *err)
{
	struct pacer *pacer = state;
	struct recorder *recorder = pacer->recorder;
	uint64_t last = monotonic_ns();

	for (uint64_t pause = FIRST_INTERVAL; recorder_sleep(recorder, pause); pause = INTERVAL) {
		uint64_t now = monotonic_ns();

		vec_foreach(paced, &pacer->events)
			adjust(paced, &recorder->events.items[paced->index],
			       (double)(now - last) / NS_PER_SEC);
		last = now;
	}
	return 0;
}

static void free_pacer(void *state)
{
	struct pacer *pacer = state;

	vec_foreach(paced, &pacer->events)
		vec_free(&paced->counts);
	vec_free(&pacer->events);
}

const struct recorder_job sample_rate_job = {
	.stage = JOB_SETS_RATES,
	.state_size = sizeof(struct pacer),
	.prepare = prepare,
	.start = start,
	.run = run,
	.free = free_pacer,
};
