/*
 * A level over time, such as live bytes, and whether it keeps rising. The length of the recording
 * is not known in advance: slots of time double in length, so that half to all of them are in use.
 */
#pragma once

#include "base/macros.h"

#define GROWTH_SLOTS 64

/* Shared by any number of series. Starts zeroed, but for @start. */
struct growth_clock {
	uint64_t start;
	unsigned int shift; /* a slot lasts 1 << shift nanoseconds */
	unsigned int slot;  /* the present one */
};

struct growth_slot {
	uint64_t low, high, last;
};

/* Starts zeroed. */
struct growth_series {
	unsigned int slot; /* the last that is filled in */
	struct growth_slot slots[GROWTH_SLOTS];
};

/* Joins its slots in pairs, for when the clock's slots double in length. */
void growth_fold(struct growth_series *series);

/* Carries the level forward to @slot. */
void growth_catch_up(struct growth_series *series, unsigned int slot);

static inline uint64_t growth_level(const struct growth_series *series)
{
	return series->slots[series->slot].last;
}

/* The slot that is being filled in. */
static inline struct growth_slot *growth_present(struct growth_series *series,
						 const struct growth_clock *clock)
{
	if (unlikely(series->slot != clock->slot))
		growth_catch_up(series, clock->slot);
	return &series->slots[clock->slot];
}

/* Returns whether that is the slot's highest level so far. */
static inline bool growth_raise(struct growth_slot *slot, uint64_t amount)
{
	slot->last += amount;
	if (likely(slot->last <= slot->high))
		return false;
	slot->high = slot->last;
	return true;
}

static inline void growth_lower(struct growth_slot *slot, uint64_t amount)
{
	slot->last -= amount;
	if (unlikely(slot->last < slot->low))
		slot->low = slot->last;
}

/* In the order of their ranking. */
enum trend {
	TREND_GROWING,	 /* it rose all through the second half, and is not levelling off */
	TREND_UNCLEAR,	 /* the same, but the level is not to be trusted: for the caller to set */
	TREND_TOO_BRIEF, /* the same, but over too short a time to tell: for the caller to set */
	TREND_STEP,	 /* it rose in the second half, but not steadily */
	TREND_WARM_UP,	 /* it rose early, and has stayed there or is levelling off */
	TREND_STEADY,
};

struct growth {
	enum trend trend;
	uint64_t halfway;  /* the level then */
	uint64_t rise;	   /* of its floor in the second half */
	double per_second; /* of that rise */
};

/* @series has caught up with @clock. A rise of less than @least is none. */
struct growth growth_judge(const struct growth_series *series, const struct growth_clock *clock,
			   uint64_t least);
const char *trend_name(enum trend trend);
