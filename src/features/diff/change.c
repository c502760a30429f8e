/*
 * Noise is taken in two ways, and a change must exceed both: as if the samples were independent,
 * which holds however few there are; and from how blocks of time differ, which shows bursts.
 */
#include "features/diff/change.h"

#include <math.h>

#include "base/stats.h"

static size_t count_blocks(const struct change_whole *whole)
{
	size_t blocks = 0;

	for (size_t block = 0; block < TIME_BLOCKS; block++)
		blocks += whole->sums.weights[block] > 0;
	return blocks;
}

void change_test_prepare(struct change_test *test)
{
	size_t fewest = TIME_BLOCKS;

	for (enum side side = OLD; side < SIDES; side++) {
		size_t blocks = count_blocks(&test->wholes[side]);

		if (!test->wholes[side].is_exact && blocks > 1)
			fewest = MIN_OF(fewest, blocks);
	}
	/*
	 * Neighbouring differences share a block, so n of them have about 2n/3 degrees of freedom.
	 */
	test->degrees = (double)fewest * 2 / 3;
	test->t_95 = stats_t_critical(0.05, test->degrees);
}

/*
 * Compares each block of time with the one before it, not with the mean. A program's phases recur
 * in every run and are not noise, but measured against the mean they would hide even a large
 * change. The first block is compared with the last.
 */
static double block_variance(const struct change_whole *whole, const struct block_sums *part,
			     double share)
{
	double first = NAN, previous = NAN, squares = 0, weight = block_sums_weight(&whole->sums);

	for (size_t block = 0; !whole->is_exact && block < TIME_BLOCKS; block++) {
		double residual = part->weights[block] - share * whole->sums.weights[block];

		if (whole->sums.weights[block] <= 0)
			continue;
		if (isnan(first))
			first = residual;
		else
			squares += (residual - previous) * (residual - previous);
		previous = residual;
	}
	if (!isnan(first))
		squares += (first - previous) * (first - previous);
	return squares / 2 / (weight * weight);
}

/*
 * The variance of one draw. One hit and one miss are added, so that a share of 0 or 1 still has
 * some variance.
 */
static double binomial_variance(double hits, double draws)
{
	double share = (hits + 1) / (draws + 2);

	return share * (1 - share);
}

struct change change_measure(const struct change_test *test, const struct block_sums parts[SIDES],
			     double margin)
{
	double by_blocks = 0, by_draws, draws = 0, hits = 0, step = 0, apart = 0, excess, reach;
	struct change change = { .p_value = 1 };

	for (enum side side = OLD; side < SIDES; side++) {
		const struct change_whole *whole = &test->wholes[side];
		double share = block_sums_weight(&parts[side]) / block_sums_weight(&whole->sums);
		double own_draws = fmax(whole->draws, 1);

		change.shares[side] = fmin(share, 1);
		by_blocks += block_variance(whole, &parts[side], share);
		draws += own_draws;
		hits += own_draws * change.shares[side];
		step += 1 / own_draws;
		apart += binomial_variance(own_draws * change.shares[side], own_draws) / own_draws;
	}
	change.difference = change.shares[NEW] - change.shares[OLD];
	/*
	 * The larger of the pooled and the separate variance, so that a long recording cannot make
	 * a short one look precise.
	 */
	by_draws = sqrt(fmax(binomial_variance(hits, draws) * step, apart));
	by_blocks = sqrt(by_blocks);
	/* Shares move in steps of one sample: half a step is the correction for continuity. */
	reach = fmax(Z_95 * sqrt(apart) + step / 2, test->t_95 * by_blocks);
	change.interval = (struct interval){ true, fmax(change.difference - reach, -1),
					     fmin(change.difference + reach, 1) };
	excess = fabs(change.difference) - margin;
	if (excess > step / 2)
		change.p_value =
			fmax(erfc((excess - step / 2) / by_draws / M_SQRT2),
			     by_blocks > 0 ? stats_t_tail(excess / by_blocks, test->degrees) : 0);
	return change;
}

static int compare_p_values(const void *a, const void *b)
{
	return COMPARE(**(double *const *)a, **(double *const *)b);
}

void change_adjust(double **p_values, size_t count)
{
	double highest = 0;

	if (count)
		qsort(p_values, count, sizeof(*p_values), compare_p_values);
	for (size_t i = 0; i < count; i++) {
		highest = fmax(highest, fmin(*p_values[i] * (double)(count - i), 1));
		*p_values[i] = highest;
	}
}
