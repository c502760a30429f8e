#include "model/block_sums.h"

static void double_block_length(struct block_table *by_block)
{
	uint64_t last = by_block->first + by_block->blocks - 1;

	vec_foreach(row, &by_block->rows) {
		struct block_sums merged = { row->samples };

		for (uint64_t i = 0, block = by_block->first; i < by_block->blocks; i++, block++)
			merged.weights[block / 2 % TIME_BLOCKS] +=
				row->weights[block % TIME_BLOCKS];
		*row = merged;
	}
	by_block->shift++;
	by_block->first /= 2;
	by_block->blocks = last / 2 - by_block->first + 1;
}

void block_table_widen(struct block_table *by_block, uint64_t time)
{
	if (!by_block->blocks) {
		by_block->first = time;
		by_block->blocks = 1;
	}
	for (;;) {
		uint64_t block = time >> by_block->shift;
		uint64_t first = MIN_OF(block, by_block->first);
		uint64_t last = MAX_OF(block, by_block->first + by_block->blocks - 1);

		if (last - first < TIME_BLOCKS) {
			by_block->first = first;
			by_block->blocks = last - first + 1;
			return;
		}
		double_block_length(by_block);
	}
}

void block_sums_merge(struct block_sums *into, const struct block_sums *from)
{
	into->samples += from->samples;
	for (size_t block = 0; block < TIME_BLOCKS; block++)
		into->weights[block] += from->weights[block];
}

double block_sums_weight(const struct block_sums *sums)
{
	return stats_sum(sums->weights, TIME_BLOCKS);
}

struct block_share block_sums_share(const struct block_sums *part, const struct block_sums *whole)
{
	struct block_share share = { 0 };

	for (size_t block = 0; block < TIME_BLOCKS; block++)
		block_share_add(&share, part->weights[block], whole->weights[block]);
	return share;
}
