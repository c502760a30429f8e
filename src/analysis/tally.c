#include "analysis/tally.h"

static void double_block_length(struct tallies *tallies)
{
	uint64_t last = tallies->first + tallies->blocks - 1;

	vec_foreach(tally, &tallies->rows) {
		double merged[TALLY_BLOCKS] = { 0 };

		for (uint64_t i = 0, block = tallies->first; i < tallies->blocks; i++, block++)
			merged[block / 2 % TALLY_BLOCKS] += tally->weights[block % TALLY_BLOCKS];
		memcpy(tally->weights, merged, sizeof(merged));
	}
	tallies->shift++;
	tallies->first /= 2;
	tallies->blocks = last / 2 - tallies->first + 1;
}

void tallies_widen(struct tallies *tallies, uint64_t time)
{
	if (!tallies->blocks) {
		tallies->first = time;
		tallies->blocks = 1;
	}
	for (;;) {
		uint64_t block = time >> tallies->shift;
		uint64_t first = MIN_OF(block, tallies->first);
		uint64_t last = MAX_OF(block, tallies->first + tallies->blocks - 1);

		if (last - first < TALLY_BLOCKS) {
			tallies->first = first;
			tallies->blocks = last - first + 1;
			return;
		}
		double_block_length(tallies);
	}
}

void tally_merge(struct tally *into, const struct tally *from)
{
	into->samples += from->samples;
	for (size_t block = 0; block < TALLY_BLOCKS; block++)
		into->weights[block] += from->weights[block];
}

double tally_weight(const struct tally *tally)
{
	double weight = 0;

	for (size_t block = 0; block < TALLY_BLOCKS; block++)
		weight += tally->weights[block];
	return weight;
}

struct block_share tally_share(const struct tally *part, const struct tally *whole)
{
	struct block_share share = { 0 };

	for (size_t block = 0; block < TALLY_BLOCKS; block++)
		block_share_add(&share, part->weights[block], whole->weights[block]);
	return share;
}
