/*
 * The rankings behind a hot_curve, for the files that make it; others use hot_set.h.
 *
 * No granules are sorted. Those of nearly one score form a class, and a placement takes whole
 * classes and then a fraction of the next: ties are prorated, as address order is not neutral.
 */
#pragma once

#include "features/plan/hot_set/hot_set.h"

/* Sixteen for each doubling of the score. Class 0 is for a score of 0, and is never placed. */
#define HOT_CLASSES (16 * 100)

/* Of one class while it is being filled; then of that class and all above it. */
struct hot_class {
	double granules;
	double weight; /* in the samples that the ranking is scored on */
};

struct hot_ranking {
	struct hot_class classes[HOT_CLASSES + 1];
};

struct hot_rankings {
	double block_weights[HOT_BLOCKS];
	double weight;
	struct hot_ranking in_sample;
	/* For each block: scored on it, and ranked on... */
	struct hot_ranking others[HOT_BLOCKS];
	struct hot_ranking earlier[HOT_BLOCKS];
	struct hot_ranking own_half[HOT_BLOCKS]; /* ...the others of its half of the blocks */
	/* Ranked like own_half, but scored on the other half. */
	struct hot_ranking other_half[HOT_BLOCKS];
};

static inline size_t hot_class_of(double score)
{
	int64_t bits, class;

	/* The exponent of a double, and the first four bits of its fraction. */
	memcpy(&bits, &score, sizeof(bits));
	class = (bits >> 48) - (1023 << 4) + 1;
	class = MAX_OF(class, 0);
	return (size_t)MIN_OF(class, HOT_CLASSES - 1);
}

/* How many independent samples a set is surely worth. */
static inline double hot_set_worth(const struct hot_set *set)
{
	return (double)MIN_OF(set->draws, set->runs);
}

/* Where a placement of @granules ends: it has all classes above @class, and part of that. */
struct hot_cut {
	size_t class;
	double fraction;
	double weight; /* that it captures */
};

struct hot_cut hot_ranking_cut(const struct hot_ranking *ranking, uint64_t granules);

/* The least size at which the share of @curve is @share; 0 if there is none. */
uint64_t hot_curve_reach(const struct hot_curve *curve, double share);

bool hot_curve_finds_drift(const struct hot_curve *curve);
