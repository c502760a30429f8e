/*
 * Whether the hot set moves. Both tests compare like with like, so that thin sampling, which lowers
 * every held-out share, does not pass for drift.
 */
#include <math.h>

#include "model/hot_set/hot_set.h"
#include "model/hot_set/rankings.h"

/* Losses of share that are worth telling, and how far beyond noise they must be. */
#define STALE_LOSS_MIN 0.05
#define STALE_LOSS_ERRORS 3
#define DIP_MIN 0.2
#define DIP_DEVIATIONS 6
/* Of a normal distribution, over its median absolute deviation. */
#define DEVIATION_PER_MAD 1.4826

struct halves {
	double fresh, stale;
	double error; /* the standard error of their difference */
};

static double block_share(const struct rankings *rankings, const struct ranking *by_block,
			  size_t block, double bytes)
{
	return ranking_serves(rankings, &by_block[block], bytes) / rankings->block_weights[block];
}

/* One ranking, scored near to and far from where it was made: a steady workload scores alike. */
static struct halves compare_halves(const struct rankings *rankings, double bytes)
{
	double half_weights[2] = { 0 };
	struct block_share loss = { 0 };
	struct halves halves = { 0 };

	for (size_t block = 0; block < rankings->blocks; block++)
		half_weights[block >= rankings->blocks / 2] += rankings->block_weights[block];
	for (size_t block = 0; block < rankings->blocks; block++) {
		double part = rankings->block_weights[block] / rankings->weight;
		double fresh = ranking_serves(rankings, &rankings->own_half[block], bytes) /
			       rankings->weight;
		double stale = part *
			       ranking_serves(rankings, &rankings->other_half[block], bytes) /
			       half_weights[block < rankings->blocks / 2];

		halves.fresh += fresh;
		halves.stale += stale;
		block_share_add(&loss, fresh - stale, part);
	}
	halves.error = sqrt(block_share_variance(&loss));
	return halves;
}

static int compare_doubles(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return values[count / 2];
}

/*
 * A phase much shorter than half the recording shows as blocks that score far below the rest. The
 * first block is let off, since programs start up.
 */
static bool has_dip(const struct rankings *rankings, double bytes, double draws)
{
	double shares[PAGE_BLOCKS], scratch[PAGE_BLOCKS], usual, spread;
	size_t blocks = rankings->blocks;

	for (size_t block = 0; block < blocks; block++)
		scratch[block] = shares[block] =
			fmax(block_share(rankings, rankings->others, block, bytes), 0);
	usual = median(scratch, blocks);
	for (size_t block = 0; block < blocks; block++)
		scratch[block] = fabs(shares[block] - usual);
	spread = DEVIATION_PER_MAD * median(scratch, blocks);
	for (size_t block = 1; block < blocks; block++) {
		double part = rankings->block_weights[block] / rankings->weight;
		double noise = fmax(spread / sqrt(fmin(part * (double)blocks, 1)),
				    0.5 / sqrt(part * draws));

		if (usual - shares[block] > fmax(DIP_MIN, DIP_DEVIATIONS * noise))
			return true;
	}
	return false;
}

/* It looks at the sizes that serve about a third, a half and so on of the samples. */
bool rankings_show_drift(const struct rankings *rankings, double draws)
{
	const struct rank_class *classes = rankings->in_sample.classes;
	double share = 0.3;

	for (size_t at = RANK_CLASSES - 1; rankings->blocks >= PAGE_BLOCKS / 2 && at; at--) {
		const struct rank_class *above = &classes[at + 1];

		for (; share < 1 && classes[at].weight > share * rankings->weight; share += 0.2) {
			double fraction = (share * rankings->weight - above->weight) /
					  (classes[at].weight - above->weight);
			double bytes = (double)rankings->granule *
				       (above->granules +
					fraction * (classes[at].granules - above->granules));
			struct halves halves = compare_halves(rankings, bytes);
			double noise = fmax(halves.error, 1 / sqrt(draws));

			if (halves.fresh - halves.stale >
				    fmax(STALE_LOSS_MIN, STALE_LOSS_ERRORS * noise) ||
			    has_dip(rankings, bytes, draws))
				return true;
		}
	}
	return false;
}

struct hot_drift hot_set_drift(const struct hot_set *set, struct hot_point point)
{
	const struct rankings *rankings = set->rankings[point.ranking];
	const struct page_block *blocks = set->pages.table->blocks;
	double bytes = (double)point.bytes;
	struct halves halves = compare_halves(rankings, bytes);
	struct hot_drift drift = { halves.fresh, halves.stale };

	for (size_t block = 0; block < rankings->blocks; block++) {
		drift.held_out[block] = block_share(rankings, rankings->others, block, bytes);
		drift.forward[block] =
			block ? block_share(rankings, rankings->earlier, block, bytes) : NAN;
		if (blocks[block].end > blocks[0].start)
			drift.age_ns = (blocks[block].end - blocks[0].start) / 2;
	}
	drift.bytes_per_second =
		fmax(1 - drift.stale / drift.fresh, 0) * bytes * NS_PER_SEC / (double)drift.age_ns;
	return drift;
}
