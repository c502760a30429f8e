#include "features/loads/attribution/view_main_columns.h"

static void add_columns(struct doc_node *table, const char *const *keys)
{
	for (; *keys; keys++)
		doc_columns(table, { *keys, NULL, DOC_CSV_LAST });
}

void view_main_columns(struct doc_node *table, enum attribution_key key)
{
	if (key != KEY_TYPE)
		add_columns(table, (const char *[]){ "type", "tier", NULL });
	if (key == KEY_REGION)
		add_columns(table, (const char *[]){ "depth", "start", "end", "mode", "node",
						     "own_samples", NULL });
	add_columns(table,
		    (const char *[]){ "share_low", "share_high", "estimate", "per_second", NULL });
}

static void add_type(struct doc_node *table, const struct memory_types *types,
		     const struct attribution_row *row)
{
	uint32_t type = row->splits[0].type;
	bool has_one = row->split_count == 1;

	doc_row(table, value_if(has_one, value_text(memory_type_name(types, type))),
		value_if(has_one, value_text(memory_type_tier_name(types, type))));
}

/* The row of the main table whose range has the label's start and path; NULL for N/A. */
static const struct loads_row *find_region(const struct loads_table *loads,
					   const struct label *label, struct buffer *path)
{
	vec_foreach(region, &loads->regions) {
		if (region->range == IOMEM_NONE ||
		    region->map->iomem.ranges.items[region->range].start != label->number)
			continue;
		buffer_truncate(path, 0);
		memory_map_path(region->map, region->range, path);
		if (string_equal(buffer_string(path), label->name))
			return region;
	}
	return NULL;
}

static void add_region(struct doc_node *table, const struct loads_table *loads,
		       const struct attribution_row *row)
{
	struct buffer path = { 0 };
	const struct loads_row *region = find_region(loads, row->labels, &path);
	struct iomem_range range =
		region ? region->map->iomem.ranges.items[region->range] : (struct iomem_range){ 0 };

	doc_row(table, value_count(range.depth), value_if(region, value_address(range.start)),
		value_if(region, value_address(range.end)),
		value_text(region ? memory_mode_name(region->mode) : NULL),
		value_id(region ? region->node : -1), value_count(row->amount.samples));
	if (table)
		table->doc->failed |= path.failed;
	buffer_free(&path);
}

void view_main_cells(struct doc_node *table, const struct attribution *attribution,
		     const struct attribution_table *rows, const struct attribution_row *row,
		     const struct loads_table *loads)
{
	struct loads_figures figures = loads_figures(loads, row->sums, &rows->sums);
	enum attribution_key key = attribution->query->keys[0];

	if (key != KEY_TYPE)
		add_type(table, &attribution->recording->types, row);
	if (key == KEY_REGION)
		add_region(table, loads, row);
	doc_row(table, value_if(figures.interval.known, value_share(figures.interval.low)),
		value_if(figures.interval.known, value_share(figures.interval.high)),
		value_estimate(figures.estimate), value_real(figures.per_second));
}
