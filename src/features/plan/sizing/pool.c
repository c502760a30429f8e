/*
 * DRAM is taken to hold the pages that were used most recently, as the kernel's tiering aims to. If
 * it holds what is touched within some span, the visits that go to slow memory are those that come
 * after a longer pause: the slope of the working set at that span.
 */
#include "features/plan/sizing/pool.h"

#include <math.h>

#define STEP 1.189 /* between the spans at which the line is drawn: four to a doubling */
#define SAMPLES_MIN 50
/* Prefetched streams and buffered stores may not show as waits. They overlap at most this much. */
#define OVERLAP_MAX 4
/* The least that the samples prove of a visit's cost falls short of it by about this much. */
#define PROOF_SHORTFALL 1.5
#define BUSY_DOUBT 1.3	     /* there may be this many times the busy bytes that the fit finds */
#define WALK_PART_MAX 0.7    /* of a visit */
#define WALK_CREDIT_MAX 0.06 /* of the CPU time */

static double page_bytes(const struct pool *pool)
{
	return pool->has_huge_pages ? HUGE_PAGE_BYTES : SMALL_PAGE_BYTES;
}

/* Two standard deviations up. */
static double generous_twice(const struct pool *pool)
{
	return pool->sampled_twice + 2 * sqrt(pool->sampled_twice) + 1;
}

/*
 * Accessed bits miss pages that stay in the TLB, and processes that live between two readings. But
 * how seldom samples meet on a page tells how many pages there are at least (Chao, 1984).
 */
static void add_unseen_pages(struct rate_mix *mix, const struct pool *pool, double cpu_seconds)
{
	double sampled = pool->sampled_once + (double)pool->repeats.count;
	double pages = sampled + pow(pool->sampled_once, 2) / (2 * generous_twice(pool));
	double bytes = pages * page_bytes(pool), seen = rate_mix_touched(mix, cpu_seconds);

	if (bytes > 1.25 * seen)
		rate_mix_promote(mix, bytes - seen);
}

/*
 * The share of the samples that lies outside the @pages busiest. The most leaves those only the
 * pages that were sampled repeatedly. The least adds as many more as Chao's bound allows.
 */
static struct interval share_beyond(const struct pool *pool, double pages)
{
	double within = 0, left = pages, twice = generous_twice(pool), singles;

	vec_foreach(count, &pool->repeats) {
		within += *count * fmin(left, 1);
		left = fmax(left - 1, 0);
	}
	singles = fmin(sqrt(twice * twice + 2 * twice * left) - twice, pool->sampled_once);
	return (struct interval){ true, fmax(1 - (within + singles) / pool->samples, 0),
				  fmax(1 - within / pool->samples, 1 / pool->samples) };
}

/*
 * Visits to the fastest classes that fit in the cache need not wait, so those count as busy too.
 * Otherwise they would take waits from the rest whenever the first reading came early.
 */
static void count_cached_as_busy(struct rate_mix *mix, double cache_bytes)
{
	double bytes = 0;

	for (size_t i = 0; i < RATE_CLASSES; i++) {
		bytes += mix->bytes[i];
		if (mix->bytes[i] > 0 && bytes <= cache_bytes && mix->rates[i] > 0)
			mix->busy_classes = MAX_OF(mix->busy_classes, i + 1);
	}
}

/* Pages visited in a second. The busy classes have at least so many. */
struct visits {
	double busy, others;
	double busy_bytes;
};

static struct visits visits_of(const struct rate_mix *mix, const struct pool *pool)
{
	struct visits visits = { 0 };

	for (size_t i = 0; i < RATE_CLASSES; i++) {
		double rate = mix->rates[i] * mix->bytes[i] / page_bytes(pool);

		*(i < mix->busy_classes ? &visits.busy : &visits.others) += rate;
		visits.busy_bytes += i < mix->busy_classes ? mix->bytes[i] : 0;
	}
	return visits;
}

/*
 * A visit may be part of a miss, one miss, or a miss on each of several lines. Nothing bounds the
 * visits to the busy pages, so once those outgrow the cache they may take any share of the time.
 */
static double guess_wait(struct visits visits, const struct pool_conditions *conditions,
			 enum need_edge edge)
{
	static const double misses[NEED_EDGES] = { 0.25, 1, 8 },
			    busy_share[NEED_EDGES] = { 0, 0.5, 1 };
	double one_miss = conditions->latency + conditions->walk_latency;

