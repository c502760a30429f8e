#include "model/hot_set/page_table.h"

#include <math.h>

#include "base/stats.h"

#define BLOCKS_AFTER_MERGE 12
#define RUN_LENGTH_MAX 16
#define NEIGHBOURS UINT64_C(16)
#define PENDING_MAX 64
/* Published: the L2 cache and the slice of L3 that one core of a current server has, at least. */
#define OWN_CACHE_BYTES (2 * MIB)

/* Pages lie close together, so a group of them is looked up and sorted as one. */
struct neighbours {
	struct page_key key;		/* of the first */
	uint32_t positions[NEIGHBOURS]; /* each plus 1, or 0 for a page with no sample */
};

/* Joins the two neighbouring blocks with the fewest draws. The later one's weights are no fewer. */
static void join_smallest_blocks(struct page_table *table)
{
	struct page_block *blocks = table->blocks;
	size_t best = 0, last = --table->block_count;
	typeof(*table->weights) spare;

	for (size_t i = 1; i < last; i++)
		if (blocks[i].draws + blocks[i + 1].draws <
		    blocks[best].draws + blocks[best + 1].draws)
			best = i;
	for (size_t i = 0; i < table->weights[best].count; i++)
		table->weights[best + 1].items[i] += table->weights[best].items[i];
	blocks[best + 1].draws += blocks[best].draws;
	blocks[best + 1].start = blocks[best].start;
	spare = table->weights[best];
	for (size_t i = best; i < last; i++) {
		blocks[i] = blocks[i + 1];
		table->weights[i] = table->weights[i + 1];
	}
	spare.count = 0; /* a later block takes it, since new memory costs page faults */
	table->weights[last] = spare;
}

/* The number of samples is not known in advance, so blocks grow as samples come. */
static struct page_block *begin_block(struct page_table *table, uint64_t time)
{
	if (table->block_count == PAGE_BLOCKS) {
		while (table->block_count > BLOCKS_AFTER_MERGE)
			join_smallest_blocks(table);
		table->block_draws = table->draws / BLOCKS_AFTER_MERGE;
	}
	table->blocks[table->block_count] = (struct page_block){ .start = time };
	return &table->blocks[table->block_count++];
}

/* A block does not end inside a draw or a run, whose parts would then vouch for each other. */
static void count_draw(struct page_table *table, uint64_t time, size_t position)
{
	struct page_block *block = &table->blocks[table->block_count - !!table->block_count];
	bool begins_run = !table->samples || position != table->last_position ||
			  table->run_length == RUN_LENGTH_MAX;

	table->samples++;
	table->runs += begins_run;
	table->run_length = begins_run ? 1 : table->run_length + 1;
	table->last_position = position;
	if (table->block_count && time && time == block->end)
		return;
	if (block->draws >= table->block_draws + (begins_run ? 0 : RUN_LENGTH_MAX))
		block = begin_block(table, time);
	block->draws++;
	block->end = time;
	table->draws++;
}

static struct page_key neighbours_key(const struct page_sample *sample)
{
	return (struct page_key){ (uint64_t)sample->group << PAGE_GROUP_SHIFT | sample->id.object,
				  (sample->id.offset >> SMALL_PAGE_SHIFT) & -NEIGHBOURS };
}

/* Gives a new page the next position. Returns that of the sample's page, or -ENOMEM. */
static ssize_t position_of(struct page_table *table, const struct page_sample *sample,
			   uint64_t hash)
{
	const struct page_key key = neighbours_key(sample);
	ssize_t number = dense_hash_insert(&table->positions, &key, hash);
	struct neighbours *found;
	uint32_t *position;

	if (number < 0)
		return number;
	found = dense_hash_at(&table->positions, (size_t)number);
	position = &found->positions[(sample->id.offset >> SMALL_PAGE_SHIFT) % NEIGHBOURS];
	if (!*position && table->tallies.count < UINT32_MAX &&
	    !vec_append(&table->tallies, (struct page_tally){ 0 }))
		*position = (uint32_t)table->tallies.count;
	return *position ? (ssize_t)*position - 1 : -ENOMEM;
}

/* A sample misses the cache four times, so each loop fetches what the next one will use. */
static int count_pending(struct page_table *table)
{
	size_t block = table->block_count - !!table->block_count;
	const struct page_sample *samples = table->pending.items;
	size_t count = table->pending.count;
	uint64_t hashes[PENDING_MAX];
	ssize_t positions[PENDING_MAX];

	table->positions.key_size = sizeof(struct page_key);
	table->positions.entry_size = sizeof(struct neighbours);
	table->pending.count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct page_key key = neighbours_key(&samples[i]);

		hashes[i] = hash_key(&key, sizeof(key));
		dense_hash_prefetch_slot(&table->positions, hashes[i]);
	}
	for (size_t i = 0; i < count; i++)
		dense_hash_prefetch_entry(&table->positions, hashes[i]);
	for (size_t i = 0; i < count; i++) {
		positions[i] = position_of(table, &samples[i], hashes[i]);
		if (positions[i] < 0)
			return -ENOMEM;
		__builtin_prefetch(&table->tallies.items[positions[i]]);
		if ((size_t)positions[i] < table->weights[block].count)
			__builtin_prefetch(&table->weights[block].items[positions[i]]);
	}
	for (size_t i = 0; i < count; i++) {
		struct page_tally *tally = &table->tallies.items[positions[i]];

		count_draw(table, samples[i].time, (size_t)positions[i]);
		block = table->block_count - 1;
		if (vec_extend(&table->weights[block], table->tallies.count))
			return -ENOMEM;
		table->weights[block].items[positions[i]] += (float)samples[i].weight;
		tally->tag = samples[i].tag;
		tally->samples += tally->samples < UINT32_MAX;
		table->weight += (double)samples[i].weight;
	}
	return 0;
}

