/*
 * The steps of a placement. Sampled memory is ranked in cells of one granule, by its samples and
 * those of its neighbours. The rest of each mapping comes after that, by how much of it was
 * touched.
 */
#pragma once

#include "features/plan/evidence/collector.h"
#include "features/plan/placement/placement.h"

struct cell {
	struct page_key key;
	float weights[2]; /* of its samples in the even and the odd blocks */
	float scores[2];
	double resident;   /* bytes */
	struct area *area; /* the first that has it */
	float pages;	   /* that have samples */
	float in_dram;	   /* 0 or 1; with no score, the part that its area's rest gets */
	uint8_t socket;
};

/* A mapping of the snapshot; or, after those, sampled memory that the snapshot lacks. */
struct area {
	struct placement_mapping *mapping; /* NULL for the second kind, like the next */
	const struct residency_mapping *resident;
	uint64_t object, offset; /* of its first byte */
	size_t service;
	struct cell *first_cell, *end_cell;
	bool is_pinned;
	bool is_busy; /* it was in use at the first reading of a round */
	double touched_share;
	double density;		/* the resident share of its cells */
	double rest;		/* its resident bytes outside cells */
	double rest_in_dram;	/* the share of those that DRAM gets */
	double gaps;		/* its addresses outside cells */
	double sampled_in_dram; /* the bytes of its cells that have samples, and are in DRAM */
	const char *row_mapping;
	uint64_t row_start; /* these two name its rows */

	/* Weights of samples: those on cells in DRAM, and those that DRAM serves held out. */
	double placed_weight, served_weight;
};

/* One service's DRAM, in bytes. */
struct budget {
	double bytes, left, for_last_rank;
	float last_rank; /* of the cells that it reaches, which get it in the order of their keys */
};

/* The caller sets all but the last group. */
struct placer {
	struct placement *placement; /* zeroed, but for its granule */
	const struct collector *collector;
	const struct page_table *pages, *stores; /* the second may be NULL */
	VEC(struct budget) budgets;		 /* one for each service */
	bool granule_is_given;
	bool knows_cold; /* then the budgets include pinned memory */
	bool has_slow_tier;
	size_t moves_max;

	const struct residency *snapshot; /* may be empty */
	VEC(struct area) areas;		  /* they do not move once there are cells */
	VEC(struct cell) cells;		  /* by key */
	size_t last_cell;		  /* that placer_cell_of() found */
	VEC(struct candidate) candidates; /* for DRAM, in the last ranking */
	struct hash rows;
};

/* Frees all but the placement. The caller frees that even on failure, which is -ENOMEM. */
int placement_make(struct placer *placer);

/* Its steps, in order. DRAM is filled after the second. */
int placer_list_areas(struct placer *placer);
int placer_count_cells(struct placer *placer);
int placer_list_rows(struct placer *placer);
int placer_list_moves(struct placer *placer);

/* After placer_count_cells(). */
const struct cell *placer_cell_of(struct placer *placer, const struct sampled_page *page);
/* The addresses at which the mapping of @area has @cell. */
struct placement_range placer_cell_range(const struct placer *placer, const struct area *area,
					 const struct cell *cell);

static inline double range_bytes(struct placement_range range)
{
	return (double)(range.end - range.start);
}

/* The part of a cell's samples that is expected again; the rest was luck. */
static inline double area_repeat_share(const struct area *area)
{
	return area->placed_weight > area->served_weight ? area->served_weight / area->placed_weight
							 : 1;
}
