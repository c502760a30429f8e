/*
 * Where a plan puts a workload's memory: for each process and mapping, the addresses that the
 * chosen amount of DRAM should hold, and those that can go to the slow tier.
 *
 * The mappings are those of the recording's last snapshot of resident memory. A page that several
 * processes share is listed under each of them. If they disagree about it, it belongs in DRAM.
 */
#pragma once

#include "base/names.h"
#include "base/vec.h"
#include "features/plan/evidence/sockets.h"
#include "recording/payloads/residency.h"

/* Page-aligned. It may include pages that are not resident. */
struct placement_range {
	uint64_t start;
	uint64_t end; /* exclusive */
	bool in_dram; /* else it can go to the slow tier */
	double share; /* of the samples that its pages should get, in any process: held out */
};

/* Its ranges cover it without gaps, by rising address. Neighbours differ in @in_dram. */
struct placement_mapping {
	int pid;
	const char *process, *name;
	uint64_t start, end;
	bool is_shared, is_hugetlb;
	bool is_pinned;		 /* all in DRAM: code, a stack, locked or unseen memory */
	uint64_t resident_bytes; /* each frame counts for the first mapping that has it */
	uint64_t dram_bytes;	 /* about how much of that lies in ranges for DRAM */
	size_t first_range, range_count;
};

/* What one mapping has in one type of memory. A file is one row, whoever maps it. */
struct plan_row {
	int64_t pid; /* -1 for the kernel; of a file, the first that was seen with it */
	const char *process, *mapping, *type;
	uint64_t start; /* of private memory, if known; else 0 */
	enum memory_role role;
	enum memory_tier tier;
	bool is_hugetlb, is_pinned;
	bool is_sized; /* else @bytes is only what was sampled */
	double bytes, hot_bytes;
	double share, hot_share;
	double store_share;
};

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

/* Gains are changes in the share that DRAM serves, so those of demotions are not above 0. */
struct plan_move {
	struct plan_row row;
	enum move_action action;
	enum move_mechanism mechanism;
	uint64_t bytes; /* of the pages that should move; the row has those of the whole */
	double gain, whole_gain;
	double stake; /* the share of loads gained, or of the DRAM freed: what moves rank by */
	size_t first_range, range_count; /* among the placement's move_ranges */
};

/* Starts zeroed. It has no mappings if the recording has no snapshot. */
struct placement {
	VEC(struct placement_mapping) mappings; /* by pid, then by address */
	VEC(struct placement_range) ranges;
	uint64_t time;		/* of the snapshot, on the samples' clock */
	uint64_t granule;	/* ranges are cut at multiples of this */
	double share;		/* of the samples that its DRAM serves, held out */
	double hot_file_bytes;	/* that it copies from storage, or takes of page cache that is not
				   held */
	double hot_cache_bytes; /* the second of those */
	double dram_by_socket[PLAN_SOCKETS + 1]; /* weights, by the CPUs that use it */

	VEC(struct plan_row) rows;
	double share_by_role[ROLE_KINDS]; /* as things are */
	double store_share_in_dram;
	VEC(struct plan_move) moves;
	VEC(struct placement_range) move_ranges; /* each move's, by rising address */
	size_t moves_left_out;
	struct names names;
};

/* The mapping of @pid that has @address, or NULL. */
const struct placement_mapping *placement_find(const struct placement *placement, int pid,
					       uint64_t address);

void placement_free(struct placement *placement);
