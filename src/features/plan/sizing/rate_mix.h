/*
 * How often pages are used, fitted to the bytes that were touched within growing spans.
 *
 * A page that is visited r times a second is touched within t seconds with a chance of
 * 1 - exp(-r t). So the working set over time is a sum of such curves, and a fit tells how much
 * memory there is at each rate. Time is the workload's CPU time, which a busy machine leaves alone.
 */
#pragma once

#include "base/macros.h"

#define RATE_CLASSES 48

struct touch_point {
	double seconds, bytes;
	double weight; /* the length of its round, so that each part of the run has its due */
};

/* By falling rate. The last class has rate 0. */
struct rate_mix {
	double rates[RATE_CLASSES];
	double bytes[RATE_CLASSES];
	/* The first so many are used too often for the shortest span to tell how often. */
	size_t busy_classes;
};

/*
 * Readings cannot tell what is touched after the longest span. The fit takes that to be as much as
 * they allow, or with @hopeful as little. With no usable point, all of @resident_bytes is busy.
 */
void rate_mix_fit(struct rate_mix *mix, const struct touch_point *points, size_t count,
		  double resident_bytes, bool hopeful);

double rate_mix_touched(const struct rate_mix *mix, double seconds);

/* Bytes a second that are visited after a pause of more than @seconds. */
double rate_mix_slope(const struct rate_mix *mix, double seconds);

/* Makes @bytes of the least used memory busy. */
void rate_mix_promote(struct rate_mix *mix, double bytes);
