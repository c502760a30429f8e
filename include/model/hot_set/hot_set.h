/*
 * "A fixed placement of x bytes serves y% of the samples."
 *
 * Ranking pages and scoring them on the same samples rewards luck: with few samples, any workload
 * seems to have a small hot set. So each block of samples is scored on a ranking made from the
 * others ("held out"). If the hot set drifts, the ranking is made from the earlier blocks only.
 *
 * Pages are ranked in granules of several sizes, since a coarse granule pools the samples of
 * neighbours. Every share is that of the best granule.
 */
#pragma once

#include "base/error.h"
#include "base/stats.h"
#include "model/hot_set/page_table.h"

/* Sums of the same weights in another order may differ in their last bits. */
#define SHARE_SLACK 1e-6
#define HOT_GRANULE_MAX (1024 * GIB)
#define HOT_GRANULES 4 /* from a small page to a huge one, in steps of 8 */

struct hot_set {
	struct page_slice pages;
	struct rankings *rankings[HOT_GRANULES]; /* the finest granule first */
	size_t granules;
	/* The bytes of the granules that have samples: at the finest size, and at the coarsest. */
	uint64_t sampled_bytes, reach_bytes;
	bool drifting;
};

struct hot_point {
	uint64_t bytes, granule;
	double share; /* held out */
	struct interval interval;
	double in_sample;	/* the optimistic edge */
	uint64_t sampled_bytes; /* of the granules with any sample */
	double coverage;	/* the share that all of those serve, held out */
	size_t ranking;		/* the index of its granule in the set */
};

/*
 * Both granules are powers of two, of a page or more; a @coarsest of 0 stands for a huge page. The
 * caller frees @set even on failure, which is -ENOMEM.
 */
int hot_set_make(struct hot_set *set, struct page_slice pages, uint64_t finest, uint64_t coarsest);
void hot_set_free(struct hot_set *set);

/* Past the sampled bytes it stays level: what was never sampled cannot be ranked. */
struct hot_point hot_set_at(const struct hot_set *set, uint64_t bytes);
/* The held-out share of the blocks from @first up to @end alone; NAN if they have no sample. */
double hot_set_block_share(const struct hot_set *set, size_t first, size_t end, double bytes);

/* The least size in whole granules that serves @share, held out or in sample; 0 if none does. */
uint64_t hot_set_size(const struct hot_set *set, double share, bool in_sample);

/*
 * Whether the samples alone tell, within two points, what @bytes serve; or with @bytes of 0, what
 * serves @share. If not, @why has the cause and the remedy.
 */
bool hot_set_can_tell(const struct hot_set *set, uint64_t bytes, double share, struct error *why);

/* Adds the bytes that the placement at @point gives to the pages of each tag. */
void hot_set_place(const struct hot_set *set, struct hot_point point, double *bytes_by_tag);

/* How well a placement keeps. */
struct hot_drift {
	double fresh;	 /* its share in the half of the samples that it was made from, held out */
	double stale;	 /* and in the other half */
	uint64_t age_ns; /* between the middles of the halves */
	double bytes_per_second;      /* that would replace the part that went stale */
	double held_out[PAGE_BLOCKS]; /* each block's share, ranked on all the others */
	double forward[PAGE_BLOCKS];  /* ranked on the earlier ones; NAN for the first */
};

struct hot_drift hot_set_drift(const struct hot_set *set, struct hot_point point);