	return fmin(fmax((visits.busy + visits.others) * one_miss * misses[edge],
			 busy_share[edge] * fmin(visits.busy_bytes / conditions->cache_bytes, 1)),
		    1);
}

static double wait_of(const struct pool *pool, struct visits visits,
		      const struct pool_conditions *conditions, enum need_edge edge)
{
	double all = visits.busy + visits.others;

	if (isnan(pool->wait))
		return guess_wait(visits, conditions, edge);
	if (edge == NEED_LOW)
		return pool->wait;
	return fmax(pool->wait, fmin(all * conditions->latency / OVERLAP_MAX, 1));
}

/*
 * The seconds for which one visit waits. It is at most the waits over the visits that were seen,
 * leaving out those to as many busy pages as the cache holds; and less if the busy pages are
 * visited more often than that. It is at least what the samples prove to lie outside the busy
 * pages. Where those two are far apart it is taken to be one miss.
 */
static double visit_cost(const struct pool *pool, struct visits visits, double wait,
			 const struct pool_conditions *conditions, enum need_edge edge)
{
	double cached = fmin(conditions->cache_bytes / visits.busy_bytes, 1), most, proven;
	double busy_pages = visits.busy_bytes / page_bytes(pool);
	struct interval beyond;

	if (isnan(pool->wait) && edge != NEED_HIGH)
		return fmin(wait / (visits.busy + visits.others),
			    conditions->latency + conditions->walk_latency);
	if (pool->samples < SAMPLES_MIN || !(visits.busy > 0) || !(visits.others > 0))
		return wait / (visits.busy + visits.others);
	beyond = share_beyond(pool, busy_pages);
	proven = wait * share_beyond(pool, BUSY_DOUBT * busy_pages).low / visits.others;
	most = fmin(wait / (visits.busy * (1 - cached) + visits.others),
		    fmax(wait * beyond.high / visits.others, wait / (visits.busy + visits.others)));
	if (edge == NEED_HIGH)
		return most;
	if (edge == NEED_LOW)
		return fmin(fmax(proven, conditions->latency), most);
	return fmin(fmax(fmax(PROOF_SHORTFALL * proven, cached * most),
			 conditions->latency + conditions->walk_latency),
		    most);
}

/*
 * Each visit to a small page begins with a walk of the page tables, and those stay in DRAM. What
 * the walk costs is a guess, so the estimate takes little credit for it, at the most that a visit
 * can cost: that is enough to clear a workload that hardly waits, and costs one that waits a lot
 * only a few percent of its DRAM.
 */
static double part_that_slows(const struct pool *pool, double cost,
			      const struct pool_conditions *conditions, enum need_edge edge)
{
	double walks = fmin(conditions->walk_latency / cost, WALK_PART_MAX);

	if (pool->has_huge_pages || edge == NEED_HIGH || isnan(pool->wait))
		return 1;
	return 1 -
	       (edge == NEED_LOW ? walks : fmin(walks, WALK_CREDIT_MAX / conditions->all_waits));
}

/* The visits of the busy classes weigh @busy_weight, which is at most 1. */
static int trace_recency(struct need_line *line, const struct rate_mix *mix, double byte_cost,
			 double busy_weight, double resident_bytes)
{
	double slowest = mix->rates[0], seconds = 0;
	struct rate_mix weighed = *mix;
	int ret = 0;

	for (size_t i = 0; i < RATE_CLASSES; i++) {
		slowest = mix->bytes[i] > 0 && mix->rates[i] > 0 ? mix->rates[i] : slowest;
		weighed.bytes[i] *= byte_cost * (i < mix->busy_classes ? busy_weight : 1);
	}
	while (!ret && seconds < 16 / slowest) {
		ret = vec_append(line, (struct need_point){
					       fmin(rate_mix_touched(mix, seconds), resident_bytes),
					       rate_mix_slope(&weighed, seconds) });
		seconds = seconds > 0 ? seconds * STEP : 1 / (16 * mix->rates[0]);
	}
	return ret ? ret : vec_append(line, (struct need_point){ resident_bytes, 0 });
}

