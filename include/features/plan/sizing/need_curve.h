/*
 * The one curve of a plan: for each amount of DRAM, the share of the workload's CPU time that is
 * spent waiting for the memory which does not fit in it. It never rises, and it ends at 0.
 */
#pragma once

#include "base/stats.h"
#include "base/vec.h"

struct need_point {
	double bytes;
	double wait;
};

/* By rising size from 0, with straight lines between the points. */
struct need_line {
	struct need_point *items;
	size_t count;
	size_t capacity;
};

enum need_edge {
	NEED_LOW, /* with every doubt settled in favour of less DRAM */
	NEED_ESTIMATE,
	NEED_HIGH,
	NEED_EDGES,
};

/* Starts zeroed. */
struct need_curve {
	struct need_line lines[NEED_EDGES];
	double draws; /* independent samples of all the CPU time, which narrow the interval */
	uint64_t least_bytes; /* of code and cached data, which no answer goes below */
	uint64_t all_bytes;
};

struct slowdown {
	double estimate, low, high; /* 0.04 is 4% more CPU time for the same work */
};

double need_line_at(const struct need_line *line, double bytes);

/* With @bytes of DRAM, and the rest on memory that takes @factor times as long. */
struct slowdown need_curve_slowdown(const struct need_curve *curve, uint64_t bytes, double factor);

/* The share of the waits that @bytes of DRAM serve, and its interval. */
double need_curve_share(const struct need_curve *curve, uint64_t bytes, struct interval *interval);

/* The least DRAM, in whole pages, that leaves at most @wait to slower memory on one edge. */
uint64_t need_curve_size(const struct need_curve *curve, enum need_edge edge, double wait);

void need_curve_free(struct need_curve *curve);
