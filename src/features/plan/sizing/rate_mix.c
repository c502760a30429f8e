#include "features/plan/sizing/rate_mix.h"

#include <math.h>

#define SECONDS_MIN 0.002 /* the kernel adds up CPU time no finer */
/* Visits within the shortest span: of the fastest class, and from which on a class is busy. */
#define FASTEST_VISITS 4.0
#define BUSY_VISITS 1.5
/* A reading is uncertain by a share of its bytes, and by the growth within its error in time. */
#define BYTES_ERROR 0.01
#define TIME_ERROR 0.08
#define TIME_ERROR_SECONDS 0.004
#define FUTURE_SPANS 8
#define RIDGE 1e-11

/* The normal equations of a least-squares fit. The unknowns are shares of the resident bytes. */
struct equations {
	double products[RATE_CLASSES][RATE_CLASSES];
	double targets[RATE_CLASSES];
};

static void add_row(struct equations *equations, const struct rate_mix *mix, double seconds,
		    double share, double weight)
{
	double row[RATE_CLASSES];

	for (size_t i = 0; i < RATE_CLASSES; i++)
		row[i] = isinf(seconds) ? 1 : -expm1(-mix->rates[i] * seconds);
	for (size_t i = 0; i < RATE_CLASSES; i++) {
		equations->targets[i] += weight * row[i] * share;
		for (size_t j = 0; j < RATE_CLASSES; j++)
			equations->products[i][j] += weight * row[i] * row[j];
	}
}

/* Solves for the unknowns in @in_use by elimination, and sets the others to 0. */
static void solve(const struct equations *equations, const bool *in_use, double *solution)
{
	struct equations work = *equations;

	for (size_t i = 0; i < RATE_CLASSES; i++)
		work.products[i][i] *= 1 + RIDGE;
	for (size_t pivot = 0; pivot < RATE_CLASSES; pivot++) {
		for (size_t row = 0; in_use[pivot] && row < RATE_CLASSES; row++) {
			double factor = work.products[row][pivot] / work.products[pivot][pivot];

			if (row == pivot || !in_use[row])
				continue;
			for (size_t column = pivot; column < RATE_CLASSES; column++)
				work.products[row][column] -= factor * work.products[pivot][column];
			work.targets[row] -= factor * work.targets[pivot];
		}
	}
	for (size_t i = 0; i < RATE_CLASSES; i++)
		solution[i] = in_use[i] ? work.targets[i] / work.products[i][i] : 0;
}

/* The unused unknown that would lower the error most, or RATE_CLASSES if none would. */
static size_t most_wanted(const struct equations *equations, const bool *in_use,
			  const double *shares)
{
	size_t best = RATE_CLASSES;
	double steepest = 1e-6;

	for (size_t i = 0; i < RATE_CLASSES; i++) {
		double descent = equations->targets[i];

		for (size_t j = 0; j < RATE_CLASSES; j++)
			descent -= equations->products[i][j] * shares[j];
		descent /= sqrt(equations->products[i][i]);
		if (!in_use[i] && descent > steepest) {
			steepest = descent;
			best = i;
		}
	}
	return best;
}

/* Goes towards @goal until a share reaches 0, and drops that one. False if none did. */
static bool step_towards(double *shares, bool *in_use, const double *goal)
{
	size_t blocking = RATE_CLASSES;
	double step = 1;

	for (size_t i = 0; i < RATE_CLASSES; i++) {
		double reach = shares[i] > 0 ? shares[i] / (shares[i] - goal[i]) : 0;

		if (in_use[i] && !(goal[i] > 0) && !(reach > step)) {
			step = isfinite(reach) ? reach : 0;
			blocking = i;
		}
	}
	for (size_t i = 0; step > 0 && i < RATE_CLASSES; i++)
		shares[i] = fmax(shares[i] + step * (goal[i] - shares[i]), 0);
	if (blocking == RATE_CLASSES)
		return false;
	shares[blocking] = 0;
	in_use[blocking] = false;
	return true;
}

/* Least squares with no share below 0, by Lawson and Hanson's method. */
static void fit_shares(const struct equations *equations, double *shares)
{
	bool in_use[RATE_CLASSES] = { false };
	double goal[RATE_CLASSES];

	memset(shares, 0, RATE_CLASSES * sizeof(*shares));
	for (size_t round = 0; round < 3 * (size_t)RATE_CLASSES; round++) {
		size_t wanted = most_wanted(equations, in_use, shares);

		if (wanted == RATE_CLASSES)
			break;
		in_use[wanted] = true;
		do
			solve(equations, in_use, goal);
		while (step_towards(shares, in_use, goal));
	}
}

