/* The main analysis: each measurement's samples by memory type, by region and by node. */
#pragma once

#include "model/model.h"

/* What follows from a part of a measurement's samples. */
struct loads_figures {
	double share;
	struct interval interval;    /* of the share; unknown if nothing was left out by sampling */
	double estimate, per_second; /* of the events that they stand for; NAN if unknown */
};

struct loads_row {
	uint32_t type;
	struct block_sums sums;
	struct loads_figures figures;
	uint64_t page_bytes; /* of the pages that faults landed on */

	/* Of a row by node or by region. */
	int node; /* -1 if unknown, or if a region spans several */

	/* Of a row by region. It includes the rows after it that are deeper. */
	const struct memory_map *map;
	int range;	      /* IOMEM_NONE for the two rows of N/A */
	uint64_t own_samples; /* those that are in no deeper row */
	enum memory_mode mode;
	bool mixes_tiers;     /* the region spans nodes or overrides of several tiers */
	bool is_untranslated; /* the row of N/A for address 0, as opposed to unlisted addresses */
};

struct loads_rows {
	struct loads_row *items;
	size_t count;
	size_t capacity;
};

struct loads_table {
	const struct measurement *measurement;
	const struct sample_counts *counts;
	uint64_t duration_ns;	   /* 0 if unknown */
	struct loads_rows types;   /* by falling share, N/A last */
	struct loads_rows nodes;   /* by node, then type */
	struct loads_rows regions; /* in the order of the tree */
};

struct loads {
	const struct recording *recording;
	VEC(struct loads_table) tables; /* one for each measurement */
	uint64_t duration_ns;		/* of the span that the tables cover; 0 if unknown */
};

/* After the replay. The caller calls loads_free() even on failure. */
int loads_build(struct loads *loads, const struct model *model);
void loads_free(struct loads *loads);

/* @whole is all of @table's samples, in the same blocks of time as @part. */
struct loads_figures loads_figures(const struct loads_table *table, const struct block_sums *part,
				   const struct block_sums *whole);
