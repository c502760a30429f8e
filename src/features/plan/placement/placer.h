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
	double weights[2]; /* of its samples in the even and the odd blocks */
	double scores[2];
	double pages;	 /* that have samples */
	double resident; /* bytes */
	size_t area;	 /* the first that has it */
	uint8_t socket;
	double in_dram; /* 0 or 1; with no score, the part that its area's rest gets */
};

/* A mapping of the snapshot; or, after those, sampled memory that the snapshot lacks. */
struct area {
	const struct residency_mapping *resident;
	uint64_t object, offset; /* of its first byte */
	size_t service;
	size_t first_cell, end_cell;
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

	/* Weights of samples: all, those on cells in DRAM, and those that DRAM serves held out. */
	double weight, placed_weight, served_weight;
};

struct placement_goal {
	const struct page_table *pages, *stores; /* the second may be NULL */
	const double *bytes;			 /* of DRAM, for each service */
	size_t services;
	uint64_t granule;
	bool granule_is_given;
	bool knows_cold; /* then @bytes include pinned memory */
	bool has_slow_tier;
	size_t moves_max;
};

struct placer {
	const struct collector *collector;
	const struct placement_goal *goal;
	const struct residency *snapshot; /* may be NULL */
	struct placement *placement;
	VEC(struct area) areas;
	VEC(struct cell) cells; /* by key */
	struct hash rows;
};

/* Fills the zeroed @placement. The caller frees it even on failure, which is -ENOMEM. */
int placement_make(struct placement *placement, const struct collector *collector,
		   const struct placement_goal *goal);

/* Its steps, in order. */
int placer_list_areas(struct placer *placer);
int placer_count_cells(struct placer *placer);
int placer_fill_dram(struct placer *placer);
int placer_list_rows(struct placer *placer);
int placer_list_moves(struct placer *placer);

/* After placer_count_cells(). */
const struct cell *placer_cell_of(const struct placer *placer, const struct sampled_page *page);
/* The addresses at which mapping number @index has @cell. */
struct placement_range placer_cell_range(const struct placer *placer, size_t index,
					 const struct cell *cell);

/* The part of a cell's samples that is expected again; the rest was luck. */
static inline double area_repeat_share(const struct area *area)
{
	return area->placed_weight > area->served_weight ? area->served_weight / area->placed_weight
							 : 1;
}
