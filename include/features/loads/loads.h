/* The main analysis: each measurement's samples by memory type, by region and by node. */
#pragma once

#include "model/block_sums.h"
#include "model/replay.h"

struct loads_row {
	uint32_t type;
	struct block_sums sums;
	double share;
	struct interval interval; /* of the share; unknown if nothing was left out by sampling */
	uint64_t page_bytes;	  /* of the pages that faults landed on */

	/* Of a row by node or by region. */
	int node; /* -1 if unknown, or if a region spans several */

	/* Of a row by region. It includes the rows after it that are deeper. */
	const struct memory_map *map;
	int range;	      /* IOMEM_NONE for the two rows of N/A */
	uint64_t own_samples; /* those that are in no deeper row */
	enum memory_mode mode;
	bool is_untranslated; /* the row of N/A for address 0, as opposed to unlisted addresses */
};

struct loads_rows {
	struct loads_row *items;
	size_t count;
	size_t capacity;
};

struct loads_table {
	const struct measurement *measurement;
	struct block_sums all;
	double draws;  /* how many independent samples they are worth, at most */
	bool is_exact; /* every event was sampled, and none was lost */
	bool has_page_bytes;
	uint64_t untranslated; /* samples with physical address 0 */
	uint64_t unlisted;     /* samples whose address is in no range of the map */
	uint64_t other_ops;    /* IBS samples of other accesses, which are in no figure */
	/* How many events there were in all, or NAN. Counters may improve on it. */
	double total;
	bool total_is_counted;
	struct loads_rows types;   /* by falling share, N/A last */
	struct loads_rows nodes;   /* by node, then type */
	struct loads_rows regions; /* in the order of the tree */
};

struct loads {
	const struct recording *recording;
	VEC(struct loads_table) tables; /* one for each measurement */
	VEC(struct loads_bins) bins;
	uint64_t duration_ns; /* of the span that the tables cover; 0 if unknown */
	struct notes notes;   /* on what was measured; recording_caveats() has the rest */
};

/* The caller calls loads_free() even on failure. */
int loads_begin(struct loads *loads, const struct recording *recording, struct consumer *consumer);
/* After the replay of @span. */
int loads_finish(struct loads *loads, struct time_span span);
void loads_free(struct loads *loads);

/* For loads_finish(): what is counted for one measurement while the samples go by. */
struct loads_bin {
	uint32_t map;
	uint32_t segment;
	uint64_t page_bytes;
};

struct loads_bins {
	const struct measurement *measurement;
	struct block_table by_block;
	VEC(struct loads_bin) bins;  /* beside the tallies' rows */
	VEC(uint32_t *) bin_numbers; /* for each map and segment: its bin plus 1, or 0 */
	double squared_weights;
	uint64_t ticks, last_tick_time;
	uint64_t other_ops;
};

int loads_fill_rows(struct loads_table *table, const struct loads_bins *bins,
		    const struct recording *recording);
