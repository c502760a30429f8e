/* Counts the weight of each page in each block of samples. */
#include "features/plan/hot_set/hot_set.h"

#include <sys/mman.h>
#include <unistd.h>

#define BLOCKS_AFTER_MERGE 12
#define RUN_LENGTH_MAX 16
#define OPEN_WEIGHT_MAX ((UINT64_C(1) << 38) - 1)

/* An object is cut into regions, so that a page's key fits one word. */
struct region {
	uint64_t object, high_bits;
	uint64_t number;
};

/*
 * Rounds a double to ten bits of fraction, which may carry into the exponent. It is free of
 * branches on the weight, like its inverse: they would be mispredicted all the time.
 */
static inline uint16_t pack_weight(uint64_t weight)
{
	uint64_t small_bias = (uint64_t)(weight < 1024) << 10, bits;
	double real = (double)(int64_t)(MIN_OF(weight, UINT64_C(1) << 62) + small_bias);

	memcpy(&bits, &real, sizeof(bits));
	return (uint16_t)(((bits + (UINT64_C(1) << 41)) >> 42) - ((1023 + 9) << 10) - small_bias);
}

static inline void add_packed(uint16_t *packed, uint64_t weight)
{
	*packed = pack_weight(add_saturating(hot_weight_unpack(*packed), weight));
}

static inline void close_page(struct hot_page *page)
{
	add_packed(&page->weights[page->open_block], page->open_weight);
	page->open_weight = 0;
}

static inline size_t home_slot(const struct hot_set *set, uint64_t hash)
{
	return (hash >> 32) * set->index_slots >> 32;
}

static inline size_t next_slot(const struct hot_set *set, size_t slot)
{
	return slot + 1 == set->index_slots ? 0 : slot + 1;
}

/* The first slot from @slot on that is free, or may hold the page with @hash. */
static inline size_t probe(const struct hot_set *set, uint64_t hash, size_t slot)
{
	while (set->index[slot] && (set->index[slot] ^ hash) & ~set->position_mask)
		slot = next_slot(set, slot);
	return slot;
}

static inline struct hot_page *page_in(const struct hot_set *set, size_t slot)
{
	return &set->pages.items[(set->index[slot] & set->position_mask) - 1];
}

static inline void fill_slot(struct hot_set *set, size_t slot, uint64_t hash, size_t position)
{
	set->index[slot] = ((uint32_t)hash & ~set->position_mask) | ((uint32_t)position + 1);
}

/*
 * Samples land all over the tables, and TLB misses took a quarter of the time. The advice covers
 * the whole of malloc's mapping, since realloc() would have to copy one that it had split.
 */
static void ask_for_huge_pages(void *memory, size_t size)
{
	size_t lead = (uintptr_t)memory % (size_t)getpagesize();

	if (size >= 4 * MIB)
		madvise((char *)memory - lead, lead + size, MADV_HUGEPAGE);
}

static int grow_pages(struct hot_set *set, size_t count)
{
	if (vec_reserve(&set->pages, count))
		return -ENOMEM;
	ask_for_huge_pages(set->pages.items, set->pages.capacity * sizeof(struct hot_page));
	return 0;
}

/* The old index goes first, so that the two are never held together. */
static int grow_index(struct hot_set *set)
{
	size_t slots = MAX_OF(set->index_slots / 2 * 3, 256);

	free(set->index);
	set->index = slots <= UINT32_MAX ? calloc(slots, sizeof(*set->index)) : NULL;
	set->index_slots = set->index ? slots : 0;
	if (!set->index)
		return -ENOMEM;
	ask_for_huge_pages(set->index, slots * sizeof(*set->index));
	set->position_mask = UINT32_MAX >> __builtin_clz((uint32_t)slots);
	for (size_t i = 0; i < set->pages.count; i++) {
		uint64_t hash = hash_mix(set->pages.items[i].key);
		size_t slot = home_slot(set, hash), ahead = MIN_OF(i + 16, set->pages.count - 1);

		__builtin_prefetch(
			&set->index[home_slot(set, hash_mix(set->pages.items[ahead].key))]);
		while (set->index[slot])
			slot = next_slot(set, slot);
		fill_slot(set, slot, hash, i);
	}
	return 0;
}

