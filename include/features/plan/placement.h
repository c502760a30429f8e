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

/* Page-aligned. It may include pages that are not resident. */
struct placement_range {
	uint64_t start;
	uint64_t end; /* exclusive */
	bool in_dram; /* else it can go to the slow tier */
	double share; /* of the plan's samples, that fell on its pages in any process */
};

/* Its ranges cover it without gaps, by rising address. Neighbours differ in @in_dram. */
struct placement_mapping {
	int pid;
	const char *process, *name;
	uint64_t start, end;
	bool is_shared, is_hugetlb;
	bool is_code;		 /* always in DRAM, since instruction fetches are not sampled */
	uint64_t resident_bytes; /* each frame counts for the first mapping that has it */
	uint64_t dram_bytes;	 /* about how much of that lies in ranges for DRAM */
	size_t first_range, range_count;
};

/* Starts zeroed. It is empty if the recording has no snapshot. */
struct placement {
	VEC(struct placement_mapping) mappings; /* by pid, then by address */
	VEC(struct placement_range) ranges;
	uint64_t time;	  /* of the snapshot, on the samples' clock */
	uint64_t granule; /* ranges are cut at multiples of this */
	struct names names;
};

/* The mapping of @pid that has @address, or NULL. */
const struct placement_mapping *placement_find(const struct placement *placement, int pid,
					       uint64_t address);

void placement_free(struct placement *placement);
