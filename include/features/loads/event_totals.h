/*
 * Sets a recording's counter readings against its samples: how many events there were, and what
 * part of them the samples stand for.
 *
 * The two are compared from the first reading in the span of time to the last. That is all of a
 * whole recording. Of any other, the samples outside those readings are scaled like those inside.
 */
#pragma once

#include "features/loads/loads.h"

struct counted_point {
	double events;	/* by the counters */
	double sampled; /* the sum of the samples' periods */
	uint64_t samples;
};

/* A measurement on one CPU, or on all. */
struct counted_place {
	struct counted_point now; /* its events are those of the reading at hand */
	struct counted_point first, last;
	uint64_t reading; /* the number of the last that it was in */
};

/* What one reading's counters of one kind add up to. */
struct counted_sum {
	double value, scaled_value;
	double running_ns, longest_enabled_ns;
	size_t entries;
};

struct counted_table {
	bool is_known;	/* there are readings to compare between */
	bool is_scaled; /* the counters took turns, so their values are estimates */
	struct counted_place all;
	VEC(struct counted_place) cpus;

	bool is_wanted, is_hardware, has_separate;
	struct counted_sum own, separate;
};

struct counted {
	struct recording *recording;
	struct time_span span;
	VEC(struct counted_table) tables; /* one for each measurement */
	bool is_whole;			  /* the readings enclose all of the recording */

	bool in_time_order, starts_at_zero, ends_with_final;
	uint64_t readings;
	uint64_t latest_sample;
	VEC(struct counted_table *) touched;
};

/* Leaves @consumer zeroed if no measurement can be counted. The caller calls counted_free(). */
int counted_begin(struct counted *counted, struct recording *recording, struct time_span span,
		  struct consumer *consumer);
/* After loads_finish(): corrects the totals in @loads, and adds to its notes. */
void counted_apply(struct counted *counted, struct loads *loads);
void counted_free(struct counted *counted);

/* From the first reading to the last. */
static inline struct counted_point counted_between(const struct counted_place *place)
{
	return (struct counted_point){ MAX_OF(place->last.events - place->first.events, 0),
				       place->last.sampled - place->first.sampled,
				       place->last.samples - place->first.samples };
}
