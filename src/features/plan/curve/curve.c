/* Joins pools into the curve of a stretch, stretches into that of a service, and reads it. */
#include "features/plan/curve/curve.h"

#include <math.h>

#include "base/stats.h"
#include "model/hot_set/hot_set.h"

#define SIZES_A_DOUBLING 16

void curve_free(struct curve *curve)
{
	for (enum edge edge = 0; edge < EDGES; edge++)
		vec_free(&curve->costs[edge]);
	vec_free(&curve->file_cost);
}

static int curve_status(const struct curve *curve)
{
	int ret = line_status(&curve->file_cost);

	for (enum edge edge = 0; edge < EDGES; edge++)
		ret |= line_status(&curve->costs[edge]);
	return ret;
}

/* The most cost that each further byte saves. Only a line that is not convex needs a look ahead. */
static double best_saving(const struct line *line, size_t at, bool looks_ahead)
{
	double best = -1;

	for (size_t to = at + 1; to < line->count && (looks_ahead || to == at + 1); to++)
		best = fmax(best, (line->items[at].value - line->items[to].value) /
					  (line->items[to].bytes - line->items[at].bytes));
	return best;
}

/* DRAM always goes to the pool in which it saves the most. @files may be NULL. */
static void join_pools(struct line *cost, struct line *files, const struct line *pools,
		       double pinned_bytes, bool faults)
{
	size_t at[POOLS] = { 0 };

	for (size_t next = 0; next < POOLS;) {
		double bytes = pinned_bytes, all = 0, of_files = 0, best = -1;

		next = POOLS;
		for (size_t pool = 0; pool < POOLS; pool++) {
			double saving = best_saving(&pools[pool], at[pool], faults);

			if (!pools[pool].count)
				continue;
			bytes += pools[pool].items[at[pool]].bytes;
			all += pools[pool].items[at[pool]].value;
			if (pool == POOL_MAPPED_FILE || pool == POOL_CACHE)
				of_files += pools[pool].items[at[pool]].value;
			next = saving > best ? pool : next;
			best = fmax(best, saving);
		}
		/* Pools whose waits were not measured may each have claimed all of the time. */
		line_add(cost, bytes, faults ? all : fmin(all, 1));
		if (files)
			line_add(files, bytes, of_files);
		if (next < POOLS)
			at[next]++;
	}
}

int curve_of_stretch(struct curve *curve, const struct curve_input *input,
		     const struct stretch *stretch)
{
	const struct slow_tier *tier = input->tier;
	struct line pools[POOLS] = { 0 };
	double pinned = 0;
	int ret = 0;

	for (size_t kind = 0; kind < PINNED_KINDS; kind++)
		pinned += stretch->pinned_bytes[kind];
	curve->unseen_bytes = stretch->pinned_bytes[PINNED_UNSEEN];
	curve->cpu_seconds = stretch->cpu_seconds;
	curve->cpus = stretch->cpu_seconds * NS_PER_SEC /
		      fmax((double)(stretch->end - stretch->start), 1);
	curve->step = tier->faults
			      ? tier->factor * tier->dram_ns / NS_PER_SEC / stretch->cpu_seconds
			      : 1 / stretch->draws;
	if (!(curve->step >= 0 && isfinite(curve->step)))
		curve->step = stretch->cpu_seconds > 0 ? 0 : 1;
	for (enum edge edge = 0; edge < EDGES; edge++) {
		for (enum pool_kind pool = 0; !ret && pool < POOLS; pool++) {
			pools[pool].count = 0;
			if (!(stretch->pools[pool].held_bytes > 0))
				continue;
			ret = pool_line(&pools[pool], &curve->counted, input, stretch, pool, edge);
			if (edge == NEED_ESTIMATE)
				curve->traffic += curve->cpus * pool_traffic(input, stretch, pool);
		}
		join_pools(&curve->costs[edge], edge == NEED_ESTIMATE ? &curve->file_cost : NULL,
			   pools, pinned, tier->faults);
	}
	for (size_t pool = 0; pool < POOLS; pool++)
		vec_free(&pools[pool]);
	return ret ? ret : curve_status(curve);
}

/* The standard deviation that counting and the machine's speed give a stretch at this cost. */
static double noise_of(const struct curve *stretch, double cost, double speed_noise)
{
	return sqrt(cost * stretch->step + pow(speed_noise * cost, 2));
}

/*
 * Of n stretches that differ only by noise, the largest lies about sqrt(2 ln n) deviations above
 * their mean. Less that, the largest cost is one that some stretch surely has. The mean takes in
 * the stretches within a deviation of it, and fades them out by three, so that it has no cliff.
 */
