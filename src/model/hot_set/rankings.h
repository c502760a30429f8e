/*
 * The rankings of one size of granule, for the files that make a hot_set.
 *
 * No granules are sorted. Those of nearly one score form a class, and a placement takes whole
 * classes and then a fraction of the next: ties are prorated, as address order is not neutral.
 */
#pragma once

#include "model/hot_set/page_table.h"

/* Four for each doubling of the score. Class 0 is for a score of 0, and is never placed. */
#define RANK_CLASSES 128

/* Of one class while it is being filled; then of that class and all above it. */
struct rank_class {
	double granules;
	double weight; /* in the samples that the ranking is scored on */
};

struct ranking {
	struct rank_class classes[RANK_CLASSES + 1];
};

struct rankings {
	uint64_t granule, sampled_bytes;
	size_t blocks;
	double scale; /* turns a weight into a score */
	double block_weights[PAGE_BLOCKS], weight;
	struct ranking in_sample;
	/* One for each block, scored on it and ranked on... */
	struct ranking others[PAGE_BLOCKS];
	struct ranking earlier[PAGE_BLOCKS];
	struct ranking own_half[PAGE_BLOCKS]; /* ...the others of its half of the blocks */
	/* Ranked like own_half, but scored on the other half. */
	struct ranking other_half[PAGE_BLOCKS];
};

/* The caller frees the result, which is NULL when out of memory. */
struct rankings *rankings_make(struct page_slice pages, uint64_t granule);

/* The weight that a placement of @bytes serves. */
double ranking_serves(const struct rankings *rankings, const struct ranking *ranking, double bytes);

/* See hot_set_place(). */
void rankings_place(const struct rankings *rankings, struct page_slice pages, double bytes,
		    double *bytes_by_tag);

/* @draws is how many independent samples the rankings are worth. */
bool rankings_show_drift(const struct rankings *rankings, double draws);
