/* For samples that say what served them and how long it took: that, by type and by level. */
#pragma once

#include "model/model.h"
#include "recording/format/data_source.h"

/* Latencies below twice this have a bucket each; above, each doubling has this many. */
#define LATENCY_STEPS 64
#define LATENCY_BUCKETS (12 * LATENCY_STEPS) /* up to 2^17 cycles */

/* All but the count are weighted by period. */
struct latency_row {
	uint64_t samples;
	double with_source, from_cache;
	double with_latency;
	double *buckets;
};

struct level_row {
	uint64_t samples;
	uint64_t cycles; /* the sum of their latencies, which perf calls their weight */
	double periods;
};

struct latency_table {
	struct level_row levels[SERVED_LEVELS];
	VEC(struct latency_row) types; /* by their numbers */
};

struct latencies {
	const struct recording *recording;
	VEC(struct latency_table) tables; /* one for each measurement */
};

/*
 * It takes no samples unless some measured event has a data source or a weight. The caller calls
 * latencies_free() even on failure.
 */
int latencies_begin(struct latencies *latencies, struct model *model);
void latencies_free(struct latencies *latencies);

/* The cycles within which @fraction of the accesses were served, to 1.6%; NAN without any. */
double latency_percentile(const struct latency_row *row, double fraction);
