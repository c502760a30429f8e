/* The statistics behind intervals and tests. */
#pragma once

#include "base/macros.h"

/* 95% of a normal distribution lies within this many standard deviations of its mean. */
#define Z_95 1.959964

struct interval {
	bool known;
	double low;
	double high;
};

double stats_sum(const double *values, size_t count);
/* Sorts @values, of which there is at least one. */
uint64_t stats_median_u64(uint64_t *values, size_t count);
/* NAN if @whole is 0. */
double stats_share(uint64_t part, uint64_t whole);

/* The chance that Student's t lies further from 0 than @t, on either side. */
double stats_t_tail(double t, double degrees);

/* The t for which stats_t_tail() is @tail: 0.05 for a 95% interval. */
double stats_t_critical(double tail, double degrees);

/* A share that was measured in blocks of time, each with a part of a whole. Starts zeroed. */
struct block_share {
	size_t blocks;
	double part, whole;
	double part_part, part_whole, whole_whole; /* sums of products */
};

/* Blocks in which nothing was measured do not count. */
void block_share_add(struct block_share *share, double part, double whole);

/* Of part / whole, from how the blocks differ. Needs two blocks. */
double block_share_variance(const struct block_share *share);

/*
 * The 95% interval of part / whole. It is never narrower than @draws independent samples would
 * make it, and unknown with fewer than two blocks.
 */
struct interval block_share_interval(const struct block_share *share, double draws);
