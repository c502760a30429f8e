/*
 * Samples and their weight for any number of rows, kept by block of time so that each row's share
 * gets an interval. The length of the recording is not known in advance: blocks double in length
 * as it goes on, so that there end up being between half of TALLY_BLOCKS and all of them.
 */
#pragma once

#include "base/stats.h"
#include "base/vec.h"

#define TALLY_BLOCKS 32

struct tally {
	uint64_t samples;
	double weights[TALLY_BLOCKS]; /* block N is at N modulo TALLY_BLOCKS */
};

/* Starts zeroed. The caller adds rows with vec_push(), and frees them with vec_free(). */
struct tallies {
	VEC(struct tally) rows;
	unsigned int shift; /* a time's block is time >> shift */
	uint64_t first;	    /* the earliest block */
	uint64_t blocks;    /* from that to the latest; 0 before the first sample */
};

/* Makes the blocks cover @time. */
void tallies_widen(struct tallies *tallies, uint64_t time);

static inline void tallies_add(struct tallies *tallies, size_t row, uint64_t time, double weight)
{
	struct tally *tally = &tallies->rows.items[row];

	if (unlikely((time >> tallies->shift) - tallies->first >= tallies->blocks))
		tallies_widen(tallies, time);
	tally->samples++;
	tally->weights[(time >> tallies->shift) % TALLY_BLOCKS] += weight;
}

/* Both are of one struct tallies, or sums of its rows. */
void tally_merge(struct tally *into, const struct tally *from);
double tally_weight(const struct tally *tally);
struct block_share tally_share(const struct tally *part, const struct tally *whole);
