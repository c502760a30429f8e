/*
 * The cost of one pool in one stretch, by the DRAM that it gets.
 *
 * DRAM is taken to hold the pages that were used most recently. If it holds the U(t) bytes that are
 * touched within t seconds, then the visits that go to the slow tier are those that come after a
 * longer pause: S = dV/dt, where V(t) counts the pages touched (Denning, 1968).
 */
#include <math.h>

#include "features/plan/curve/curve.h"

#define POINTS_MAX 256 /* of a series; a round has a few dozen */

/* The time between two readings. */
struct segment {
	double from_bytes, to_bytes;
	double rate; /* visits a second */
};

/* The parts of a miss. Page tables stay in DRAM, so walking them gets no slower. */
struct miss {
	double data_seconds, walk_seconds;
};

struct pool {
	const struct curve_parameters *parameters;
	const struct pool_use *use;
	const struct line *sampled; /* of the edge at hand */
	enum edge edge;
	enum pool_kind kind;
	struct counted_visits *counted;
	struct miss miss;
	struct line visits; /* S, by the size of DRAM; empty with no readings */
	double first_bytes; /* U at the first reading, within which the bits rank nothing */
	double busy_bytes;  /* of those, the ones that were visited more than once by then */
	double visit_bytes; /* of a page, or of a read */
};

/* In a steady workload V is concave. Where it is not, visits are spread over the time before. */
static size_t list_segments(struct segment *segments, const struct touch_series *series)
{
	struct touch_point hull[POINTS_MAX + 1] = { { 0 } };
	size_t count = 0;

	vec_foreach(point, series) {
		while (count == POINTS_MAX ||
		       (count && (hull[count].visits - hull[count - 1].visits) *
						 (point->seconds - hull[count - 1].seconds) <
					 (point->visits - hull[count - 1].visits) *
						 (hull[count].seconds - hull[count - 1].seconds)))
			count--;
		hull[++count] = *point;
	}
	for (size_t i = 0; i < count; i++)
		segments[i] = (struct segment){ hull[i].bytes, hull[i + 1].bytes,
						(hull[i + 1].visits - hull[i].visits) /
							(hull[i + 1].seconds - hull[i].seconds) };
	return count;
}

/*
 * A segment's mean rate is that at its mean size over time. If the rate falls by the factor e^-a
 * within it, that size lies at 1/2 + a/12 of its length.
 */
static void trace_visits(struct line *visits, const struct touch_series *series)
{
	struct segment segments[POINTS_MAX];
	size_t count = list_segments(segments, series);

	for (size_t i = 0; i < count; i++) {
		const struct segment *before = &segments[i + 1 < count ? i : i - !!i];
		const struct segment *after = before + (count > 1);
		double length = segments[i].to_bytes - segments[i].from_bytes;
		double fall = 2 * (before->rate - after->rate) /
			      fmax(after->to_bytes - before->from_bytes, 1); /* for each byte */
		double a = segments[i].rate > 0 ? fmin(fall * length / segments[i].rate, 2) : 0;
		double bytes = segments[i].from_bytes + length * (0.5 + a / 12);

		if (!i)
			line_add(visits, 0, segments[i].rate * (1 + a * (0.5 + a / 12)));
		line_add(visits, bytes, segments[i].rate);
	}
}

/* A short round goes on as the longest did, in proportion to how the two compare where it ends. */
static void continue_as_longest(struct line *visits, const struct touch_series *series)
{
	struct line longest = { 0 };
	double end = line_end(visits), ratio;

	trace_visits(&longest, series);
	ratio = vec_last(visits)->value / line_at(&longest, end);
	vec_foreach(point, &longest)
		if (isfinite(ratio))
			line_add(visits, point->bytes, ratio * point->value);
	visits->failed |= longest.failed;
	vec_free(&longest);
}

/*
 * Beyond the longest span, S is convex, so it lies between its tangent and the straight line to all
 * that is held. With faults it may even stay level, since a scan in a circle misses until it fits.
 */
