#include "features/plan/sizing/wait_pages.h"

#include <math.h>

#define LINE_BYTES 64
#define FIRST_FOLD_NS (100 * NS_PER_MS)
#define NO_POOL POOLS_MAX

struct page_key {
	uint32_t pool; /* NO_POOL for memory that no reading has */
	uint32_t pid;  /* 0 for a shared object */
	uint64_t number;
};

/* A page of any size. */
struct wait_page {
	struct page_key key;
	uint64_t lines; /* a bit for each cache line that was sampled */
	double count;
	struct wait_sum sum;
	float folds[WAIT_FOLDS];
};

#define PAGES_INIT HASH_INIT(struct wait_page, sizeof(struct page_key))

void wait_pages_init(struct wait_pages *waits)
{
	*waits = (struct wait_pages){ .pages = PAGES_INIT, .fold_ns = FIRST_FOLD_NS };
}

void wait_pages_free(struct wait_pages *waits)
{
	hash_free(&waits->pages);
}

static void add_sum(struct wait_sum *sum, struct wait_sum more)
{
	sum->all += more.all;
	sum->on_slow += more.on_slow;
}

static size_t fold_at(struct wait_pages *waits, uint64_t time)
{
	uint64_t elapsed;

	waits->start = waits->start ? waits->start : time;
	elapsed = time - MIN_OF(time, waits->start);
	for (; elapsed / waits->fold_ns >= WAIT_FOLDS; waits->fold_ns *= 2)
		hash_foreach(struct wait_page, page, &waits->pages)
			for (size_t i = 0; i < WAIT_FOLDS; i++)
				page->folds[i] = i < WAIT_FOLDS / 2 ? page->folds[2 * i] +
									      page->folds[2 * i + 1]
								    : 0;
	return elapsed / waits->fold_ns;
}

int wait_pages_add(struct wait_pages *waits, const struct wait_sample *sample)
{
	struct page_key key = { NO_POOL, sample->pid, sample->address / SMALL_PAGE_BYTES };
	struct wait_sum sum = { sample->weight, sample->is_on_slow ? sample->weight : 0 };
	size_t fold = fold_at(waits, sample->time);
	struct wait_page *page;

	if (!sample->address) {
		add_sum(&waits->unknown, sum);
		return 0;
	}
	page = hash_insert(&waits->pages, &key);
	if (!page)
		return -ENOMEM;
	page->lines |= UINT64_C(1) << sample->address % SMALL_PAGE_BYTES / LINE_BYTES;
	page->count++;
	page->folds[fold] += (float)sample->weight;
	add_sum(&page->sum, sum);
	waits->samples++;
	return 0;
}

static int merge_page(struct hash *pages, struct page_key key, const struct wait_page *from)
{
	struct wait_page *to = hash_insert(pages, &key);

	if (!to)
		return -ENOMEM;
	to->lines |= from->lines;
	to->count += from->count;
	add_sum(&to->sum, from->sum);
	for (size_t i = 0; i < WAIT_FOLDS; i++)
		to->folds[i] += from->folds[i];
	return 0;
}

static struct page_key pooled_key(const struct touch_history *history, struct page_key key)
{
	const struct pooled_range *range =
		touch_history_find(history, key.pid, key.number * SMALL_PAGE_BYTES);

	if (!range || range->pool == POOL_CODE)
		return key;
	if (range->pool < POOL_FIRST_SHARED && !range->origin)
		return (struct page_key){ range->pool, key.pid, key.number };
	/* Forked processes, and most others, have a file or shared memory at one address. */
	return (struct page_key){ range->pool, 0,
				  key.number - (range->pool < POOL_FIRST_SHARED
							? 0
							: range->origin / SMALL_PAGE_BYTES) };
}

/*
 * A line misses again only after the whole cache has been replaced, so it has at most one miss in
 * as many as the cache has lines. A page whose lines are sampled clearly more often is cached.
 */
static bool is_cached(const struct wait_page *page, double most_for_line)
{
	double lines = __builtin_popcountll(page->lines), repeats = page->count - lines;
	double expected = lines * (most_for_line / -expm1(-most_for_line) - 1);

	return repeats >= 2 && repeats > expected + 3 * sqrt(expected);
}

static int compare_falling(const void *left, const void *right)
{
	return COMPARE(*(const double *)right, *(const double *)left);
}

static int count_page(struct pool *pool, const struct wait_page *page)
{
	pool->samples += page->count;
	pool->sampled_once += page->count == 1;
	pool->sampled_twice += page->count == 2;
	return page->count > 1 ? vec_append(&pool->repeats, page->count) : 0;
}

struct ranked_range {
	double rank_weight; /* first, for compare_falling() */
	double held_out;
};

