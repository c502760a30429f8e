/*
 * The one curve of a service: for each amount of DRAM, the cost of the memory that does not fit. It
 * is a pure function of the evidence, the slow tier and the parameters, and it never rises.
 *
 * A cost is in seconds for each second of CPU time. On a tier that the CPU addresses, it is the
 * time that the misses to the rest now wait for DRAM. On a tier with faults, it is the time of
 * those. docs/capacity.md has the equations.
 */
#pragma once

#include "features/plan/curve/evidence.h"
#include "features/plan/curve/slow_tier.h"

/* parameters.c says where each value comes from. */
struct curve_parameters {
	double recency_penalty; /* the misses of keeping the most recent pages, over the fewest */
	double visit_misses_max, overlap_max, overlap_usual;
	double stream_excess_max;
	double walk_doubt, fault_doubt; /* factors, either way */
	double speed_noise;
	double narrow_excess, wide_excess, excess_floor;
};

extern const struct curve_parameters curve_parameters;

/* Of the visits that the bits can count: their cost, and that of one whole miss for each. */
struct counted_visits {
	double cost, misses;
};

/* Starts zeroed. */
struct curve {
	struct line costs[EDGES]; /* each begins at what must stay in DRAM */
	struct line file_cost;	  /* the part of the estimate that is for files */
	bool is_timed;	    /* else it is of samples alone: it tells shares, and no slowdown */
	bool is_open;	    /* all that is held is not known, so it does not end at 0 */
	double reach_bytes; /* up to which samples alone rank memory */
	double unseen_bytes;
	double cpus;		/* CPU seconds a second */
	double traffic;		/* bytes a second to and from memory */
	double overlaps[EDGES]; /* the misses that share one wait; up to 1 changes nothing */

	/* Only of the curve of one stretch. */
	double cpu_seconds;
	double step; /* the cost that one sample or one visit stands for */
	struct counted_visits counted;
};

struct slowdown {
	double estimate, low, high; /* 0.04 is 4% more time for the same work */
};

struct curve_input {
	const struct evidence *evidence;
	const struct service_evidence *service;
	const struct slow_tier *tier;
	const struct curve_parameters *parameters;
};

/* These three fill a zeroed @curve. The caller frees it even on failure, which is -ENOMEM. */
int curve_of_stretch(struct curve *curve, const struct curve_input *input,
		     const struct stretch *stretch);
/* At each size, the mean of the stretches that noise cannot tell from the worst. */
int curve_of_worst(struct curve *curve, const struct curve *stretches, size_t count,
		   double held_bytes, const struct curve_parameters *parameters);
int curve_of_peak(struct curve *curve, const struct curve *a, const struct curve *b);
/* For when less can move than its readings held. */
void curve_end_at(struct curve *curve, double bytes);
void curve_free(struct curve *curve);

static inline double curve_least_bytes(const struct curve *curve)
{
	return curve->costs[NEED_ESTIMATE].count ? curve->costs[NEED_ESTIMATE].items[0].bytes : 0;
}

static inline double curve_all_bytes(const struct curve *curve)
{
	return line_end(&curve->costs[NEED_ESTIMATE]);
}

double curve_slowdown(const struct curve *curve, const struct slow_tier *tier, enum edge edge,
		      double bytes);
/* Of all the cost with no DRAM, the share that @bytes save. The high edge is the least share. */
double curve_share(const struct curve *curve, enum edge edge, double bytes);

/* Both limits must hold. A slowdown of INFINITY and a share of 0 ask for nothing. */
struct limits {
	double slowdown, share;
};

struct size_range {
	double edges[EDGES];
	double answer; /* the estimate; or the upper end, as far as that lies well above it */
};

/* The least DRAM within @limits, in whole pages: on one edge, and on all. */
double curve_least_size(const struct curve *curve, const struct slow_tier *tier, enum edge edge,
			struct limits limits);
struct size_range curve_size(const struct curve *curve, const struct slow_tier *tier,
			     struct limits limits, const struct curve_parameters *parameters);

/* For curve_of_stretch(): the line of one pool. It begins at what must stay in DRAM. */
int pool_line(struct line *line, struct counted_visits *counted, const struct curve_input *input,
	      const struct stretch *stretch, enum pool_kind pool, enum edge edge);
/* Bytes for each second of CPU time. */
double pool_traffic(const struct curve_input *input, const struct stretch *stretch,
		    enum pool_kind pool);
