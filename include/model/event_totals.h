/*
 * Sets a recording's counter readings against its samples: how many events there were, and what
 * part of them the samples stand for.
 *
 * The two are compared from the first reading in the span of time to the last. That is all of a
 * whole recording. Of any other, the samples outside those readings are scaled like those inside.
 */
#pragma once

#include "base/time_span.h"
#include "model/consumer.h"
#include "model/sample_counts.h"

struct event_totals_point {
	double events;	/* by the counters */
	double sampled; /* the sum of the samples' periods */
	uint64_t samples;
};

/* A measurement on one CPU, or on all. */
struct event_totals_scope {
	struct event_totals_point now; /* its events are those of the reading at hand */
	struct event_totals_point first, last;
	uint64_t reading; /* the number of the last that it was in */
};

/* What one reading's counters of one kind add up to. */
struct event_totals_sum {
	double value, scaled_value;
	double running_ns, longest_enabled_ns;
	size_t entries;
};

struct event_totals_table {
	bool is_known;	/* there are readings to compare between */
	bool is_scaled; /* the counters took turns, so their values are estimates */
	struct event_totals_scope all;
	VEC(struct event_totals_scope) cpus;

	bool is_wanted, is_hardware, has_separate;
	struct event_totals_sum own, separate;
};

struct event_totals {
	struct recording *recording;
	struct time_span span;
	VEC(struct event_totals_table) tables; /* one for each measurement */
	bool is_whole;			       /* the readings enclose all of the recording */

	bool in_time_order, starts_at_zero, ends_with_final;
	uint64_t readings;
	uint64_t latest_sample;
};

/*
 * Leaves @consumer zeroed if no measurement can be counted. The caller calls event_totals_free().
 */
int event_totals_begin(struct event_totals *totals, struct recording *recording,
		       struct time_span span, struct consumer *consumer);
/* After sample_counts_finish(): corrects the total of each measurement in @counts. */
void event_totals_finish(struct event_totals *totals, struct sample_counts *counts);
void event_totals_caveats(const struct event_totals *totals, struct notes *notes);
void event_totals_free(struct event_totals *totals);

/* From the first reading to the last. */
static inline struct event_totals_point event_totals_between(const struct event_totals_scope *scope)
{
	return (struct event_totals_point){ MAX_OF(scope->last.events - scope->first.events, 0),
					    scope->last.sampled - scope->first.sampled,
					    scope->last.samples - scope->first.samples };
}
