/*
 * A pool is memory whose pages are judged together: all private memory on small pages, all on huge
 * pages, or one large shared object. The accessed bits tell how often its pages are visited, the
 * sampled waits tell what a visit costs, and together they give the pool's part of the curve.
 */
#pragma once

#include "features/plan/sizing/need_curve.h"
#include "features/plan/sizing/rate_mix.h"

#define SMALL_PAGE_BYTES (4 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)

/* Starts zeroed. */
struct pool {
	double resident_bytes;
	bool has_huge_pages;
	VEC(struct touch_point) touches; /* none if its accessed bits cannot be read */

	double wait; /* its share of the CPU time, were all of it in DRAM; NAN if not measured */
	/* Of the samples of waits, by the pool's own size of page. */
	double samples;
	double sampled_once, sampled_twice;
	VEC(double) repeats; /* the count of each page that was sampled more than once, falling */
	/* Entry N is the share of the waits in the best N + 1 ranges of 2 MiB, held out. */
	VEC(double) held_out;
};

struct pool_conditions {
	double latency;	     /* of DRAM, in seconds */
	double walk_latency; /* of a walk of the page tables, where measured waits include it */
	double cache_bytes;  /* that the workload can count on */
	double cpu_seconds;  /* that the samples cover */
	double all_waits;    /* of all pools */
};

/* Fills the empty @line, which comes out convex. Returns 0 or -ENOMEM. */
int pool_line(struct need_line *line, const struct pool *pool,
	      const struct pool_conditions *conditions, enum need_edge edge);

/*
 * Fills the empty @curve: DRAM goes first to @code_bytes, and then always to the pool in which it
 * saves the most. Pools that add up to more than @all_bytes are shrunk to fit. Returns 0 or
 * -ENOMEM.
 */
int pools_join(struct need_curve *curve, const struct pool *pools, size_t count,
	       const struct pool_conditions *conditions, uint64_t code_bytes, uint64_t all_bytes);

void pool_free(struct pool *pool);
