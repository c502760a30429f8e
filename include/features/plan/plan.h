/*
 * The one planner: how much DRAM each service needs, what to install, and what to move.
 *
 *	recording -> evidence -> curve -> answer -> placement -> purchase
 *
 * Recordings of one service at different times are sized on their peak, and those of different
 * services or hosts add up. A plan outlives its recordings.
 */
#pragma once

#include "capture/recorder/recorder.h"
#include "features/plan/buying/purchase.h"
#include "features/plan/curve/curve.h"
#include "features/plan/placement/placement.h"
#include "model/hot_set/hot_set.h"
#include "options/input.h"
#include "options/input_folder.h"
#include "recording/payloads/working_set.h"

#define PLAN_SLOWDOWN_DEFAULT 0.05
#define PLAN_CAPTURE_DEFAULT 0.9
#define PLAN_TARGETS 5

/* Start from PLAN_REQUEST_INIT. A size or a share that is 0 was not given. */
struct plan_request {
	struct input_paths inputs;    /* with none and no target, the default recording */
	struct record_options record; /* for a live target */
	struct map_options map;
	double slowdown; /* NAN if not given */
	double capture;
	uint64_t fast_bytes, granule;
	struct tier_request tier;
	double headroom;
	struct prices prices;
	const struct what_if *what_if; /* may be NULL */
	bool wants_placement;
	uint64_t moves_max;
};

#define PLAN_REQUEST_INIT                                                                          \
	((struct plan_request){ .slowdown = NAN, .headroom = 0.1, .prices = { NAN, NAN } })

/* -i, the question, the slow tier and --granule. */
struct option_group plan_request_options(struct plan_request *request);
/* Only --slowdown and the slow tier. */
struct option_group plan_limit_options(struct plan_request *request);
/* -o and --max-pause, for a command that also takes a target. */
struct option_group plan_watch_options(struct plan_request *request);
/* Checks the options against each other. @operands are a command to run, and may be NULL. */
int plan_request_settle(struct cli *cli, struct plan_request *request, char **operands);
void plan_request_free(struct plan_request *request);

/* What some amount of DRAM gives. With several services, each figure is that of the worst. */
struct forecast {
	double bytes;
	double shares[EDGES]; /* that DRAM serves; the high edge is the least */
	struct slowdown slowdown;
};

/* In bytes. */
struct holdings {
	double resident; /* 0 if unknown */
	double stays;	 /* of that: on a fast tier, a GPU or storage */
	double code, locked;
	double kernel; /* that counts against the service's cgroup too */
};

struct plan_service {
	size_t host;
	const char *name; /* a cgroup's path begins with "/" */
	struct curve curve;
	struct slow_tier tier;
	double bandwidth_part; /* of the tier, by its traffic */
	struct limits limits;
	struct holdings holds;
	bool is_thin;	     /* it hardly ran in any recording, so all that it holds is unseen */
	double wait_share;   /* NAN if not measured */
	double sampled_size; /* the answer, if it is from samples alone */
	struct cached_files files;

	struct size_range size;
	struct forecast answer;
	/* The limit that leaves it the answer, in whole MiB; 0 unless the tier has faults. */
	double cgroup_limit;
};

/* The answer for some services together. What they share counts once. */
struct plan_total {
	struct holdings holds;
	struct size_range size;
	struct forecast answer;
	size_t services;
	double summed_dram, summed_movable; /* as if they shared nothing and peaked together */
	double least_bytes, unseen_bytes;   /* that must stay in DRAM, and a part of those */
	double hot_files; /* of the answer: copies of storage, and others' page cache */
	double limit; /* on the slowdown of the worst service; NAN if that was not the question */
	double wait_share, cpus;

	/* Each a second, and NAN if not known. */
	double traffic, slow_traffic; /* bytes */
	double slow_accesses;
	double drive_reads, drive_writes; /* on a tier with faults */
};

static inline double total_movable(const struct plan_total *total)
{
	return total->holds.resident - total->holds.stays;
}

/* What the answer leaves for the slow tier. */
static inline double total_rest(const struct plan_total *total)
{
	return fmax(total_movable(total) + total->hot_files - total->answer.bytes, 0);
}

/* All that is kept of every recording. */
struct plan_window {
	const char *name, *boot_id;
	const char *target;   /* the same for recordings of the same services */
	const char *pids;     /* or the cgroup, or the command */
	const char *warnings; /* their codes */
	size_t host;	      /* SIZE_MAX if the plan has nothing from it */
	uint64_t started;     /* its program, if the target is one; else like the next */
	uint64_t start, end, wall_time;
	uint64_t observed_ns; /* in it, and in the earlier ones of its host */
	uint64_t samples;
	bool is_answered; /* else all that it holds is unseen, if it has a host */
	bool is_peak;	  /* among those of its host and target */
	bool knows_drift, drifting;
	struct forecast answer;
	double movable_bytes; /* of a peak: the most that any of them held */
	double anonymous_bytes;
	double dram_total; /* 0 if unknown */
};

