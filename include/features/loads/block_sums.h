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

/* Starts zeroed. It is kept by column: one block fills at a time, and that much fits the cache. */
struct tallies {
	VEC(uint64_t) samples;
	VEC(double) weights[TALLY_BLOCKS];
	unsigned int shift; /* a time's block is time >> shift */
	uint64_t first;	    /* the earliest block */
	uint64_t blocks;    /* from that to the latest; 0 before the first sample */
};

int tallies_add_row(struct tallies *tallies);
struct tally tallies_row(const struct tallies *tallies, size_t row);
void tallies_free(struct tallies *tallies);

/* Makes the blocks cover @time. */
void tallies_widen(struct tallies *tallies, uint64_t time);

static inline void tallies_add(struct tallies *tallies, size_t row, uint64_t time, double weight)
{
	if (unlikely((time >> tallies->shift) - tallies->first >= tallies->blocks))
		tallies_widen(tallies, time);
	tallies->samples.items[row]++;
	tallies->weights[(time >> tallies->shift) % TALLY_BLOCKS].items[row] += weight;
}

/* Both are of one struct tallies, or sums of its rows. */
void tally_merge(struct tally *into, const struct tally *from);
void tally_merge_row(struct tally *into, const struct tallies *tallies, size_t row);
double tally_weight(const struct tally *tally);
struct block_share tally_share(const struct tally *part, const struct tally *whole);
