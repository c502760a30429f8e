/*
 * Samples and their weight for any number of rows, kept by block of time so that each row's share
 * gets an interval. The length of the recording is not known in advance: blocks double in length
 * as it goes on, so that there end up being between half of TIME_BLOCKS and all of them.
 */
#pragma once

#include "base/stats.h"
#include "base/vec.h"

#define TIME_BLOCKS 32

struct block_sums {
	uint64_t samples;
	double weights[TIME_BLOCKS]; /* block N is at N modulo TIME_BLOCKS */
};

/* Starts zeroed. Its user adds the rows, and frees them. */
struct block_table {
	VEC(struct block_sums) rows;
	unsigned int shift; /* a time's block is time >> shift */
	uint64_t first;	    /* the earliest block */
	uint64_t blocks;    /* from that to the latest; 0 before the first sample */
};

/* Makes the blocks cover @time. */
void block_table_widen(struct block_table *by_block, uint64_t time);

static inline void block_table_add(struct block_table *by_block, size_t row, uint64_t time,
				   double weight)
{
	if (unlikely((time >> by_block->shift) - by_block->first >= by_block->blocks))
		block_table_widen(by_block, time);
	by_block->rows.items[row].samples++;
	by_block->rows.items[row].weights[(time >> by_block->shift) % TIME_BLOCKS] += weight;
}

/* Both are rows of one struct block_table, or sums of its rows. */
void block_sums_merge(struct block_sums *into, const struct block_sums *from);
double block_sums_weight(const struct block_sums *sums);
struct block_share block_sums_share(const struct block_sums *part, const struct block_sums *whole);
