#include "features/plan/sizing/need_curve.h"

#include <math.h>

#include "base/stats.h"

#define PAGE_BYTES 4096

double need_line_at(const struct need_line *line, double bytes)
{
	for (size_t i = 1; i < line->count; i++) {
		struct need_point from = line->items[i - 1], to = line->items[i];

		if (bytes < to.bytes)
			return fmin(to.wait + (from.wait - to.wait) * (to.bytes - bytes) /
						      (to.bytes - from.bytes),
				    from.wait);
	}
	return 0;
}

/* The edges of the model are widened by the chance in the samples that would fall on slow memory.
 */
static double wait_at(const struct need_curve *curve, enum need_edge edge, uint64_t bytes)
{
	double estimate = need_line_at(&curve->lines[NEED_ESTIMATE], (double)bytes);
	double other = need_line_at(&curve->lines[edge], (double)bytes);
	double margin = Z_95 / 2 / sqrt(fmax(curve->draws, 1));

	if (bytes >= curve->all_bytes)
		return 0;
	/* The square root of a count has the same error at any size. */
	if (edge == NEED_LOW)
		return fmin(pow(fmax(sqrt(fmin(other, estimate)) - margin, 0), 2), estimate);
	return edge == NEED_HIGH ? pow(sqrt(fmax(other, estimate)) + margin, 2) : estimate;
}

struct slowdown need_curve_slowdown(const struct need_curve *curve, uint64_t bytes, double factor)
{
	double extra = fmax(factor - 1, 0);

	return (struct slowdown){ extra * wait_at(curve, NEED_ESTIMATE, bytes),
				  extra * wait_at(curve, NEED_LOW, bytes),
				  extra * wait_at(curve, NEED_HIGH, bytes) };
}

static double share_at(const struct need_curve *curve, enum need_edge edge, uint64_t bytes)
{
	double all = need_line_at(&curve->lines[NEED_ESTIMATE], 0);

	if (!(all > 0))
		return 1;
	return bytes ? fmax(1 - wait_at(curve, edge, bytes) / all, 0) : 0;
}

double need_curve_share(const struct need_curve *curve, uint64_t bytes, struct interval *interval)
{
	if (interval)
		*interval = (struct interval){ true, share_at(curve, NEED_HIGH, bytes),
					       share_at(curve, NEED_LOW, bytes) };
	return share_at(curve, NEED_ESTIMATE, bytes);
}

uint64_t need_curve_size(const struct need_curve *curve, enum need_edge edge, double wait)
{
	uint64_t low = curve->least_bytes / PAGE_BYTES, high = curve->all_bytes / PAGE_BYTES + 1;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (wait_at(curve, edge, middle * PAGE_BYTES) <= wait)
			high = middle;
		else
			low = middle + 1;
	}
	return MIN_OF(MAX_OF(low, 1) * PAGE_BYTES, curve->all_bytes);
}

void need_curve_free(struct need_curve *curve)
{
	for (size_t edge = 0; edge < NEED_EDGES; edge++)
		vec_free(&curve->lines[edge]);
}
