/*
 * Let x be the share of cycles stalled behind a load that missed the L3 cache or behind a full
 * store buffer. Intel counts the second only while no load waits, so the two add up.
 *
 * A miss is pending for longer than its counted stall: the core first runs out of other work, and
 * the miss is known only once the L3 has answered. Any extra latency adds to the stall in full, so
 * what scales with the latency is the share s of the time in which some miss is pending.
 *
 * Let a lone miss be pending k times as long as it stalls. Its uncounted part, (k - 1) x, adds to s
 * only where no other miss is pending, which is the share 1 - s of the time:
 *
 *	s = x + (k - 1) x (1 - s),   so   s = k x / (1 + (k - 1) x)
 */
#include "model/stalls.h"

#include <math.h>

#include "recording/payloads/stall_reading.h"
#include "recording/stall_events.h"

/*
 * k is the one fitted parameter, from 54 programs that ran in a Skylake server's own and in its
 * other socket's memory (docs/sources.md). Their mean error is least, and level, from 2.0 to 2.4.
 */
#define PENDING_PER_STALL 2.2
#define PENDING_PER_STALL_LOW 1.0  /* nothing is hidden */
#define PENDING_PER_STALL_HIGH 5.0 /* nine in ten of those programs lay below */

int stall_counts_decode(struct stall_counts *counts, const struct payload *payload)
{
	struct stall_reading reading;
	double scale = 1;

	if (payload->size < sizeof(reading))
		return -EBADMSG;
	memcpy(&reading, payload->data, sizeof(reading));
	if (reading.start > payload->time)
		return -EBADMSG;
	if (reading.running_ns && reading.running_ns < reading.enabled_ns)
		scale = (double)reading.enabled_ns / (double)reading.running_ns;
	*counts = (struct stall_counts){
		.start = reading.start,
		.end = payload->time,
		.cycles = scale * (double)reading.cycles,
		.load_stalls = scale * (double)reading.load_stalls,
		.store_stalls = scale * (double)reading.store_stalls,
	};
	return 0;
}

bool stall_counts_add_sample(struct stall_counts *sum, const struct sample *sample,
			     const struct machine *machine)
{
	const struct event *event = sample->event;
	bool is_stall = string_equal(event->name, STALLS_EVENT_NAME);
	double period = (double)event->attr.sample_period;

	if (event->measurement != NO_MEASUREMENT ||
	    (!is_stall && !string_equal(event->name, STALLS_CYCLES_EVENT_NAME)))
		return false;
	if (is_stall)
		sum->load_stalls += period;
	else
		sum->cycles += period;
	/* Each CPU's counter may end up to one period short of a sample, however long the span. */
	sum->missed_stalls = fmax(sum->missed_stalls, period * (double)machine->online_cpus.count);
	return true;
}

static int take_samples(void *state, const struct sample_run *run)
{
	struct stalls *stalls = state;

	for (size_t i = 0; i < run->count && run->first.event->measurement == NO_MEASUREMENT; i++) {
		struct sample sample = sample_run_at(run, i);

		stall_counts_add_sample(&stalls->sum, &sample, &stalls->recording->machine);
	}
	return 0;
}

static int take_payload(void *state, const struct payload *payload)
{
	struct stalls *stalls = state;
	struct stall_counts counts;

	if (payload->kind != PAYLOAD_STALLS)
		return 0;
	if (stall_counts_decode(&counts, payload))
		return recording_survive(stalls->recording, -EBADMSG,
					 "a reading of the stalls is malformed");
	stalls->sum.cycles += counts.cycles;
	stalls->sum.load_stalls += counts.load_stalls;
	stalls->sum.store_stalls += counts.store_stalls;
	return 0;
}

int stalls_begin(struct stalls *stalls, struct model *model, const struct measurement *waits)
{
	bool has_samples = waits && measurement_has(waits, TRAIT_STALL_COUNTERS);

	*stalls = (struct stalls){ model->recording };
	return model_add(model, (struct consumer){ stalls, .run = has_samples ? take_samples : NULL,
						   .payload = take_payload });
}

static double pending_share(double stalls, double cycles, double k)
{
	double x = fmin(stalls / cycles, 1);

	return k * x / (1 + (k - 1) * x);
}

struct latency_share stall_latency_share(const struct stall_counts *counts)
{
	double stalls = counts->load_stalls + counts->store_stalls, cycles = counts->cycles;

	if (!(cycles > 0))
		return (struct latency_share){ NAN, NAN, NAN };
	return (struct latency_share){
		.estimate = pending_share(stalls, cycles, PENDING_PER_STALL),
		.low = pending_share(stalls, cycles, PENDING_PER_STALL_LOW),
		.high = pending_share(stalls + counts->missed_stalls, cycles,
				      PENDING_PER_STALL_HIGH),
	};
}