static double worst_at(const struct curve *stretches, size_t count, enum edge edge, double bytes,
		       const struct curve_parameters *parameters)
{
	double luck = sqrt(2 * log((double)count)), sure = 0, sum = 0, seconds = 0, variance = 0;

	for (const struct curve *stretch = stretches; stretch < stretches + count; stretch++) {
		double cost = line_at(&stretch->costs[edge], bytes);

		sure = fmax(sure, cost - luck * noise_of(stretch, cost, parameters->speed_noise));
	}
	for (const struct curve *stretch = stretches; stretch < stretches + count; stretch++) {
		double cost = line_at(&stretch->costs[edge], bytes);
		double below = (sure - cost) / noise_of(stretch, sure, parameters->speed_noise);
		double weight = stretch->cpu_seconds *
				(cost >= sure ? 1 : fmax(fmin((3 - below) / 2, 1), 0));

		sum += weight * cost;
		seconds += weight;
		variance += weight * weight * stretch->step;
	}
	if (!(seconds > 0))
		return sure;
	sum = fmax(sum / seconds, sure);
	return fmax(sum + ((double)edge - NEED_ESTIMATE) * Z_95 * sqrt(sum * variance) / seconds,
		    0);
}

/* No edge rises with the size, and the estimate lies between the other two. */
static void put_in_order(struct curve *curve)
{
	struct line_point *low = curve->costs[NEED_LOW].items,
			  *high = curve->costs[NEED_HIGH].items;
	struct line_point *estimate = curve->costs[NEED_ESTIMATE].items;

	for (size_t i = curve->costs[NEED_ESTIMATE].count; i--;) {
		size_t next = MIN_OF(i + 1, curve->costs[NEED_ESTIMATE].count - 1);

		estimate[i].value = fmax(estimate[i].value, estimate[next].value);
		high[i].value = fmax(fmax(high[i].value, high[next].value), estimate[i].value);
		low[i].value = fmin(fmax(low[i].value, low[next].value), estimate[i].value);
	}
}

/* Steps from @least to @all, and then gives INFINITY. */
static double next_size(double bytes, double least, double all)
{
	return bytes < all
		       ? fmin(least + line_next_size(round(bytes - least), SIZES_A_DOUBLING), all)
		       : INFINITY;
}

int curve_of_worst(struct curve *curve, const struct curve *stretches, size_t count,
		   double held_bytes, const struct curve_parameters *parameters)
{
	double least = 0, all = ceil(held_bytes), counted = 0, misses = 0, enough = 0;

	for (const struct curve *stretch = stretches; stretch < stretches + count; stretch++) {
		least = fmax(least, ceil(curve_least_bytes(stretch)));
		curve->unseen_bytes = fmax(curve->unseen_bytes, stretch->unseen_bytes);
		curve->cpus = fmax(curve->cpus, stretch->cpus);
		curve->traffic = fmax(curve->traffic, stretch->traffic);
		counted += stretch->cpu_seconds * stretch->counted.cost;
		misses += stretch->cpu_seconds * stretch->counted.misses;
		enough += stretch->cpu_seconds * line_at(&stretch->costs[NEED_ESTIMATE], 0) / 100;
	}
	/* The overlap is known if counted visits have 1% of the cost. On huge pages, few may. */
	enough = fmax(enough, counted);
	curve->overlaps[NEED_ESTIMATE] = misses / enough;
	curve->overlaps[NEED_HIGH] =
		(misses + parameters->overlap_usual * (enough - counted)) / enough;
	for (double bytes = least; bytes <= all; bytes = next_size(bytes, least, all)) {
		double of_files = 0, of_all = 0;

		for (enum edge edge = 0; edge < EDGES; edge++)
			line_add(&curve->costs[edge], bytes,
				 worst_at(stretches, count, edge, bytes, parameters));
		for (const struct curve *stretch = stretches; stretch < stretches + count;
		     stretch++) {
			of_files += stretch->cpu_seconds * line_at(&stretch->file_cost, bytes);
			of_all += stretch->cpu_seconds *
				  line_at(&stretch->costs[NEED_ESTIMATE], bytes);
		}
		line_add(&curve->file_cost, bytes,
			 of_all > 0
				 ? line_at(&curve->costs[NEED_ESTIMATE], bytes) * of_files / of_all
				 : 0);
	}
	if (curve_status(curve))
		return -ENOMEM;
	put_in_order(curve);
	return 0;
}

int curve_of_peak(struct curve *curve, const struct curve *a, const struct curve *b)
{
	double least = fmax(curve_least_bytes(a), curve_least_bytes(b));
	double all = fmax(curve_all_bytes(a), curve_all_bytes(b));

	/* Samples alone and readings do not mix: the peak then tells only what the weaker does. */
	curve->is_timed = b->is_timed && (a->is_timed || !a->file_cost.count);
	curve->is_open = a->is_open || b->is_open;
	curve->reach_bytes = fmax(a->reach_bytes, b->reach_bytes);
	curve->unseen_bytes = fmax(a->unseen_bytes, b->unseen_bytes);
	curve->cpus = fmax(a->cpus, b->cpus);
	curve->traffic = fmax(a->traffic, b->traffic);
	for (enum edge edge = 0; edge < EDGES; edge++)
		curve->overlaps[edge] = fmax(a->overlaps[edge], b->overlaps[edge]);
	for (double bytes = least; bytes <= all; bytes = next_size(bytes, least, all)) {
		for (enum edge edge = 0; edge < EDGES; edge++)
			line_add(&curve->costs[edge], bytes,
				 fmax(line_at(&a->costs[edge], bytes),
				      line_at(&b->costs[edge], bytes)));
		line_add(&curve->file_cost, bytes,
			 fmax(line_at(&a->file_cost, bytes), line_at(&b->file_cost, bytes)));
	}
	return curve_status(curve);
}