static void add_tail(struct pool *pool, bool faults)
{
	struct line *visits = &pool->visits;
	double held = pool->use->held_bytes, zero = held;
	struct line_point last, before;

	while (visits->count > 1 && line_end(visits) >= held)
		visits->count--;
	last = *vec_last(visits);
	before = visits->items[visits->count - 1 - (visits->count > 1)];
	if (before.value > last.value)
		zero = fmin(last.bytes + last.value * (last.bytes - before.bytes) /
						 (before.value - last.value),
			    held);
	if (pool->edge == NEED_HIGH && faults)
		line_add(visits, held - SMALL_PAGE_BYTES, last.value);
	else if (pool->edge != NEED_HIGH && zero < held)
		line_add(visits, zero,
			 pool->edge == NEED_LOW
				 ? 0
				 : last.value * (held - zero) / (held - last.bytes) / 2);
	line_add(visits, held, 0);
}

static void read_visits(struct pool *pool, const struct touch_series *longest, bool faults)
{
	const struct touch_series *series = &pool->use->touched;
	const struct touch_point *first = series->items, *last;

	if (series->count < 2)
		return;
	last = vec_last(series);
	trace_visits(&pool->visits, series);
	if (!pool->visits.count || pool->visits.failed)
		return;
	pool->first_bytes = first->bytes;
	pool->visit_bytes = last->visits > 0 ? last->bytes / last->visits : SMALL_PAGE_BYTES;
	/* Of V(t) pages, t S(t) have been visited just once. */
	pool->busy_bytes =
		first->bytes *
		fmax(1 - (first[1].visits - first->visits) / (first[1].seconds - first->seconds) *
				     first->seconds / fmax(first->visits, 1),
		     0);
	continue_as_longest(&pool->visits, longest);
	add_tail(pool, faults);
}

static double page_read_seconds(const struct curve_input *input)
{
	return input->evidence->page_read_seconds > 0
		       ? input->evidence->page_read_seconds
		       : input->parameters->visit_misses_max * input->tier->dram_ns / NS_PER_SEC;
}

static double miss_seconds(struct miss miss)
{
	return miss.data_seconds + miss.walk_seconds;
}

static struct miss miss_of(const struct curve_input *input, const struct pool_use *use,
			   enum pool_kind kind)
{
	const struct touch_series *longest = &input->service->longest[kind];
	const struct line *chase = &input->evidence->chase;
	double data = fmax(input->tier->dram_ns / NS_PER_SEC, line_at(chase, 0));
	double used = fmax(use->touched.count ? vec_last(&use->touched)->bytes : 0,
			   longest->count ? vec_last(longest)->bytes : 0);

	if (kind == POOL_CACHE)
		return (struct miss){ page_read_seconds(input) };
	if (kind == POOL_HUGE || !input->evidence->waits_include_walks)
		return (struct miss){ data };
	return (struct miss){ data, fmax(line_at(chase, used) - line_at(chase, 0), 0) };
}

/* The most of the waits that a visit can have: those beyond a size, over the visits beyond it. */
static double most_share_of_visit(const struct pool *pool)
{
	const struct line *sampled = &pool->use->sampled[NEED_ESTIMATE], *visits = &pool->visits;
	double near = fmin(pool->use->sampled_bytes, visits->items[1].bytes);

	return line_at(sampled, near) / line_at(visits, near);
}

/*
 * The least of the waits that each visit has. The pages with samples are as good a draw as those
 * that were touched within some span, so the waits for all others are those of the visits S beyond
 * that size. But the bits miss repeated visits to the B busy pages. After n samples, such a page's
 * share p is still unsampled with the chance e^-np, and p e^-np is at most 1 / (e n).
 */
static double least_share_of_visit(const struct pool *pool)
{
	const struct pool_use *use = pool->use;
	double unsampled = line_at(&use->sampled[NEED_ESTIMATE], use->sampled_bytes);
	double of_busy = pool->busy_bytes / pool->visit_bytes / (M_E * use->samples);

	return fmax(line_at(&use->sampled[NEED_LOW], pool->busy_bytes) /
			    pool->visits.items[0].value,
		    fmin((unsampled - of_busy) / line_at(&pool->visits, use->sampled_bytes),
			 most_share_of_visit(pool)));
}

/*
 * The part of a visit's wait that is for data. A wait of more than one miss may be for several
 * lines with one walk, which the high edge takes it for. Or its walk is longer too, as in a service
 * whose caches go cold between requests.
 */
static double data_part(struct miss miss, double seconds, enum edge edge)
{
	double for_a_walk =
		edge == NEED_HIGH ? fmax(seconds, miss_seconds(miss)) : miss_seconds(miss);

	return seconds * (1 - miss.walk_seconds / for_a_walk);
}

