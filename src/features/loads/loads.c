/* Rolls the segments that samples fell in up into rows by type, by node and by region. */
#include "features/loads/loads.h"

/* A region keeps its row from one map to the next as long as it is the same region. */
struct row_key {
	uint64_t first, second, third, fourth;
};

struct grouping {
	struct loads_rows *rows;
	struct hash numbers;
};

struct bin_view {
	const struct memory_map *map;
	const struct memory_segment *segment;
	struct block_sums sums;
	uint64_t page_bytes;
	int range;
};

/* Adds the bin to the row with @key, which starts as @first. Returns the row, or NULL. */
static struct loads_row *add_to_row(struct grouping *grouping, struct row_key key,
				    const struct loads_row *first, const struct bin_view *bin)
{
	struct loads_row *row = vec_find_or_add(grouping->rows, &grouping->numbers, &key, *first);

	if (!row)
		return NULL;
	block_sums_merge(&row->sums, &bin->sums);
	row->page_bytes += bin->page_bytes;
	if (row->node != first->node)
		row->node = -1;
	return row;
}

static int add_to_regions(struct grouping *regions, struct names *names, const struct bin_view *bin)
{
	const struct memory_segment *segment = bin->segment;
	struct loads_row first = { .type = segment->class.type,
				   .node = segment->node,
				   .map = bin->map,
				   .range = bin->range,
				   .is_untranslated = !segment->start };

	do {
		struct row_key key = { first.type, first.is_untranslated, UINT64_MAX };
		const struct iomem_range *range = NULL;
		struct loads_row *row;

		if (first.range != IOMEM_NONE) {
			range = &bin->map->iomem.ranges.items[first.range];
			first.mode = bin->map->classes[first.range].mode;
			key = (struct row_key){ range->start, range->end, range->depth,
						(uintptr_t)names_add(names, range->name) };
		}
		row = range && !key.fourth ? NULL : add_to_row(regions, key, &first, bin);
		if (!row)
			return -ENOMEM;
		if (first.range == bin->range)
			row->own_samples += bin->sums.samples;
		row->mixes_tiers |=
			memory_type_tier(bin->map->types, row->type) != segment->class.tier;
		if (range &&
		    row->type != first.type) /* a node or an override has only a part of it */
			row->type = bin->map->classes[first.range].type;
		first.range = range ? range->parent : IOMEM_NONE;
	} while (first.range != IOMEM_NONE);
	return 0;
}

static int compare_types(const void *left, const void *right)
{
	const struct loads_row *a = left, *b = right;

	if (a->type != MEMORY_UNKNOWN && b->type != MEMORY_UNKNOWN &&
	    a->figures.share != b->figures.share)
		return COMPARE(b->figures.share, a->figures.share);
	return memory_type_compare(a->type, b->type);
}

static int compare_nodes(const void *left, const void *right)
{
	const struct loads_row *a = left, *b = right;

	return a->node != b->node ? COMPARE((unsigned int)a->node, (unsigned int)b->node)
				  : memory_type_compare(a->type, b->type);
}

static int compare_regions(const void *left, const void *right)
{
	const struct loads_row *a = left, *b = right;
	const struct iomem_range *first, *second;

	if (a->range == IOMEM_NONE || b->range == IOMEM_NONE)
		return COMPARE((a->range == IOMEM_NONE) + a->is_untranslated,
			       (b->range == IOMEM_NONE) + b->is_untranslated);
	first = &a->map->iomem.ranges.items[a->range];
	second = &b->map->iomem.ranges.items[b->range];
	if (first->start != second->start)
		return COMPARE(first->start, second->start);
	return first->end != second->end ? COMPARE(second->end, first->end)
					 : COMPARE(first->depth, second->depth);
}

struct loads_figures loads_figures(const struct loads_table *table, const struct block_sums *part,
				   const struct block_sums *whole)
{
	struct block_share share = block_sums_share(part, whole);
	struct loads_figures figures = { share.whole > 0 ? share.part / share.whole : 0 };

	if (!table->counts->is_exact)
		figures.interval = block_share_interval(&share, table->counts->draws);
	figures.estimate = figures.share * table->counts->total;
	figures.per_second = figures.estimate * 1e9 / (double)table->duration_ns;
	return figures;
}

static void finish_rows(struct loads_rows *rows, const struct loads_table *table,
			int (*compare)(const void *, const void *))
{
	vec_foreach(row, rows)
		row->figures = loads_figures(table, &row->sums, &table->counts->all);
	vec_sort(rows, compare);
}

static int fill_rows(struct loads_table *table, const struct recording *recording)
{
	struct grouping types = { &table->types }, nodes = { &table->nodes },
			regions = { &table->regions };
	struct names names = { 0 };
	int ret = 0;

	for (size_t i = 0; !ret && i < table->counts->bins.count; i++) {
		const struct sample_bin *source = &table->counts->bins.items[i];
		const struct memory_map *map = &recording->maps.items[source->map]->map;
		struct bin_view bin = { map, &map->segments.items[source->segment],
					table->counts->by_block.rows.items[i], source->page_bytes,
					source->range };
		struct loads_row first = { .type = bin.segment->class.type,
					   .node = bin.segment->node };

		if (!add_to_row(&types, (struct row_key){ first.type }, &first, &bin) ||
		    !add_to_row(&nodes, (struct row_key){ first.type, (uint32_t)first.node },
				&first, &bin))
			ret = -ENOMEM;
		ret = ret ? ret : add_to_regions(&regions, &names, &bin);
	}
	finish_rows(&table->types, table, compare_types);
	finish_rows(&table->nodes, table, compare_nodes);
	finish_rows(&table->regions, table, compare_regions);
	hash_free(&types.numbers);
	hash_free(&nodes.numbers);
	hash_free(&regions.numbers);
	names_free(&names);
	return ret;
}

int loads_build(struct loads *loads, const struct model *model)
{
	*loads = (struct loads){ model->recording, .duration_ns = model_duration(model) };
	vec_foreach(counts, &model->counts)
		if (vec_append(&loads->tables, (struct loads_table){ counts->measurement, counts,
								     loads->duration_ns }) ||
		    fill_rows(vec_last(&loads->tables), model->recording))
			return -ENOMEM;
	return 0;
}

void loads_free(struct loads *loads)
{
	vec_foreach(table, &loads->tables) {
		vec_free(&table->types);
		vec_free(&table->nodes);
		vec_free(&table->regions);
	}
	vec_free(&loads->tables);
}