static void end_line_at(struct line *line, double bytes)
{
	while (line->count > 1 && line->items[line->count - 2].bytes >= bytes)
		line->count--;
	if (line_end(line) > bytes)
		*vec_last(line) = (struct line_point){ bytes, 0 };
}

void curve_end_at(struct curve *curve, double bytes)
{
	for (enum edge edge = 0; edge < EDGES; edge++)
		end_line_at(&curve->costs[edge], bytes);
	end_line_at(&curve->file_cost, bytes);
}

double curve_share(const struct curve *curve, enum edge edge, double bytes)
{
	double all = line_at(&curve->costs[NEED_ESTIMATE], 0);

	return all > 0 ? fmax(1 - line_at(&curve->costs[edge], bytes) / all, 0) : 1;
}

/*
 * The cost is for a disk that rests, as it does up to a slowdown of 5%. From 100% on it is busy.
 * A power law joins the two.
 */
static double slowdown_of_faults(double cost, const struct slow_tier *tier)
{
	double rested = 1.0 / DISK_REST_FACTOR, busy = 1 - tier->busy_saving;
	double exponent = log(rested) / log(rested * busy);

	return fmax(fmin(rested * pow(cost / rested, exponent), cost), busy * cost);
}

/*
 * With the cost c, the factor f, and the tier's load u at full speed, the slowdown s solves
 *
 *	s = c (f (1 + q r / (1 - r)) - 1),  r = u / (1 + s)
 *
 * since a slower workload loads the tier less. So r stays below 1, however much is asked of it.
 * A wait for m misses is slow if any is. So c is at least C (1 - e^(-m c / C)), with C for no DRAM.
 */
double curve_slowdown(const struct curve *curve, const struct slow_tier *tier, enum edge edge,
		      double bytes)
{
	double cost = line_at(&curve->costs[edge], bytes), idle, load, slack;
	double all = line_at(&curve->costs[edge], 0);

	/* Unseen memory that does not fit may be waited for all the time. */
	if (edge == NEED_HIGH && curve->unseen_bytes > 0)
		cost += fmin(fmax(curve_least_bytes(curve) - bytes, 0) / curve->unseen_bytes, 1);
	if (tier->faults)
		return slowdown_of_faults(cost, tier);
	cost = fmax(cost, -all * expm1(-curve->overlaps[edge] * cost / all));
	idle = cost * (tier->factor - 1);
	load = tier->bandwidth > 0
		       ? curve->traffic * (1 - curve_share(curve, edge, bytes)) / tier->bandwidth
		       : 0;
	slack = 1 + idle - load;
	return idle +
	       (sqrt(slack * slack + 4 * cost * tier->factor * tier->queueing * load) - slack) / 2;
}

double curve_least_size(const struct curve *curve, const struct slow_tier *tier, enum edge edge,
			struct limits limits)
{
	double low = floor(curve_least_bytes(curve) / SMALL_PAGE_BYTES);
	double high = ceil(curve_all_bytes(curve) / SMALL_PAGE_BYTES);

	while (low < high) {
		double middle = floor((low + high) / 2), bytes = middle * SMALL_PAGE_BYTES;

		if (bytes >= curve_least_bytes(curve) &&
		    curve_slowdown(curve, tier, edge, bytes) <= limits.slowdown &&
		    curve_share(curve, edge, bytes) >= limits.share - SHARE_SLACK)
			high = middle;
		else
			low = middle + 1;
	}
	return fmin(fmax(low, 1) * SMALL_PAGE_BYTES, curve_all_bytes(curve));
}

struct size_range curve_size(const struct curve *curve, const struct slow_tier *tier,
			     struct limits limits, const struct curve_parameters *parameters)
{
	struct size_range size;
	double above, width;

	for (enum edge edge = 0; edge < EDGES; edge++)
		size.edges[edge] = curve_least_size(curve, tier, edge, limits);
	above = size.edges[NEED_HIGH] - size.edges[NEED_ESTIMATE];
	width = (above / fmax(size.edges[NEED_ESTIMATE],
			      parameters->excess_floor * curve_all_bytes(curve)) -
		 parameters->narrow_excess) /
		(parameters->wide_excess - parameters->narrow_excess);
	size.answer =
		fmin(size.edges[NEED_ESTIMATE] +
			     ceil(fmax(width, 0) * above / SMALL_PAGE_BYTES) * SMALL_PAGE_BYTES,
		     size.edges[NEED_HIGH]);
	return size;
}
