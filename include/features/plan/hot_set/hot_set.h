/*
 * "x bytes of fast memory capture y% of the accesses", from sparse samples.
 *
 * Ranking pages and scoring them on the same samples rewards luck: with few samples, any workload
 * seems to have a small hot set. So the samples are cut into consecutive blocks, and each block is
 * scored on a ranking made from the others. If the hot set drifts, it is made from earlier ones.
 *
 * Add samples in time order, call hot_set_finish(), then ask with hot_set_answer().
 */
#pragma once

#include "base/hash.h"
#include "base/stats.h"
#include "base/vec.h"
#include "model/page_identity.h"

#define HOT_BLOCKS 16
#define HOT_TAGS (UINT32_C(1) << 22)
#define HOT_PAGE_SHIFT 12
#define HOT_REGION_SHIFT (HOT_PAGE_SHIFT + 32)
#define HOT_GRANULE_MAX (1024 * GIB)
/* Unless asked to, we go no coarser than the largest page that the kernel moves whole. */
#define HOT_CHOSEN_GRANULE_MAX (2 * MIB)
/* With fewer, the blocks are too small to tell anything. */
#define HOT_DRAWS_MIN 50

struct hot_sample {
	struct page_id id;
	uint64_t time; /* samples of one time, unless it is 0, are one draw */
	uint64_t weight;
	uint32_t tag; /* the caller's own, below HOT_TAGS; a page keeps its last */
};

/* 48 bytes, and 5 to 7 more in the index. */
struct hot_page {
	uint64_t key; /* the number of its region, then 32 bits of page number */
	/* What it got in the block of its last sample is summed exactly, and packed later. */
	uint64_t open_weight : 38;
	uint64_t open_block : 4;
	uint64_t tag : 22;
	uint16_t weights[HOT_BLOCKS]; /* see hot_weight_unpack() */
};

struct hot_block {
	uint64_t draws;
	uint64_t start, end; /* times of its first and last sample */
};

struct hot_pending {
	uint64_t key, hash, weight;
	uint32_t tag;
	size_t slot; /* where the search for it resumes */
};

/* Starts zeroed. */
struct hot_set {
	VEC(struct hot_page) pages; /* in the order of their keys, once finished */
	struct hot_block blocks[HOT_BLOCKS];
	size_t block_count;
	uint64_t samples, draws;
	uint64_t runs; /* of samples on one page: a burst tells no more than its first sample */

	uint64_t last_key, run_length;
	uint64_t block_draws; /* at which a block is full */
	struct hash regions;
	uint64_t last_object, last_high_bits, last_region;
	/* Open addressing. A slot has a page's position plus 1, and above that bits of its hash. */
	uint32_t *index;
	size_t index_slots;
	uint32_t position_mask;
	struct hot_pending pending[64]; /* looked up together, so that their cache misses overlap */
	size_t pending_count;
};

/* These two return 0 or -ENOMEM. */
int hot_set_add(struct hot_set *set, const struct hot_sample *sample);
int hot_set_finish(struct hot_set *set);
/* Leaves it empty and usable. */
void hot_set_free(struct hot_set *set);

/* Within its region, which is its object's offset >> HOT_REGION_SHIFT. */
static inline uint64_t hot_page_offset(const struct hot_page *page)
{
	return (uint64_t)(uint32_t)page->key << HOT_PAGE_SHIFT;
}

/* Six bits of exponent and ten of fraction: exact up to 2,048, then within 0.05%. */
static inline uint64_t hot_weight_unpack(uint16_t packed)
{
	unsigned int exponent = packed >> 10, shift = exponent - (exponent > 0);

	return (uint64_t)(packed - (shift << 10)) << shift;
}

/* The same, in a form that compilers vectorize: the bits are those of a float, but for the bias. */
static inline double hot_weight_real(uint16_t packed)
{
	uint32_t bits = ((uint32_t)packed << 13) + ((127 + 9) << 23), is_small = packed < 1024;
	float real;

	bits += is_small << 23;
	memcpy(&real, &bits, sizeof(real));
	return real - (float)(int32_t)(is_small << 10);
}

/* The curve of a finished set, for placement in units of one granule. */
struct hot_curve {
	const struct hot_set *set;
	uint64_t granule;
	uint64_t sampled_bytes; /* of the granules with any sample */
	double coverage;	/* the share that falls on granules which other blocks saw too */
	bool drifting;
	struct hot_rankings *rankings;
};

struct hot_point {
	uint64_t bytes;
	double share; /* held out */
	struct interval interval;
	double in_sample; /* the optimistic edge */
};

/* @granule is a power of two, of a page or more. The caller frees @curve even on failure. */
int hot_curve_make(struct hot_curve *curve, const struct hot_set *set, uint64_t granule);
void hot_curve_free(struct hot_curve *curve);

/* Past the sampled bytes it stays level: what was never sampled cannot be ranked. */
struct hot_point hot_curve_at(const struct hot_curve *curve, uint64_t bytes);

struct hot_size {
	uint64_t bytes;	     /* 0 if the curve never gets there */
	uint64_t low, high;  /* where the edges of the interval get there; @high may be 0 too */
	uint64_t optimistic; /* where the in-sample curve does */
};

struct hot_size hot_curve_size(const struct hot_curve *curve, double share);

/* One of @bytes and @share is set. */
struct hot_question {
	uint64_t bytes;
	double share;
	uint64_t granule;   /* 0 for the one that gives the best held-out answer */
	uint64_t page_size; /* the finest to try; 0 for 4 KiB */
};

enum hot_verdict {
	HOT_ANSWERED,
	HOT_TOO_FEW_SAMPLES, /* to tell the share within two points */
	HOT_BEYOND_SAMPLES,  /* the answer lies in memory that the samples did not reach */
};

struct hot_answer {
	enum hot_verdict verdict;
	struct hot_curve curve; /* unless there are fewer than HOT_DRAWS_MIN */
	struct hot_point point; /* if answered */
};

/* Returns 0 or -ENOMEM. Either way the caller frees @answer->curve. */
int hot_set_answer(const struct hot_set *set, const struct hot_question *question,
		   struct hot_answer *answer);

/* The independent samples that suffice for any share, to the nearest hundred. */
uint64_t hot_set_draws_needed(const struct hot_set *set);

/* How well a placement of some size keeps. */
struct hot_drift {
	double fresh;	 /* its share in the half of the samples that it was made from, held out */
	double stale;	 /* and in the other half */
	uint64_t age_ns; /* between the middles of the halves */
	double held_out[HOT_BLOCKS]; /* each block's share, ranked on all the others */
	double forward[HOT_BLOCKS];  /* ranked on the earlier ones; NAN for the first */
};

struct hot_drift hot_curve_drift(const struct hot_curve *curve, uint64_t bytes);

/* What a placement does with the pages of one tag. */
struct hot_part {
	double sampled_bytes, hot_bytes;
	double share, hot_share; /* of all the weight; the second is held out */
};

/* Adds to @parts, which has an entry for every tag that was used. */
void hot_curve_place(const struct hot_curve *curve, uint64_t bytes, struct hot_part *parts);