/*
 * The seconds for which one visit waits for data: from one miss to a few, within what the samples
 * allow. All visits together wait no longer than the stretch does. The samples' ranking gives a
 * closer bound, but it may be of a longer time than the stretch, so only the low edge lets it go
 * below one miss.
 */
static double visit_seconds(const struct pool *pool, double blind_share, enum edge edge)
{
	const struct miss miss = pool->miss;
	const struct pool_use *use = pool->use;
	double all_visits = pool->visits.items[0].value, ranked = most_share_of_visit(pool);
	double most = line_at(&use->sampled[NEED_ESTIMATE], 0) / all_visits;
	double least = data_part(miss, use->wait[NEED_LOW] * least_share_of_visit(pool), edge);
	double one =
		fmin(data_part(miss, use->wait[NEED_ESTIMATE] * most, edge), miss.data_seconds);
	double low = fmin(data_part(miss, use->wait[NEED_ESTIMATE] * ranked, edge),
			  fmax(miss.data_seconds, least));
	double high = fmin(data_part(miss, use->wait[NEED_HIGH] * ranked, edge),
			   fmax(pool->parameters->visit_misses_max * miss.data_seconds, least));
	/* Where the kernel's waits cannot be examined, its copying may take half a miss more. */
	double unexamined = fmin(blind_share / all_visits, miss.data_seconds / 2);
	/* Misses that overlap may not have been seen as waits. */
	double hidden = fmin(miss.data_seconds, 1 / all_visits) / pool->parameters->overlap_max;

	if (!(all_visits > 0))
		return 0;
	if (edge != NEED_HIGH)
		return edge == NEED_LOW ? low : fmax(sqrt(low * high), one) + unexamined / 2;
	return fmax(fmax(high, one), hidden) + unexamined;
}

/*
 * How much longer a visit to a rarely used page waits than the average, as when an index is cheap
 * and its records are dear. Beyond the sampled pages the visits fall by 1/L for each byte, and the
 * waits by 1/spread. Their ratio is taken to go on growing for L bytes.
 */
static double rare_visit_factor(const struct pool *pool)
{
	double from = pool->use->sampled_bytes, rate = line_at(&pool->visits, from);
	double length = pool->first_bytes * rate /
			fdim(rate, line_at(&pool->visits, from + pool->first_bytes));

	return fmax(exp(1 - length / pool->use->spread_bytes), 1);
}

/* Samples rank the busiest memory, which the bits cannot: it may even stay in the TLB unmarked. */
static void trace_waits(struct line *line, const struct pool *pool, double blind_share)
{
	const struct pool_use *use = pool->use;
	const struct line *visits = &pool->visits;
	double wait = data_part(pool->miss, use->wait[pool->edge], NEED_ESTIMATE),
	       unread = use->unread_share;
	double ranked = fmax(pool->first_bytes, use->sampled_bytes), miss = pool->miss.data_seconds;
	double visit = visit_seconds(pool, blind_share, pool->edge);
	double least_visit = visit_seconds(pool, blind_share, NEED_LOW);
	double penalty = pool->edge == NEED_LOW ? pool->parameters->recency_penalty : 1;
	double rare_visit = visit * (pool->edge == NEED_LOW ? 1 : rare_visit_factor(pool));
	double wait_with_walks = pool->edge == NEED_HIGH ? use->wait[NEED_HIGH] : 0;
	struct line watched = { 0 };

	if (pool->edge == NEED_HIGH)
		rare_visit = fmax(rare_visit, pool->parameters->visit_misses_max * miss);
	/* Pages that were waited for and then watched tell the waits with no guess at a visit's. */
	vec_foreach(point, &use->touched)
		if (point->waits_left >= 0)
			line_add(&watched, point->bytes, wait * point->waits_left);
	for (double bytes = use->cached_bytes; bytes <= use->held_bytes;
	     bytes = fmin(
		     fmin(line_next_point(pool->sampled, bytes), line_next_point(visits, bytes)),
		     ranked > bytes ? ranked : INFINITY)) {
		double by_samples = wait * line_at(pool->sampled, bytes);
		double outside = line_at(&use->sampled[NEED_ESTIMATE], bytes);
		double rate = line_at(visits, bytes);
		/* The ranking may be of a longer time, so it bounds no visit below one miss. */
		double least = fmin(visit * rate, fmax(miss * rate, wait_with_walks * outside));
		double by_bits = fmax(fmin(rare_visit * rate, wait * outside), least);

		if (watched.count && bytes <= line_end(&watched))
			by_bits = fmax(line_at(&watched, bytes), least_visit * rate);
		by_bits = fmax(by_bits / penalty, bytes < ranked ? by_samples : 0);
		line_add(line, bytes, (1 - unread) * by_bits + unread * by_samples);
	}
	line->failed |= watched.failed;
	vec_free(&watched);
}