/* There is room for a new one. */
static inline struct hot_page *find_page(struct hot_set *set, const struct hot_pending *sample)
{
	size_t slot = probe(set, sample->hash, sample->slot);

	while (set->index[slot] && page_in(set, slot)->key != sample->key)
		slot = probe(set, sample->hash, next_slot(set, slot));
	if (!set->index[slot]) {
		fill_slot(set, slot, sample->hash, set->pages.count);
		set->pages.items[set->pages.count++] = (struct hot_page){ .key = sample->key };
	}
	return page_in(set, slot);
}

static void count_sample(struct hot_set *set, const struct hot_pending *sample)
{
	struct hot_page *page = find_page(set, sample);
	size_t block = set->block_count - 1;

	if (page->open_block != block || sample->weight > OPEN_WEIGHT_MAX - page->open_weight)
		close_page(page);
	page->open_block = block % HOT_BLOCKS;
	page->tag = sample->tag % HOT_TAGS;
	if (unlikely(sample->weight > OPEN_WEIGHT_MAX))
		add_packed(&page->weights[block], sample->weight);
	else
		page->open_weight = (page->open_weight + sample->weight) & OPEN_WEIGHT_MAX;
}

static int count_pending(struct hot_set *set)
{
	size_t count = set->pending_count, most_pages = set->pages.count + count;

	set->pending_count = 0;
	while (most_pages >= set->index_slots / 6 * 5)
		if (grow_index(set))
			return -ENOMEM;
	if (most_pages > set->pages.capacity && grow_pages(set, most_pages))
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		struct hot_pending *sample = &set->pending[i];

		sample->slot = probe(set, sample->hash, home_slot(set, sample->hash));
		if (set->index[sample->slot]) {
			__builtin_prefetch(page_in(set, sample->slot));
			__builtin_prefetch(&page_in(set, sample->slot)->weights[HOT_BLOCKS - 1]);
		}
	}
	for (size_t i = 0; i < count; i++)
		count_sample(set, &set->pending[i]);
	return 0;
}

/* Joins the two neighbours with the fewest draws, and renumbers @targets to match. */
static void join_smallest_blocks(struct hot_set *set, size_t targets[HOT_BLOCKS])
{
	struct hot_block *blocks = set->blocks;
	size_t best = 0;

	for (size_t i = 1; i + 1 < set->block_count; i++)
		if (blocks[i].draws + blocks[i + 1].draws <
		    blocks[best].draws + blocks[best + 1].draws)
			best = i;
	blocks[best].draws += blocks[best + 1].draws;
	blocks[best].end = blocks[best + 1].end;
	set->block_count--;
	for (size_t i = best + 1; i < set->block_count; i++)
		blocks[i] = blocks[i + 1];
	for (size_t i = 0; i < HOT_BLOCKS; i++)
		targets[i] -= targets[i] > best;
}

/* The number of samples is not known in advance, so blocks grow as they come. */
static void merge_blocks(struct hot_set *set)
{
	size_t targets[HOT_BLOCKS];	   /* for each old block, its new one */
	size_t firsts[HOT_BLOCKS] = { 0 }; /* for each new block, the first of its old ones */
	size_t joined[HOT_BLOCKS] = { 0 }, joins = 0; /* the other old ones, last first */

	for (size_t i = 0; i < HOT_BLOCKS; i++)
		targets[i] = i;
	while (set->block_count > BLOCKS_AFTER_MERGE)
		join_smallest_blocks(set, targets);
	set->block_draws = set->draws / BLOCKS_AFTER_MERGE;
	for (size_t i = HOT_BLOCKS; i--;) {
		firsts[targets[i]] = i;
		if (i && targets[i] == targets[i - 1])
			joined[joins++] = i;
	}
	vec_foreach(page, &set->pages) {
		uint16_t *weights = page->weights;

#pragma GCC unroll 4
		for (size_t i = 0; i < HOT_BLOCKS - BLOCKS_AFTER_MERGE; i++)
			add_packed(&weights[joined[i] - 1], hot_weight_unpack(weights[joined[i]]));
#pragma GCC unroll 16
		for (size_t i = 0; i < HOT_BLOCKS; i++)
			weights[i] = i < BLOCKS_AFTER_MERGE ? weights[firsts[i]] : 0;
		page->open_block = targets[page->open_block] % HOT_BLOCKS;
	}
}

static int begin_block(struct hot_set *set, uint64_t time)
{
	if (count_pending(set))
		return -ENOMEM;
	if (set->block_count == HOT_BLOCKS)
		merge_blocks(set);
	set->blocks[set->block_count++] = (struct hot_block){ .start = time };
	return 0;
}