int page_table_add(struct page_table *table, const struct page_sample *sample)
{
	if (sample->weight && vec_append(&table->pending, *sample))
		return -ENOMEM;
	return table->pending.count == PENDING_MAX ? count_pending(table) : 0;
}

/* Lists the pages by key, and sets @before to the position that each had. */
static int list_pages(struct page_table *table, uint32_t *before)
{
	VEC(struct neighbours) sorted = { 0 };

	if (vec_reserve(&table->pages, table->tallies.count) ||
	    vec_extend(&sorted, table->positions.count))
		return -ENOMEM;
	for (size_t i = 0; i < sorted.count; i++)
		sorted.items[i] = *(struct neighbours *)dense_hash_at(&table->positions, i);
	vec_sort(&sorted, page_key_compare);
	vec_foreach(group, &sorted)
		for (size_t i = 0; i < NEIGHBOURS; i++)
			if (group->positions[i]) {
				before[table->pages.count] = group->positions[i] - 1;
				table->pages.items[table->pages.count++].key =
					(struct page_key){ group->key.object,
							   group->key.number + i };
			}
	vec_free(&sorted);
	for (size_t i = 0; i < table->pages.count; i++) {
		table->pages.items[i].tag = table->tallies.items[before[i]].tag;
		table->pages.items[i].samples = table->tallies.items[before[i]].samples;
	}
	return 0;
}

int page_table_finish(struct page_table *table)
{
	int ret = count_pending(table);
	size_t count = table->tallies.count;
	uint32_t *before = calloc(count + 1, sizeof(*before));
	float *weights = calloc(count + 1, sizeof(*weights));

	ret = ret || !before || !weights ? -ENOMEM : list_pages(table, before);
	dense_hash_free(&table->positions);
	vec_free(&table->tallies);
	for (size_t block = table->block_count; block < PAGE_BLOCKS; block++)
		vec_free(&table->weights[block]);
	for (size_t block = 0; !ret && block < table->block_count; block++) {
		ret = vec_extend(&table->weights[block], count);
		memcpy(weights, table->weights[block].items,
		       table->weights[block].count * sizeof(*weights));
		for (size_t i = 0; !ret && i < count; i++)
			table->weights[block].items[i] = weights[before[i]];
	}
	free(before);
	free(weights);
	return ret;
}

void page_table_free(struct page_table *table)
{
	dense_hash_free(&table->positions);
	vec_free(&table->tallies);
	vec_free(&table->pending);
	vec_free(&table->pages);
	for (size_t block = 0; block < PAGE_BLOCKS; block++)
		vec_free(&table->weights[block]);
	*table = (struct page_table){ 0 };
}

static int compare_group(const void *group, const void *item)
{
	const struct sampled_page *page = item;

	return COMPARE(*(const uint32_t *)group, page->key.object >> PAGE_GROUP_SHIFT);
}

static const struct sampled_page *first_of_group(const struct page_table *table, uint32_t group)
{
	size_t at = vec_lower_bound(&table->pages, &group, compare_group);

	return at ? &table->pages.items[at] : table->pages.items;
}

struct page_slice page_table_groups(const struct page_table *table, uint32_t first, uint32_t end)
{
	return (struct page_slice){ table, first_of_group(table, first),
				    first_of_group(table, end) };
}

/*
 * A line misses again only after the whole cache has been replaced. So a page gets at most its part
 * of the cache's size of the misses, and one with clearly more samples than that is in the cache.
 */
struct page_counts page_slice_count(struct page_slice pages, uint64_t page_bytes)
{
	uint64_t unit = page_bytes / SMALL_PAGE_BYTES;
	struct page_counts counts = { 0 };
	double most, count = 0;

	for (const struct sampled_page *page = pages.first; page != pages.end; page++)
		counts.samples += page->samples;
	most = counts.samples * (double)page_bytes / OWN_CACHE_BYTES;
	for (const struct sampled_page *page = pages.first; page != pages.end; page++) {
		count += page->samples;
		if (page + 1 != pages.end && page[1].key.object == page->key.object &&
		    page[1].key.number / unit == page->key.number / unit)
			continue;
		*(count < 2 ? &counts.once : count < 3 ? &counts.twice : &counts.more) += 1;
		counts.cached += count > pow(sqrt(most) + Z_95, 2);
		count = 0;
	}
	return counts;
}
