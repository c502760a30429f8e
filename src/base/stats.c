#include "base/stats.h"

#include <math.h>

#include "base/vec.h"

#define SIMPSON_STEPS 512

double stats_sum(const double *values, size_t count)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += values[i];
	return sum;
}

uint64_t stats_median_u64(uint64_t *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_u64);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double stats_share(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / (double)whole : (double)NAN;
}

/*
 * With x = sqrt(degrees) * tan(angle), the density of t is proportional to cos(angle) to the power
 * degrees - 1, over a finite range: Simpson's rule does the rest.
 */
static double integrate_cosine_power(double from, double power)
{
	/* With many degrees of freedom, the density is negligible beyond a few deviations. */
	double to = fmin(M_PI_2, from + 12 / sqrt(power + 1));
	double step = (to - from) / SIMPSON_STEPS, sum = 0;

	for (int i = 0; i <= SIMPSON_STEPS; i++) {
		int weight = i == 0 || i == SIMPSON_STEPS ? 1 : 2 + 2 * (i % 2);

		sum += weight * pow(fmax(cos(from + i * step), 0), power);
	}
	return sum * step / 3;
}

double stats_t_tail(double t, double degrees)
{
	double power = fmax(degrees, 1) - 1;

	return integrate_cosine_power(atan(fabs(t) / sqrt(power + 1)), power) /
	       integrate_cosine_power(0, power);
}

double stats_t_critical(double tail, double degrees)
{
	double low = 0, high = 1e6;

	while (high - low > 1e-7 * high) {
		double middle = (low + high) / 2;

		if (stats_t_tail(middle, degrees) > tail)
			low = middle;
		else
			high = middle;
	}
	return high;
}

/* A series in 1 / degrees for the one quantile that every row of a report needs. */
static double t_95(double degrees)
{
	static const double first[] = { 12.7062, 4.3027, 3.1824, 2.7764, 2.5706 };

	if ((size_t)degrees <= ARRAY_SIZE(first))
		return first[(size_t)degrees - 1];
	return Z_95 +
	       (2.37227 + (2.8225 + (2.5558 + 1.59 / degrees) / degrees) / degrees) / degrees;
}

void block_share_add(struct block_share *share, double part, double whole)
{
	if (whole <= 0)
		return;
	share->blocks++;
	share->part += part;
	share->whole += whole;
	share->part_part += part * part;
	share->part_whole += part * whole;
	share->whole_whole += whole * whole;
}

double block_share_variance(const struct block_share *share)
{
	double blocks = (double)share->blocks, ratio = share->part / share->whole;
	double residuals = share->part_part - 2 * ratio * share->part_whole +
			   ratio * ratio * share->whole_whole;

	return fmax(residuals, 0) * blocks / (blocks - 1) / (share->whole * share->whole);
}

/* Wilson's interval, which unlike the normal one holds for shares near 0 and 1. */
static struct interval binomial_interval(double ratio, double draws)
{
	double z2 = Z_95 * Z_95, scale = 1 + z2 / draws;
	double centre = (ratio + z2 / (2 * draws)) / scale;
	double reach = Z_95 * sqrt(fmax(ratio * (1 - ratio), 0) / draws + z2 / (4 * draws * draws));

	return (struct interval){ true, centre - reach / scale, centre + reach / scale };
}

struct interval block_share_interval(const struct block_share *share, double draws)
{
	struct interval interval = { 0 };
	double ratio, reach;

	if (share->blocks < 2 || draws < 1)
		return interval;
	ratio = share->part / share->whole;
	reach = t_95((double)share->blocks - 1) * sqrt(block_share_variance(share));
	interval = binomial_interval(ratio, draws);
	interval.low = fmax(fmin(interval.low, ratio - reach), 0);
	interval.high = fmin(fmax(interval.high, ratio + reach), 1);
	return interval;
}
