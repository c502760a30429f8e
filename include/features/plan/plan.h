/*
 * The one planner: how much DRAM each service needs, what to install in each host, and what to
 *move.
 *
 *	recording -> evidence -> curve -> answer -> placement -> purchase
 *
 * Recordings of one service at different times are sized on their peak, and those of different
 * services or hosts add up. A plan outlives its recordings.
 */
#pragma once

#include "capture/recorder/recorder.h"
#include "features/plan/buying/purchase.h"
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
	double in_sample; /* NAN unless the curve is that of samples alone */
};

/* In bytes. */
struct holdings {
	double resident; /* 0 if unknown */
	double stays;	 /* of that: on a fast tier, a GPU or storage */
	double code, locked;
	double shared; /* in use, and an earlier service of the same recording uses it too */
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
	bool is_thin;	   /* it hardly ran in any recording, so all that it holds is unseen */
	double wait_share; /* NAN if not measured */
	struct cached_files files;

	struct size_range size;
	struct forecast answer;
	double cgroup_limit; /* that leaves it the answer, in whole MiB; 0 unless the tier has
				faults */
};

/* The answer for some services together. What they share counts once. */
struct plan_total {
	struct holdings holds;
	struct size_range size;
	struct forecast answer;
	size_t services;
	double unseen_bytes;
	double hot_files; /* the part of the answer that is a copy of storage, or others' page cache
			   */
	double limit; /* on the slowdown of the worst service; NAN if that was not the question */
	double wait_share, cpus;

	/* Each a second, and NAN if not known. */
	double traffic, slow_traffic;	     /* bytes */
	double slow_accesses, file_accesses; /* the second is a part of the first */
};

static inline double total_movable(const struct plan_total *total)
{
	return total->holds.resident - total->holds.stays;
}

/* All that is kept of every recording. */
struct plan_window {
	const char *name, *boot_id;
	const char *target;   /* the same for recordings of the same services */
	const char *pids;     /* or the cgroup, or the command */
	const char *warnings; /* their codes */
	size_t host;
	uint64_t started; /* its program, if the target is one; else like the next */
	uint64_t start, end, wall_time;
	uint64_t samples;
	bool is_answered, knows_drift, drifting;
	struct forecast answer;
	double movable_bytes, anonymous_bytes;
	uint64_t dram_total; /* 0 if unknown */
};

struct plan_host {
	const char *name;
	struct slow_tier tier;
	unsigned int sockets;
	struct plan_total total;
	struct ledger ledger; /* of the window that takes the most DRAM */
	size_t ledger_window;
	struct plan_dram dram, grown; /* today, and after the what-if's growth */
	struct purchase purchase;
};

struct need_point {
	uint32_t number;     /* of the stretch */
	uint64_t start, end; /* since the recording began */
	double dram_bytes, held_bytes;
	double cost; /* a little below the answer, which tells stretches of one need apart */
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
	VEC(struct need_point) need;
	size_t worst_stretch;
	double stream_share;

	/* Of a fixed placement that is made from the samples. */
	struct hot_point sampled;
	VEC(struct hot_point) in_sample;
	uint64_t in_sample_bytes[PLAN_TARGETS], target_granules[PLAN_TARGETS];
	struct hot_drift drift;
	struct page_block blocks[PAGE_BLOCKS];
	size_t block_count;
	bool has_stores;
	uint64_t store_samples;
	struct hot_point stores; /* their own hot set; of 0 bytes if they cannot tell */

	struct placement placement;
	bool has_slow_memory, has_one_kernel_tier;
	int dram_node, slow_node; /* -1 if there is none */
	int numa_balancing, demotion_enabled;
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
	struct plan_dram dram, grown; /* summed over the hosts, like the next */
	struct purchase purchase;
	VEC(struct forecast) curve;
	struct size_range targets[PLAN_TARGETS]; /* an edge that never gets there is NAN */
	struct what_if_result what_if;
	double growth; /* the what-if's, or 1 */
	/* What the purchase leaves to the workload, before growth; of NAN bytes if nothing will do.
	 */
	struct forecast decision;
	double drive_reads, drive_writes; /* a second, on a tier with faults */
	unsigned int
		interleave[2]; /* weights for DRAM and the tier, if that suits better; else 0 */

	size_t answered, untimed; /* windows; the second from samples alone */
	bool is_lower_bound;	  /* more may be needed, and nothing is proven cold */
	bool has_purchase, drifting, is_damaged;
	uint64_t observed_ns, lost, throttles;
	double unseen_work; /* the largest part of any window's work that gave no usable sample */
	const char *unseen_cause;
	struct error refusal; /* of the first window with no answer */
	struct notes notes;
	struct names names;
	struct hash service_numbers;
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

/* For a plan of one host. Its services divide @bytes so that each is as near to its limit. */
struct forecast plan_forecast(const struct plan *plan, double bytes);

/* Of the fixed placement, which may serve less than tiering does. */
double plan_placement_slowdown(const struct plan *plan);

static inline const struct plan_window *plan_peak(const struct plan *plan)
{
	return &plan->windows.items[plan->peak];
}

static inline const struct slow_tier *plan_tier(const struct plan *plan)
{
	return &plan->hosts.items[plan_peak(plan)->host].tier;
}

static inline double plan_target_share(size_t index)
{
	static const double shares[PLAN_TARGETS] = { 0.5, 0.8, 0.9, 0.95, 0.99 };

	return shares[index];
}
