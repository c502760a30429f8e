#include "features/loads/block_sums.h"

#define ROWS_AT_ONCE 64

int tallies_add_row(struct tallies *tallies)
{
	for (size_t block = 0; block < TALLY_BLOCKS; block++)
		if (vec_extend(&tallies->weights[block], tallies->samples.count + 1))
			return -ENOMEM;
	return vec_append(&tallies->samples, 0);
}

struct tally tallies_row(const struct tallies *tallies, size_t row)
{
	struct tally tally = { tallies->samples.items[row] };

	for (size_t block = 0; block < TALLY_BLOCKS; block++)
		tally.weights[block] = tallies->weights[block].items[row];
	return tally;
}

void tallies_free(struct tallies *tallies)
{
	vec_free(&tallies->samples);
	for (size_t block = 0; block < TALLY_BLOCKS; block++)
		vec_free(&tallies->weights[block]);
}

static void merge_block_pairs(struct tallies *tallies, size_t first_row, size_t rows)
{
	double merged[TALLY_BLOCKS][ROWS_AT_ONCE] = { 0 };

	for (uint64_t i = 0, block = tallies->first; i < tallies->blocks; i++, block++)
		for (size_t row = 0; row < rows; row++)
			merged[block / 2 % TALLY_BLOCKS][row] +=
				tallies->weights[block % TALLY_BLOCKS].items[first_row + row];
	for (size_t block = 0; block < TALLY_BLOCKS; block++)
		memcpy(&tallies->weights[block].items[first_row], merged[block],
		       rows * sizeof(double));
}

static void double_block_length(struct tallies *tallies)
{
	uint64_t last = tallies->first + tallies->blocks - 1;

	for (size_t row = 0; row < tallies->samples.count; row += ROWS_AT_ONCE)
		merge_block_pairs(tallies, row, MIN_OF(tallies->samples.count - row, ROWS_AT_ONCE));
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

void tally_merge_row(struct tally *into, const struct tallies *tallies, size_t row)
{
	struct tally from = tallies_row(tallies, row);

	tally_merge(into, &from);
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
