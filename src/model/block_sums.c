#include "model/block_sums.h"

#define ROWS_AT_ONCE 64

int block_table_add_row(struct block_table *by_block)
{
	for (size_t block = 0; block < TIME_BLOCKS; block++)
		if (vec_extend(&by_block->weights[block], by_block->samples.count + 1))
			return -ENOMEM;
	return vec_append(&by_block->samples, 0);
}

struct block_sums block_table_row(const struct block_table *by_block, size_t row)
{
	struct block_sums sums = { by_block->samples.items[row] };

	for (size_t block = 0; block < TIME_BLOCKS; block++)
		sums.weights[block] = by_block->weights[block].items[row];
	return sums;
}

void block_table_free(struct block_table *by_block)
{
	vec_free(&by_block->samples);
	for (size_t block = 0; block < TIME_BLOCKS; block++)
		vec_free(&by_block->weights[block]);
}

static void merge_block_pairs(struct block_table *by_block, size_t first_row, size_t rows)
{
	double merged[TIME_BLOCKS][ROWS_AT_ONCE] = { 0 };

	for (uint64_t i = 0, block = by_block->first; i < by_block->blocks; i++, block++)
		for (size_t row = 0; row < rows; row++)
			merged[block / 2 % TIME_BLOCKS][row] +=
				by_block->weights[block % TIME_BLOCKS].items[first_row + row];
	for (size_t block = 0; block < TIME_BLOCKS; block++)
		memcpy(&by_block->weights[block].items[first_row], merged[block],
		       rows * sizeof(double));
}

static void double_block_length(struct block_table *by_block)
{
	uint64_t last = by_block->first + by_block->blocks - 1;

	for (size_t row = 0; row < by_block->samples.count; row += ROWS_AT_ONCE)
		merge_block_pairs(by_block, row,
				  MIN_OF(by_block->samples.count - row, ROWS_AT_ONCE));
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

void block_sums_merge_row(struct block_sums *into, const struct block_table *by_block, size_t row)
{
	struct block_sums from = block_table_row(by_block, row);

	block_sums_merge(into, &from);
}

double block_sums_weight(const struct block_sums *sums)
{
	double weight = 0;

	for (size_t block = 0; block < TIME_BLOCKS; block++)
		weight += sums->weights[block];
	return weight;
}

struct block_share block_sums_share(const struct block_sums *part, const struct block_sums *whole)
{
	struct block_share share = { 0 };

	for (size_t block = 0; block < TIME_BLOCKS; block++)
		block_share_add(&share, part->weights[block], whole->weights[block]);
	return share;
}
