#include "model/hot_set/page_table.h"

#include <math.h>

#include "base/stats.h"

#define BLOCKS_AFTER_MERGE 12
#define RUN_LENGTH_MAX 16
/* Published: the L2 cache and the slice of L3 that one core of a current server has, at least. */
#define OWN_CACHE_BYTES (2 * MIB)

/* Joins the two neighbours with the fewest draws, and renumbers @targets to match. */
static void join_smallest_blocks(struct page_table *table, size_t targets[PAGE_BLOCKS])
{
	struct page_block *blocks = table->blocks;
	size_t best = 0;

	for (size_t i = 1; i + 1 < table->block_count; i++)
		if (blocks[i].draws + blocks[i + 1].draws <
		    blocks[best].draws + blocks[best + 1].draws)
			best = i;
	blocks[best].draws += blocks[best + 1].draws;
	blocks[best].end = blocks[best + 1].end;
	table->block_count--;
	for (size_t i = best + 1; i < table->block_count; i++)
		blocks[i] = blocks[i + 1];
	for (size_t i = 0; i < PAGE_BLOCKS; i++)
		targets[i] -= targets[i] > best;
}

/* The number of samples is not known in advance, so blocks grow as samples come. */
static void merge_blocks(struct page_table *table)
{
	size_t targets[PAGE_BLOCKS]; /* for each old block, its new one */

	for (size_t i = 0; i < PAGE_BLOCKS; i++)
		targets[i] = i;
	while (table->block_count > BLOCKS_AFTER_MERGE)
		join_smallest_blocks(table, targets);
	table->block_draws = table->draws / BLOCKS_AFTER_MERGE;
	vec_foreach(page, &table->pages) {
		for (size_t i = 1; i < PAGE_BLOCKS; i++) {
			float weight = page->weights[i];

			page->weights[i] = 0;
			page->weights[targets[i]] += weight;
		}
	}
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
	if (block->draws >= table->block_draws + (begins_run ? 0 : RUN_LENGTH_MAX)) {
		if (table->block_count == PAGE_BLOCKS)
			merge_blocks(table);
		block = &table->blocks[table->block_count++];
		*block = (struct page_block){ .start = time };
	}
	block->draws++;
	block->end = time;
	table->draws++;
}

int page_table_add(struct page_table *table, const struct page_sample *sample)
{
	const struct page_key key = { (uint64_t)sample->group << PAGE_GROUP_SHIFT |
					      sample->id.object,
				      sample->id.offset >> SMALL_PAGE_SHIFT };
	struct sampled_page *page;

	if (!sample->weight)
		return 0;
	page = vec_find_or_add(&table->pages, &table->positions, &key,
			       (struct sampled_page){ key });
	if (!page)
		return -ENOMEM;
	count_draw(table, sample->time, (size_t)(page - table->pages.items) + 1);
	page->weights[table->block_count - 1] += (float)sample->weight;
	page->tag = sample->tag;
	page->samples += page->samples < UINT32_MAX;
	table->weight += (double)sample->weight;
	return 0;
}

void page_table_finish(struct page_table *table)
{
	hash_free(&table->positions);
	vec_sort(&table->pages, page_key_compare);
}

void page_table_free(struct page_table *table)
{
	hash_free(&table->positions);
	vec_free(&table->pages);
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