/*
 * Misses that set a bit do not overlap, so the visits are counted where few do: at the last tenth
 * of the cost. A scan in a circle has a high rate there too, so the rate may exceed its share of
 * the first reading's only as far as the time of first touches explains.
 */
static void count_overlap(const struct line *line, const struct pool *pool, double random_share)
{
	double all = line_at(line, 0), rate = line_at(&pool->visits, 0);
	double at = fmax(pool->busy_bytes, line_size_at(line, all / 10)), cost = line_at(line, at);

	rate /= fmax(1 - rate * miss_seconds(pool->miss), 1 / pool->parameters->overlap_max);
	rate = fmin(line_at(&pool->visits, at), rate * cost / all);
	pool->counted->cost += cost;
	pool->counted->misses += fmin(random_share * rate * pool->miss.data_seconds, all);
}

/*
 * The probe's page tables are in the cache. Tables of T bytes miss a cache of C with the chance
 * T / (T + C). A guest's host has as many again, or next to none, and is taken to have half.
 */
static double longer_walk(const struct pool *pool, const struct evidence *evidence)
{
	double levels = (pool->kind != POOL_HUGE) + 0.5 * evidence->is_virtual;
	/* Of an evenly used heap, half has half of the visits. */
	double range = 2 * line_size_at(&pool->visits, line_at(&pool->visits, 0) / 2);
	double tables = levels * range * sizeof(uint64_t) / SMALL_PAGE_BYTES;
	double missed = evidence->cache_bytes > 0 ? tables / (tables + evidence->cache_bytes) : 0;

	return missed * fdim(levels * pool->miss.data_seconds, pool->miss.walk_seconds);
}

static void trace_addressed(struct line *line, struct pool *pool, const struct curve_input *input,
			    const struct stretch *stretch)
{
	struct miss *miss = &pool->miss;
	bool is_cache = pool->kind == POOL_CACHE;

	if (is_cache)
		miss->data_seconds *= fmax(pool->visit_bytes / SMALL_PAGE_BYTES, 1);
	else if (input->evidence->waits_include_walks)
		miss->walk_seconds += longer_walk(pool, input->evidence);
	/* A stream walks the page tables once for all the lines of a page. */
	miss->walk_seconds *= (1 - stretch->stream_share) *
			      pow(pool->parameters->walk_doubt, NEED_ESTIMATE - (double)pool->edge);
	if (pool->visits.count > 1)
		trace_waits(line, pool, is_cache ? 0 : stretch->blind_share);
	else
		vec_foreach(point, pool->sampled)
			line_add(line, point->bytes,
				 data_part(*miss, pool->use->wait[pool->edge], NEED_ESTIMATE) *
					 point->value);
	/* Any point between two placements can be had by placing some pages as each does. */
	if (input->evidence->is_timed)
		line_keep_lower_hull(line);
	if (pool->edge == NEED_ESTIMATE && pool->visits.count > 1)
		count_overlap(line, pool, is_cache ? 0 : 1 - stretch->stream_share);
}

/*
 * The reads from a disk that one miss of read() brings about, if a share p of the file is cached.
 * The kernel takes a miss after two cached blocks for a stream, which happens with the chance p^2.
 * It then reads as far ahead as the cached run was long, and 2 - p of those blocks are missing.
 * A program can turn that off, so the low edge has none.
 */
static double reads_for_miss(double cached_share, enum edge edge)
{
	return edge == NEED_LOW ? 1 : 1 + cached_share * cached_share * (2 - cached_share);
}

static double fault_seconds(const struct pool *pool, const struct slow_tier *tier, double bytes)
{
	double transfer = tier->bandwidth > 0
				  ? fmax(pool->visit_bytes - SMALL_PAGE_BYTES, 0) / tier->bandwidth
				  : 0;

	if (pool->kind == POOL_CACHE)
		return tier->file_seconds *
			       reads_for_miss(bytes / pool->use->held_bytes, pool->edge) +
		       transfer;
	return pool->kind == POOL_MAPPED_FILE ? tier->file_seconds : tier->anonymous_seconds;
}

