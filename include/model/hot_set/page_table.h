/*
 * The weight of each sampled page, in each of up to PAGE_BLOCKS consecutive blocks of samples. The
 * blocks let a ranking of the pages be scored on samples that it was not made from.
 *
 * Add samples in time order, and then call page_table_finish(). Until then its counts may lag.
 */
#pragma once

#include "base/dense_hash.h"
#include "model/page_identity.h"

#define PAGE_BLOCKS 16
#define SMALL_PAGE_SHIFT 12
#define PAGE_GROUP_SHIFT 34 /* above all objects of a page_id */
#define PAGE_GROUP_LAST ((UINT32_C(1) << 30) - 1)

struct page_sample {
	struct page_id id;
	uint32_t group; /* the pages of a group end up side by side */
	uint32_t tag;	/* the caller's own; a page keeps its last */
	uint64_t time;	/* samples of one time, unless it is 0, are one draw */
	uint64_t weight;
};

struct page_key {
	uint64_t object; /* that of its page_id, below its group */
	uint64_t number;
};

struct sampled_page {
	struct page_key key;
	uint32_t tag, samples;
};

struct page_block {
	uint64_t draws;
	uint64_t start, end; /* the times of its first and last sample */
};

struct page_tally {
	uint32_t tag, samples;
};

/* Starts zeroed. */
struct page_table {
	VEC(struct sampled_page) pages; /* in the order of their keys, once finished */
	struct page_block blocks[PAGE_BLOCKS];
	VEC(float) weights[PAGE_BLOCKS]; /* of each block, by the position of the page */
	size_t block_count;
	uint64_t samples, draws;
	uint64_t runs; /* of samples on one page: a burst tells no more than its first sample */
	double weight;

	/* Until it is finished, a page has the position in which it was first sampled. */
	struct dense_hash positions;
	VEC(struct page_tally) tallies;
	VEC(struct page_sample) pending;
	size_t last_position, run_length;
	uint64_t block_draws; /* at which a block is full */
};

/* Neighbouring pages of a finished table. */
struct page_slice {
	const struct page_table *table;
	const struct sampled_page *first, *end;
};

/* Both return 0 or -ENOMEM. */
int page_table_add(struct page_table *table, const struct page_sample *sample);
int page_table_finish(struct page_table *table);
/* Leaves it empty and usable. */
void page_table_free(struct page_table *table);

/* The pages of the groups from @first up to but not including @end. */
struct page_slice page_table_groups(const struct page_table *table, uint32_t first, uint32_t end);

/* How many pages of @page_bytes were sampled how often; @cached so often that they must be hits. */
struct page_counts {
	double samples;
	double once, twice, more, cached;
};

struct page_counts page_slice_count(struct page_slice pages, uint64_t page_bytes);

/* Of the block @first, and of every @step-th after it. */
static inline float page_weight(const struct page_table *table, const struct sampled_page *page,
				size_t first, size_t step)
{
	float weight = 0;

	for (size_t block = first; block < table->block_count; block += step)
		weight += table->weights[block].items[page - table->pages.items];
	return weight;
}

static inline int page_key_compare(const void *left, const void *right)
{
	const struct page_key *a = left, *b = right;

	return a->object != b->object ? COMPARE(a->object, b->object)
				      : COMPARE(a->number, b->number);
}
