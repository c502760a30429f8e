/*
 * The capacity plan: how much DRAM a workload needs, what DRAM to install, what to move.
 *
 * Each recording is a window. A plan_input reads one, plan_add() takes it in, and plan_finish()
 * ends the plan after the last. The details are those of the peak window. A plan outlives its
 * recordings.
 *
 * A recording made with --plan has a sizing, whose curve gives every figure. Any other has only the
 * curve of its samples, which makes the plan a lower bound.
 */
#pragma once

#include "features/plan/hot_set/hot_set.h"
#include "features/plan/placement.h"
#include "features/plan/buying/purchase.h"
#include "features/plan/sizing/sizing.h"
#include "features/plan/buying/what_if.h"
#include "recording/recording.h"

#define PLAN_CAPTURE_DEFAULT 0.9
#define PLAN_SOCKETS 64
#define PLAN_UNKNOWN_SOCKET PLAN_SOCKETS
#define PLAN_TARGETS 5

struct plan_options {
	struct hot_question
		question;   /* with neither size nor share, the question is the slowdown */
	double slowdown;    /* NAN if not given */
	double slow_factor; /* 0 if not given, like the next */
	uint64_t slow_latency_ns;
	struct prices prices;
	double headroom;
	size_t moves_max;
	bool has_many_inputs;
	const struct what_if *what_if; /* may be NULL */
};

enum memory_role {
	ROLE_UNKNOWN,
	ROLE_DRAM,
	ROLE_SLOW,    /* RAM of the slow tier: its pages can move */
	ROLE_STORAGE, /* fsdax and devdax: it can be cached, never moved */
	ROLE_FAST,    /* HBM and the like: what is there stays there */
	ROLE_DEVICE,  /* a GPU's, which its driver places */
	ROLE_KINDS,
};

/* Such memory is in no move, and what it holds needs neither DRAM nor a slow tier. */
static inline bool role_stays(enum memory_role role)
{
	return role == ROLE_FAST || role == ROLE_DEVICE;
}

enum move_action {
	MOVE_PROMOTE,
	MOVE_DEMOTE,
	MOVE_CACHE,
};

enum move_mechanism {
	BY_NUMACTL,
	BY_TIERING,
	BY_APPLICATION,
	MOVE_MECHANISMS,
};

/* What one mapping has in one type of memory. A file is one row, whoever maps it. */
struct plan_row {
	int64_t pid; /* -1 for the kernel; of a file, the first that was seen with it */
	const char *process, *mapping, *type;
	uint64_t start; /* of private memory, if known; else 0 */
	enum memory_role role;
	bool is_hugetlb;
	bool is_kernel; /* the kernel's addresses: page cache that it copies, or its own memory */
	bool is_code;	/* instruction fetches are not sampled, so it only seems cold */
	bool is_sized;	/* else @bytes is only what was sampled */
	uint64_t bytes, hot_bytes;
	uint64_t sampled_bytes; /* of the pages that had samples */
	double share, hot_share;
	double store_share;
	enum memory_tier tier;
};

/* Gains are changes in the share that DRAM serves, so those of demotions are not above 0. */
struct plan_move {
	struct plan_row row;
	enum move_action action;
	enum move_mechanism mechanism;
	uint64_t bytes; /* of the pages that should move; the row has those of the whole */
	double gain, whole_gain;
	double stake; /* the share of loads gained, or of the DRAM freed: what moves rank by */
	size_t first_range, range_count; /* among the detail's move_ranges */
};

enum dram_item {
	DRAM_HOT_SET,
	DRAM_CODE,
	DRAM_KERNEL,
	DRAM_BOOT,
	DRAM_PAGE_TABLES,
	DRAM_SLOW_STRUCT_PAGES,
	DRAM_OWN_STRUCT_PAGES,
	DRAM_HUGETLB,
	DRAM_LOCKED,
	DRAM_OTHER_PROCESSES,
	DRAM_HEADROOM,
	DRAM_ITEMS,
};

/* The overheads on top of DRAM's contents: struct pages and headroom. */
struct dram_overhead {
	double struct_pages; /* for each byte of any tier */
	double headroom;
};

struct plan_dram {
	bool is_known;
	uint64_t by_socket[PLAN_SOCKETS + 1][DRAM_ITEMS];
	uint64_t items[DRAM_ITEMS];
	uint64_t total;
	uint64_t installed, slow_installed;
	uint64_t page_cache; /* neither the target's nor hot: droppable, and in no item */
	struct dram_overhead overhead;
	double slow_tier; /* that the total has struct pages for: as installed, or as needed */
	double slow_by_socket[PLAN_SOCKETS + 1]; /* weights, by which those are spread */