struct service_set {
	struct plan_service *first, *end;
};

struct plan_host {
	const char *name;
	unsigned int sockets;
	size_t window; /* that takes the most DRAM; the next two are from it */
	struct slow_tier tiers[WHAT_IF_TIERS]; /* from WHAT_IF_SLOW on */
	struct ledger ledger;

	struct service_set services;
	struct plan_total total;
	struct plan_dram dram;
};

/* With several hosts, that of the one on which the candidate does worst. */
struct candidate_outcome {
	double cost;		      /* NAN where unknown, like those below */
	double shares[WHAT_IF_TIERS]; /* of the accesses, that each tier serves */
	double latency_factor;	      /* the mean latency over DRAM's */
	struct forecast forecast;     /* for the DRAM that the workload gets, before its growth */
	bool knows_fit, is_within_limit;
	double shortfall; /* of all tiers together; or of DRAM, for what must be there */
};

struct need_point {
	uint32_t number;     /* of the stretch */
	uint64_t start, end; /* since the recording began */
	double dram_bytes, held_bytes;
	double cost; /* a little below the answer, which tells stretches of one need apart */
};

struct need_points {
	struct need_point *items;
	size_t count;
	size_t capacity;
};

struct working_set_point {
	double seconds, bytes;
};

/* What is kept of the peak recording alone. */
struct plan_detail {
	struct measurement measurement;
	double cpu_time_covered; /* NAN if unknown */
	enum touch_method method;
	VEC(struct working_set_point) working_set;
	struct need_points need;
	const struct need_point *worst; /* NULL if there are none */
	double stream_share;		/* of the first service's waits */

	/* Of a fixed placement that is made from the samples. */
	struct hot_point sampled;
	struct line in_sample; /* its share on those very samples; empty beside readings */
	uint64_t in_sample_bytes[PLAN_TARGETS], target_granules[PLAN_TARGETS];
	struct hot_drift drift;
	struct page_block blocks[PAGE_BLOCKS];
	size_t block_count;
	bool has_stores;
	uint64_t store_samples;
	struct hot_point stores; /* their own hot set; of 0 bytes if they cannot tell */

	struct placement placement;
	bool has_slow_memory, has_one_kernel_tier;
	int numa_balancing, demotion_enabled; /* -1 if unknown */
};

/* Starts zeroed. */
struct plan {
	const struct plan_request *request;
	VEC(struct plan_window) windows;
	VEC(struct plan_host) hosts;
	VEC(struct plan_service) services; /* by host, once finished */
	size_t peak; /* the window that needs the most DRAM, or suffers most */
	struct plan_detail detail;

	struct plan_total total;
	/* Summed over the hosts: today; and after the what-if's growth, like the purchase. */
	struct plan_dram dram, grown;
	struct purchase purchase;
	VEC(struct forecast) curve;
	struct size_range targets[PLAN_TARGETS]; /* an edge that never gets there is NAN */
	double growth;				 /* the what-if's, or 1 */
	struct candidate_outcome outcomes[WHAT_IF_CANDIDATES];
	const struct what_if_candidate *chosen; /* the cheapest within the limit, or NULL */

	/* What the advice leaves the workload, before growth; of NAN bytes if no candidate will do.
	 */
	struct forecast decision;
	bool is_tiered;		    /* else the advice is to keep all of it in DRAM */
	unsigned int interleave[2]; /* weights for DRAM and the tier, if that suits better; or 0 */

	size_t answered, untimed; /* windows; the second from samples alone */
	bool is_lower_bound;	  /* more may be needed, and nothing is proven cold */
	bool has_purchase, drifting, is_damaged;
	uint64_t observed_ns; /* of the host that was watched longest */
	uint64_t lost, throttles;
	double unseen_work; /* the largest part of any window's work that gave no usable sample */
	const char *unseen_cause;
	struct error refusal; /* of the first window with no answer */
	struct notes notes;
	struct names names;
	struct limits fallback; /* if the request has none */
};

/*
 * Records the request's target or reads its files; or replays @model, which others may have joined,
 * if that is not NULL. Returns 0, a negative errno, or the exit code of a command that could not be
 * run. Too little evidence gives -ENODATA. The caller calls plan_free() even on failure.
 */
int plan_make(struct plan *plan, struct cli *cli, struct plan_request *request,
	      struct model *model);
void plan_free(struct plan *plan);

/* Several services divide @bytes so that all are equally near to their limits. */
struct forecast plan_forecast(const struct plan *plan, double bytes);

static inline const struct plan_window *plan_peak(const struct plan *plan)
{
	return &plan->windows.items[plan->peak];
}

static inline const struct slow_tier *plan_tier(const struct plan *plan)
{
	return &plan->hosts.items[plan_peak(plan)->host].tiers[WHAT_IF_SLOW];
}

static inline double plan_target_share(size_t index)
{
	static const double shares[PLAN_TARGETS] = { 0.5, 0.8, 0.9, 0.95, 0.99 };

	return shares[index];
}