/* Ranges with the same rank share their held-out weight, as if they were in a random order. */
static void add_fold(struct pool *pool, struct ranked_range *ranges, size_t count)
{
	qsort(ranges, count, sizeof(*ranges), compare_falling);
	for (size_t first = 0, end = 0; first < count && ranges[first].rank_weight > 0;
	     first = end) {
		double sum = 0;

		for (; end < count && ranges[end].rank_weight == ranges[first].rank_weight; end++)
			sum += ranges[end].held_out;
		for (size_t i = first; i < end; i++)
			pool->held_out.items[i] += sum / (double)(end - first);
	}
}

static int rank_ranges(struct pool *pool, uint32_t number, const struct hash *huge_pages)
{
	struct ranked_range *ranges = calloc(huge_pages->count + 1, sizeof(*ranges));
	double total = 0, so_far = 0;
	int ret = ranges ? 0 : -ENOMEM;

	for (size_t fold = 0; !ret && fold < WAIT_FOLDS; fold++) {
		size_t count = 0;

		hash_foreach(const struct wait_page, page, huge_pages) {
			if (page->key.pool != number)
				continue;
			ranges[count] = (struct ranked_range){ 0, page->folds[fold] };
			for (size_t i = 0; i < WAIT_FOLDS; i++)
				ranges[count].rank_weight += i == fold ? 0 : page->folds[i];
			total += ranges[count++].held_out;
		}
		ret = vec_extend(&pool->held_out, count);
		if (!ret)
			add_fold(pool, ranges, count);
	}
	vec_foreach(share, &pool->held_out)
		*share = so_far += total > 0 ? *share / total : 0;
	free(ranges);
	return ret;
}

/* Too few ticks fall on each warm page to tell. But a pool that fits in the cache mostly hits. */
static void discount_small_pools(struct wait_pages *waits, const struct touch_history *history,
				 double cache_bytes)
{
	for (size_t i = 0; i < history->pool_count; i++) {
		const struct pool *pool = &history->pools[i];
		double used = (pool->sampled_once + (double)pool->repeats.count) * SMALL_PAGE_BYTES;

		vec_foreach(point, &pool->touches)
			used = fmax(used, point->bytes);
		if (pool->has_huge_pages || !pool->touches.count || used >= cache_bytes)
			continue;
		waits->cached += waits->by_pool[i].all * (1 - used / cache_bytes);
		waits->cached_bytes += round_saturating(used);
		waits->by_pool[i].all *= used / cache_bytes;
		waits->by_pool[i].on_slow *= used / cache_bytes;
	}
}

/* Memory that no reading has is small, or came and went: it is among the busiest. */
static int sort_page(struct wait_pages *waits, struct touch_history *history,
		     const struct wait_page *page, struct hash *huge_pages)
{
	struct page_key huge = page->key;

	add_sum(huge.pool == NO_POOL ? &waits->unpooled : &waits->by_pool[huge.pool], page->sum);
	if (huge.pool == NO_POOL)
		return 0;
	if (!history->pools[huge.pool].has_huge_pages &&
	    count_page(&history->pools[huge.pool], page))
		return -ENOMEM;
	huge.number /= HUGE_PAGE_BYTES / SMALL_PAGE_BYTES;
	return merge_page(huge_pages, huge, page);
}

int wait_pages_pool(struct wait_pages *waits, struct touch_history *history, uint64_t cache_bytes)
{
	struct hash pages = PAGES_INIT, huge_pages = PAGES_INIT;
	double most_for_line = waits->samples * LINE_BYTES / (double)cache_bytes;
	int ret = 0;

	hash_foreach(const struct wait_page, page, &waits->pages)
		ret = ret ? ret : merge_page(&pages, pooled_key(history, page->key), page);
	hash_foreach(const struct wait_page, page, &pages) {
		if (cache_bytes && is_cached(page, most_for_line)) {
			waits->cached += page->sum.all;
			waits->cached_bytes += SMALL_PAGE_BYTES;
		} else if (!ret) {
			ret = sort_page(waits, history, page, &huge_pages);
		}
	}
	hash_foreach(const struct wait_page, page, &huge_pages)
		if (!ret && history->pools[page->key.pool].has_huge_pages)
			ret = count_page(&history->pools[page->key.pool], page);
	for (uint32_t i = 0; !ret && i < history->pool_count; i++) {
		vec_sort(&history->pools[i].repeats, compare_falling);
		ret = rank_ranges(&history->pools[i], i, &huge_pages);
	}
	discount_small_pools(waits, history, (double)cache_bytes);
	add_sum(&waits->by_pool[POOL_SMALL_PAGES], waits->unpooled);
	hash_free(&pages);
	hash_free(&huge_pages);
	return ret;
}