/*
 * A block never ends inside a draw or a run, or correlated samples would be on both sides of a
 * held-out test.
 */
static int count_draw(struct hot_set *set, uint64_t time, uint64_t key)
{
	struct hot_block *block = set->block_count ? &set->blocks[set->block_count - 1] : NULL;
	bool begins_run = key != set->last_key || set->run_length == RUN_LENGTH_MAX;

	set->samples++;
	set->runs += begins_run;
	set->run_length = begins_run ? 1 : set->run_length + 1;
	set->last_key = key;
	if (block && time && time == block->end)
		return 0;
	if (!block || block->draws >= set->block_draws + (begins_run ? 0 : RUN_LENGTH_MAX)) {
		if (begin_block(set, time))
			return -ENOMEM;
		block = &set->blocks[set->block_count - 1];
	}
	block->draws++;
	block->end = time;
	set->draws++;
	return 0;
}

/* 0 when out of memory. */
static uint64_t region_number(struct hot_set *set, uint64_t object, uint64_t high_bits)
{
	struct region *region;

	if (likely(set->last_region && object == set->last_object &&
		   high_bits == set->last_high_bits))
		return set->last_region;
	if (!set->regions.entry_size)
		set->regions = HASH_INIT(struct region, offsetof(struct region, number));
	region = hash_insert(&set->regions, &(struct region){ object, high_bits });
	if (!region)
		return 0;
	if (!region->number)
		region->number = set->regions.count;
	set->last_object = object;
	set->last_high_bits = high_bits;
	return set->last_region = region->number;
}

int hot_set_add(struct hot_set *set, const struct hot_sample *sample)
{
	uint64_t region =
		region_number(set, sample->id.object, sample->id.offset >> HOT_REGION_SHIFT);
	uint64_t key = region << 32 | (uint32_t)(sample->id.offset >> HOT_PAGE_SHIFT);
	uint64_t hash = hash_mix(key);

	if (unlikely(!sample->weight))
		return region ? 0 : -ENOMEM;
	if (!region || count_draw(set, sample->time, key))
		return -ENOMEM;
	if (likely(set->index))
		__builtin_prefetch(&set->index[home_slot(set, hash)]);
	set->pending[set->pending_count++] =
		(struct hot_pending){ key, hash, sample->weight, sample->tag };
	return set->pending_count == ARRAY_SIZE(set->pending) ? count_pending(set) : 0;
}

static void sort_few_pages(struct hot_page *pages, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct hot_page page = pages[i];
		size_t at = i;

		for (; at && pages[at - 1].key > page.key; at--)
			pages[at] = pages[at - 1];
		pages[at] = page;
	}
}

/* A radix sort in place, on the highest bits that differ: qsort() would take a copy. */
static void sort_pages(struct hot_page *pages, size_t count)
{
	size_t next[256] = { 0 }, ends[256], total = 0;
	uint64_t differing = 0;
	int shift;

	if (count < 24) {
		sort_few_pages(pages, count);
		return;
	}
	for (size_t i = 1; i < count; i++)
		differing |= pages[i].key ^ pages[0].key;
	shift = MAX_OF(56 - __builtin_clzll(differing | 1), 0);
	for (size_t i = 0; i < count; i++)
		next[pages[i].key >> shift & 255]++;
	for (size_t digit = 0; digit < 256; digit++) {
		ends[digit] = total + next[digit];
		next[digit] = total;
		total = ends[digit];
	}
	for (size_t digit = 0, start = 0; digit < 256; start = ends[digit++]) {
		while (next[digit] < ends[digit]) {
			struct hot_page page = pages[next[digit]];
			size_t place = next[page.key >> shift & 255]++;

			if ((page.key >> shift & 255) != digit)
				pages[next[digit]] = pages[place];
			pages[place] = page;
		}
		if (shift)
			sort_pages(pages + start, ends[digit] - start);
	}
}

int hot_set_finish(struct hot_set *set)
{
	if (count_pending(set))
		return -ENOMEM;
	free(set->index);
	set->index = NULL;
	set->index_slots = 0;
	vec_foreach(page, &set->pages)
		close_page(page);
	sort_pages(set->pages.items, set->pages.count);
	return 0;
}

void hot_set_free(struct hot_set *set)
{
	vec_free(&set->pages);
	hash_free(&set->regions);
	free(set->index);
	*set = (struct hot_set){ 0 };
}