/* What the usable points have in common. */
struct extent {
	double shortest, longest, most_bytes, heaviest;
};

static struct extent extent_of(const struct touch_point *points, size_t count)
{
	struct extent extent = { .shortest = INFINITY };

	for (const struct touch_point *point = points; point < points + count; point++) {
		if (point->seconds < SECONDS_MIN)
			continue;
		extent.longest = fmax(extent.longest, point->seconds);
		extent.most_bytes = fmax(extent.most_bytes, point->bytes);
		extent.heaviest = fmax(extent.heaviest, point->weight);
	}
	/* A short span in a round in which the workload hardly ran says little about the rest. */
	for (const struct touch_point *point = points; point < points + count; point++)
		if (point->seconds >= SECONDS_MIN && point->weight >= extent.heaviest / 100)
			extent.shortest = fmin(extent.shortest, point->seconds);
	return extent;
}

/* The slowest class but one must be able to spread the touches over all that is resident. */
static void choose_rates(struct rate_mix *mix, struct extent extent, double resident_bytes)
{
	double fastest = FASTEST_VISITS / extent.shortest;
	double slowest = fmax(extent.most_bytes / resident_bytes, 1e-4) / extent.longest / 64;

	for (size_t i = 0; i + 1 < RATE_CLASSES; i++) {
		mix->rates[i] = fastest * pow(slowest / fastest, (double)i / (RATE_CLASSES - 2));
		mix->busy_classes += mix->rates[i] * extent.shortest >= BUSY_VISITS;
	}
}

/* The errors in time are weighed by the slope of the fit so far. */
static void refit(struct rate_mix *mix, const struct touch_point *points, size_t count,
		  double resident_bytes, bool hopeful)
{
	struct extent extent = extent_of(points, count);
	struct equations equations = { 0 };
	double total = 0;

	for (const struct touch_point *point = points; point < points + count; point++) {
		double error = BYTES_ERROR * point->bytes + resident_bytes / 1e4 +
			       rate_mix_slope(mix, point->seconds) *
				       (TIME_ERROR * point->seconds + TIME_ERROR_SECONDS);

		if (point->seconds >= SECONDS_MIN)
			add_row(&equations, mix, point->seconds,
				fmin(point->bytes / resident_bytes, 1),
				pow(resident_bytes / error, 2) * point->weight / extent.heaviest);
	}
	add_row(&equations, mix, FUTURE_SPANS * extent.longest,
		hopeful ? extent.most_bytes / resident_bytes : 1, 4);
	add_row(&equations, mix, INFINITY, 1, 1e6);
	fit_shares(&equations, mix->bytes);
	for (size_t i = 0; i < RATE_CLASSES; i++)
		total += mix->bytes[i];
	for (size_t i = 0; i < RATE_CLASSES; i++)
		mix->bytes[i] = total > 0 && isfinite(total)
					? mix->bytes[i] * resident_bytes / total
					: (i ? 0 : resident_bytes);
}

void rate_mix_fit(struct rate_mix *mix, const struct touch_point *points, size_t count,
		  double resident_bytes, bool hopeful)
{
	struct extent extent = count ? extent_of(points, count) : (struct extent){ 0 };

	*mix = (struct rate_mix){ 0 };
	if (!(extent.heaviest > 0) || !(resident_bytes > 0)) {
		*mix = (struct rate_mix){ { 1 }, { resident_bytes }, 1 };
		return;
	}
	choose_rates(mix, extent, resident_bytes);
	for (int pass = 0; pass < 3; pass++)
		refit(mix, points, count, resident_bytes, hopeful);
}

double rate_mix_touched(const struct rate_mix *mix, double seconds)
{
	double bytes = 0;

	for (size_t i = 0; i < RATE_CLASSES; i++)
		bytes -= mix->bytes[i] * expm1(-mix->rates[i] * seconds);
	return bytes;
}

double rate_mix_slope(const struct rate_mix *mix, double seconds)
{
	double slope = 0;

	for (size_t i = 0; i < RATE_CLASSES; i++)
		slope += mix->bytes[i] * mix->rates[i] * exp(-mix->rates[i] * seconds);
	return slope;
}

void rate_mix_promote(struct rate_mix *mix, double bytes)
{
	for (size_t i = RATE_CLASSES - 1; i && bytes > 0; i--) {
		double moved = fmin(bytes, mix->bytes[i]);

		mix->bytes[i] -= moved;
		mix->bytes[0] += moved;
		bytes -= moved;
	}
}