/*
 * Each visit to a page outside DRAM is a fault. Nothing counts the visits to busy pages, or those
 * that readings miss, so that memory stays. Compressed pages take DRAM too.
 */
static void trace_faults(struct line *line, const struct pool *pool, const struct slow_tier *tier)
{
	const struct pool_use *use = pool->use;
	bool is_file = pool->kind == POOL_MAPPED_FILE || pool->kind == POOL_CACHE;
	double kept = is_file || !(tier->compression > 0) ? 0 : 1 / tier->compression;
	double stays = fmax(fmax(pool->busy_bytes, use->unread_share * use->held_bytes),
			    pool->kind == POOL_HUGE ? use->sampled_bytes : use->cached_bytes);
	double doubt = pow(pool->parameters->fault_doubt, (double)pool->edge - NEED_ESTIMATE) /
		       (pool->edge == NEED_LOW ? pool->parameters->recency_penalty : 1);

	if (!pool->visits.count || isinf(fault_seconds(pool, tier, 0)))
		stays = use->held_bytes;
	for (double bytes = stays; bytes < use->held_bytes;
	     bytes = line_next_point(&pool->visits, bytes))
		line_add(line, bytes + kept * (use->held_bytes - bytes),
			 doubt * fault_seconds(pool, tier, bytes) * line_at(&pool->visits, bytes));
	line_add(line, use->held_bytes, 0);
}

int pool_line(struct line *line, struct counted_visits *counted, const struct curve_input *input,
	      const struct stretch *stretch, enum pool_kind kind, enum edge edge)
{
	const struct pool_use *use = &stretch->pools[kind];
	const struct line *sampled = &use->sampled[use->sampled[edge].count ? edge : NEED_ESTIMATE];
	struct pool pool = { input->parameters, use, sampled, edge, kind, counted };

	pool.miss = miss_of(input, use, kind);
	read_visits(&pool, &input->service->longest[kind], input->tier->faults);
	if (input->tier->faults)
		trace_faults(line, &pool, input->tier);
	else
		trace_addressed(line, &pool, input, stretch);
	line->failed |= pool.visits.failed;
	vec_free(&pool.visits);
	return line_status(line);
}

/*
 * A stream reads all that it touches in each lap. One that makes none shows its speed at the first
 * reading, but setting bits slows it, so a waiting core is taken to read as fast as in the probe.
 * With long strides it touches more than it reads, so it gets at most twice that. It writes back
 * from none to all of what it reads, which nothing shows: the geometric mean is the root of two.
 */
static double stream_traffic(const struct curve_input *input, const struct stretch *stretch,
			     const struct touch_series *touched, double wait)
{
	double page_seconds = input->evidence->page_stream_seconds > 0
				      ? input->evidence->page_stream_seconds
				      : page_read_seconds(input);
	double as_probe = wait * SMALL_PAGE_BYTES / page_seconds, seen = 0;

	if (touched->count)
		seen = fmax(touched->items[0].bytes / touched->items[0].seconds,
			    vec_last(touched)->bytes * stretch->laps / stretch->cpu_seconds);
	return M_SQRT2 *
	       fmax(as_probe, fmin(seen, input->parameters->stream_excess_max * as_probe));
}

/* A core that waits at random moves a line for each miss (Little's law), and one for each visit. */
double pool_traffic(const struct curve_input *input, const struct stretch *stretch,
		    enum pool_kind kind)
{
	const struct pool_use *use = &stretch->pools[kind];
	const struct touch_point *first = use->touched.items;
	double wait = use->wait[NEED_ESTIMATE] * line_at(&use->sampled[NEED_ESTIMATE], 0);
	struct miss miss = miss_of(input, use, kind);
	double misses = fmax(wait / miss_seconds(miss),
			     use->touched.count ? first->visits / first->seconds : 0);

	if (kind == POOL_CACHE)
		return use->touched.count ? first->bytes / first->seconds : 0;
	return stretch->stream_share * stream_traffic(input, stretch, &use->touched, wait) +
	       (1 - stretch->stream_share) * misses * LINE_BYTES;
}