	bool knows_resident; /* else nothing below is known */
	uint64_t slow_needed;
	uint64_t no_slow_total;
	/* The target's bytes beside its hot set: those that may go to a slow tier, and the rest. */
	double cold, pinned;
	double movable; /* all of the target that is not pinned, and hot copies of files */
	/* Its files beyond that, on storage or in foreign page cache; and their share. */
	double cold_files, cold_files_share;
	double others_on_slow;
};

struct plan_outcome {
	double cost;		      /* NAN where unknown, like those below */
	double shares[WHAT_IF_TIERS]; /* of the accesses, that each tier serves */
	double uncached;	      /* the rest: it goes to files that no tier has room for */
	double latency_ns;
	struct slowdown slowdown;
	bool knows_fit;
	uint64_t shortfall; /* of all tiers together; or of DRAM, for what must be there */
};

struct plan_model {
	double latencies[WHAT_IF_TIERS]; /* NAN if unknown */
	enum latency_source sources[WHAT_IF_TIERS];
	struct plan_outcome outcomes[WHAT_IF_CANDIDATES];
	/* After growth. The totals are 0 if unknown. */
	uint64_t hot_bytes, dram_total, slow_needed, no_slow_total;
	double contents, slow_tier; /* that the DRAM total is for */
};

struct plan_stores {
	bool were_recorded;
	uint64_t samples;
	enum hot_verdict verdict;
	struct hot_point point; /* their own hot set, for the same question */
	double share_in_dram;
};

/* All that is kept of every recording. */
struct plan_window {
	const char *name;
	char boot_id[40];
	uint64_t start, end, wall_time;
	uint64_t samples;
	enum hot_verdict verdict;
	struct hot_point point;
	bool drifting;
	double slowdown;     /* NAN without a sizing */
	uint64_t dram_total; /* 0 if unknown */
};

struct plan_target {
	double share;
	struct hot_size size;
	uint64_t granule;
};

/* What is kept of the peak window alone. */
struct plan_detail {
	struct measurement measurement;
	size_t measurement_index;
	uint64_t granule, sampled_bytes;
	uint64_t resident_bytes; /* 0 if unknown */
	double coverage;
	double cpu_time_covered; /* NAN if unknown */
	struct sizing sizing;
	struct slowdown slowdown; /* NAN without the sizing's curve, like the next two */
	double slowdown_limit;	  /* if that was the question */
	double fixed_share;   /* that a fixed placement made from the samples serves, held out */
	uint64_t least_bytes; /* that the limit alone would allow; else 0 */
	uint64_t dram_bytes, slow_bytes; /* the answer, for the workload alone */
	struct hot_size size; /* of the share or slowdown that was asked for, if one was */
	VEC(struct hot_point) curve;
	struct plan_target targets[PLAN_TARGETS];
	struct hot_drift drift;
	struct hot_block blocks[HOT_BLOCKS];
	size_t block_count;
	struct plan_stores stores;

	double share_by_role[ROLE_KINDS]; /* as things are */
	struct placement placement;
	VEC(struct plan_move) moves;
	VEC(struct placement_range) move_ranges; /* each move's, by rising address */
	size_t moves_left_out;
	int dram_node, slow_node; /* for the first move's commands; -1 if there is none */
	int numa_balancing, demotion_enabled;
	struct names names;
};

/* Set the options; the rest starts zeroed. */
struct plan {
	struct plan_options options;
	VEC(struct plan_window) windows;
	bool has_answer;
	size_t peak; /* the window with the largest hot set, or the lowest share */
	struct plan_detail detail;
	struct plan_dram dram; /* enough for every window, as is each figure of the model */
	struct plan_model model;
	bool has_purchase;
	struct purchase purchase;
	unsigned int sockets;

	uint64_t observed_ns;
	bool drifting; /* in any window */
	bool is_damaged;
	uint64_t lost, throttles;
	double unseen; /* the largest part of any window's work that gave no usable sample */
	const char *unseen_cause;
	size_t unanswered, unsized; /* windows: with no answer, and with one from samples alone */
	char hostname[72];
	struct error refusal; /* of the first of them */
	struct notes notes;
};

struct plan_input;

/* Fails if the recording's measurement is unlike those before it. */
int plan_add(struct plan *plan, struct plan_input *input, struct error *err);
/* Fails, with the remedy, if no window could be answered. */
int plan_finish(struct plan *plan, struct error *err);
void plan_free(struct plan *plan);

/* A point of the curve; NAN without a sizing. */
struct slowdown plan_slowdown_at(const struct plan_detail *detail, uint64_t bytes);

/* Whether more memory may be needed, for want of evidence. */
bool plan_is_lower_bound(const struct plan *plan);