/*
 * Nearly every huge page is touched within the shortest span, so the bits hardly rank them. The
 * samples can. @floor keeps the cost of visits that they may have missed.
 */
static int add_sampled_points(struct need_line *line, const struct pool *pool,
			      const struct need_line *floor)
{
	double all = line->items[0].wait;

	for (size_t i = 0; pool->samples >= SAMPLES_MIN && i < pool->held_out.count;
	     i += 1 + i / 16) {
		double bytes = (double)(i + 1) * HUGE_PAGE_BYTES;
		double missed = fmax(1 - pool->held_out.items[i], 0);
		double wait = all * (missed + sqrt((missed + 1 / pool->samples) / pool->samples));

		if (bytes < pool->resident_bytes &&
		    vec_append(line, (struct need_point){ bytes,
							  fmax(wait, need_line_at(floor, bytes)) }))
			return -ENOMEM;
	}
	return 0;
}

static int compare_points(const void *left, const void *right)
{
	const struct need_point *a = left, *b = right;

	return a->bytes != b->bytes ? COMPARE(a->bytes, b->bytes) : COMPARE(a->wait, b->wait);
}

static bool is_below_chord(struct need_point from, struct need_point point, struct need_point to)
{
	return (point.wait - from.wait) * (to.bytes - from.bytes) <
	       (to.wait - from.wait) * (point.bytes - from.bytes);
}

/* Any point between two placements can be had by placing some pages as each does. */
static void keep_lower_hull(struct need_line *line)
{
	size_t kept = 0;

	vec_sort(line, compare_points);
	vec_foreach(point, line) {
		if (kept && point->bytes <= line->items[kept - 1].bytes)
			continue;
		while (kept >= 2 &&
		       !is_below_chord(line->items[kept - 2], line->items[kept - 1], *point))
			kept--;
		line->items[kept++] = *point;
	}
	line->count = kept;
}

int pool_line(struct need_line *line, const struct pool *pool,
	      const struct pool_conditions *conditions, enum need_edge edge)
{
	struct need_line floor = { 0 };
	struct visits visits = { 0 };
	struct rate_mix mix;
	double wait, cost, part, busy_factor;
	int ret = 0;

	rate_mix_fit(&mix, pool->touches.items, pool->touches.count, pool->resident_bytes,
		     edge == NEED_LOW);
	add_unseen_pages(&mix, pool, conditions->cpu_seconds);
	if (!(rate_mix_slope(&mix, 0) > 0))
		rate_mix_promote(&mix, page_bytes(pool));
	if (!isnan(pool->wait))
		count_cached_as_busy(&mix, conditions->cache_bytes);
	visits = visits_of(&mix, pool);
	if (pool->touches.count)
		wait = wait_of(pool, visits, conditions, edge);
	else
		wait = isnan(pool->wait) ? 1 : pool->wait;
	cost = visit_cost(pool, visits, wait, conditions, edge);
	if (!(cost > 0) || !isfinite(cost))
		return vec_append(line, (struct need_point){ 0, 0 })
			       ? -ENOMEM
			       : vec_append(line, (struct need_point){ pool->resident_bytes, 0 });
	part = part_that_slows(pool, edge == NEED_LOW ? cost : wait / visits.others, conditions,
			       edge);
	if (pool->touches.count)
		ret = trace_recency(&floor, &mix,
				    part * fmin(cost, conditions->latency) / page_bytes(pool), 1,
				    pool->resident_bytes);
	/* The busy pages get all the waits that the others' visits do not account for. */
	busy_factor = visits.busy > 0 ? fmax((wait / cost - visits.others) / visits.busy, 0) : 1;
	for (size_t i = 0; i < mix.busy_classes; i++)
		mix.rates[i] *= fmin(fmax(busy_factor, 1), 1e9);
	if (!ret)
		ret = trace_recency(line, &mix, part * cost / page_bytes(pool),
				    fmin(busy_factor, 1), pool->resident_bytes);
	if (!ret && (pool->has_huge_pages || !pool->touches.count))
		ret = add_sampled_points(line, pool, &floor);
	keep_lower_hull(line);
	vec_free(&floor);
	return ret;
}

void pool_free(struct pool *pool)
{
	vec_free(&pool->touches);
	vec_free(&pool->repeats);
	vec_free(&pool->held_out);
}
