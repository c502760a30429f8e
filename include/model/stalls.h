/* From an Intel core's stall counts to the share of its time that grows with memory latency. */
#pragma once

#include "model/model.h"

/* Core cycles of the whole target, over a span of time. A sum starts zeroed. */
struct stall_counts {
	uint64_t start, end; /* of one reading, on the samples' clock; 0 in a sum */
	double cycles;
	double load_stalls;
	double store_stalls;  /* 0 from samples, which have none */
	double missed_stalls; /* the most that sampling may have left out; 0 from counts */
};

/* Of a PAYLOAD_STALLS, scaled up if the counters took turns. Returns 0 or -EBADMSG. */
int stall_counts_decode(struct stall_counts *counts, const struct payload *payload);

/*
 * Older recordings sampled the stalls and the cycles. Adds @sample to @sum if it is of those
 * events, and returns whether it is.
 */
bool stall_counts_add_sample(struct stall_counts *sum, const struct sample *sample,
			     const struct machine *machine);

/* All the counts of one recording. */
struct stalls {
	struct recording *recording;
	struct stall_counts sum;
};

/* Joins @model before its replay. @waits is its measurement of waits, or NULL. */
int stalls_begin(struct stalls *stalls, struct model *model, const struct measurement *waits);

/* Fractions of CPU time. Four programs in five lay between @low and @high. */
struct latency_share {
	double estimate, low, high;
};

/*
 * The share of CPU time that grows in proportion to the latency of the memory that the target was
 * in. With all of it in memory of F times that latency, slowdown = share * (F - 1). All three are
 * NAN if no cycle was counted.
 */
struct latency_share stall_latency_share(const struct stall_counts *counts);
