/* Counts the sampled waits of each page, sets aside those that a cache served, and pools the rest.
 */
#pragma once

#include "features/plan/sizing/touch_history.h"

/* Consecutive blocks of time. Each is scored on a ranking made from the others. */
#define WAIT_FOLDS 8

struct wait_sample {
	uint32_t pid;
	uint64_t address; /* 0 if unknown */
	uint64_t time;
	double weight;
	bool is_on_slow; /* the slow tier, as it was recorded */
};

/* Sums of weights. */
struct wait_sum {
	double all, on_slow;
};

struct wait_pages {
	struct hash pages;
	uint64_t start, fold_ns;
	double samples;		 /* that have a page */
	struct wait_sum unknown; /* those that have none */

	/* Set by wait_pages_pool(). */
	struct wait_sum by_pool[POOLS_MAX];
	struct wait_sum unpooled; /* in no reading, and so counted with the small pages */
	double cached;
	uint64_t cached_bytes;
};

void wait_pages_init(struct wait_pages *waits);
void wait_pages_free(struct wait_pages *waits);

/* In time order. Returns 0 or -ENOMEM. */
int wait_pages_add(struct wait_pages *waits, const struct wait_sample *sample);

/*
 * Fills in what @history's pools hold of the samples, but for their wait. @cache_bytes is the cache
 * that the workload can count on if the samples may include hits, and else 0. Returns 0 or -ENOMEM.
 */
int wait_pages_pool(struct wait_pages *waits, struct touch_history *history, uint64_t cache_bytes);
