/*
 * Whether the hot set moves. Both tests compare like with like, so that thin sampling, which lowers
 * every held-out share, does not pass for drift.
 */
#include <math.h>

#include "features/plan/hot_set/hot_ranking.h"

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

static double share_of(const struct hot_curve *curve, const struct hot_ranking *ranking,
		       uint64_t bytes)
{
	return hot_ranking_cut(ranking, bytes / curve->granule).weight / ranking->classes[0].weight;
}

/* One ranking, scored near to and far from where it was made: a steady workload scores alike. */
static struct halves compare_halves(const struct hot_curve *curve, uint64_t bytes)
{
	const struct hot_rankings *rankings = curve->rankings;
	struct block_share loss = { 0 };
	struct halves halves = { 0 };

	for (size_t i = 0; i < curve->set->block_count; i++) {
		double weight = rankings->block_weights[i] / rankings->weight;
		double fresh = weight * share_of(curve, &rankings->own_half[i], bytes);
		double stale = weight * share_of(curve, &rankings->other_half[i], bytes);

		halves.fresh += fresh;
		halves.stale += stale;
		block_share_add(&loss, fresh - stale, weight);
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
static bool has_dip(const struct hot_curve *curve, uint64_t bytes)
{
	const struct hot_set *set = curve->set;
	double shares[HOT_BLOCKS], scratch[HOT_BLOCKS], usual, spread;

	for (size_t i = 0; i < set->block_count; i++)
		scratch[i] = shares[i] = share_of(curve, &curve->rankings->others[i], bytes);
	usual = median(scratch, set->block_count);
	for (size_t i = 0; i < set->block_count; i++)
		scratch[i] = fabs(shares[i] - usual);
	spread = DEVIATION_PER_MAD * median(scratch, set->block_count);
	for (size_t i = 1; i < set->block_count; i++) {
		double part = (double)set->blocks[i].draws / (double)set->draws;
		double noise = fmax(spread / sqrt(fmin(part * (double)set->block_count, 1)),
				    0.5 / sqrt(part * hot_set_worth(set)));

		if (usual - shares[i] > fmax(DIP_MIN, DIP_DEVIATIONS * noise))
			return true;
	}
	return false;
}

bool hot_curve_finds_drift(const struct hot_curve *curve)
{
	static const double parts_of_coverage[] = { 0.3, 0.5, 0.7, 0.9 };
	double draws = hot_set_worth(curve->set);

	if (curve->set->block_count < HOT_BLOCKS / 2)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(parts_of_coverage); i++) {
		uint64_t bytes = hot_curve_reach(curve, parts_of_coverage[i] * curve->coverage);
		struct halves halves = compare_halves(curve, bytes);
		double noise = fmax(halves.error, 1 / sqrt(draws));

		if (halves.fresh - halves.stale > fmax(STALE_LOSS_MIN, STALE_LOSS_ERRORS * noise) ||
		    has_dip(curve, bytes))
			return true;
	}
	return false;
}

struct hot_drift hot_curve_drift(const struct hot_curve *curve, uint64_t bytes)
{
	const struct hot_set *set = curve->set;
	struct halves halves = compare_halves(curve, bytes);
	struct hot_drift drift = { halves.fresh, halves.stale };

	for (size_t i = 0; i < set->block_count; i++) {
		drift.held_out[i] = share_of(curve, &curve->rankings->others[i], bytes);
		drift.forward[i] = i ? share_of(curve, &curve->rankings->earlier[i], bytes) : NAN;
		if (set->blocks[i].end > set->blocks[0].start)
			drift.age_ns = (set->blocks[i].end - set->blocks[0].start) / 2;
	}
	return drift;
}
