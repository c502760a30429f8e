#include "features/loads/attribution/view_attribution.h"

#include <inttypes.h>

#include "base/units.h"
#include "features/inspect/view_recording.h"
#include "model/symbols/data_names.h"

#define KEY_COLUMNS_MAX 3

/* Those of a label's name, number and extra, where they are shown. */
static const struct doc_column key_columns[ATTRIBUTION_KEYS][KEY_COLUMNS_MAX] = {
	[KEY_TYPE] = { { "type", "Memory type", DOC_SHRINKS } },
	[KEY_TIER] = { { "tier", "Tier" } },
	[KEY_REGION] = { { "region", "Region", DOC_SHRINKS },
			 { "region_start", "start", DOC_SPARE } },
	[KEY_NODE] = { [1] = { "node", "Node" } },
	[KEY_LOCALITY] = { { "locality", "Locality" } },
	[KEY_PROCESS] = { { "process", "Process", DOC_SHRINKS }, { "pid", "PID" } },
	[KEY_THREAD] = { { "thread", "Thread", DOC_SHRINKS }, { "tid", "TID" } },
	[KEY_CGROUP] = { { "cgroup", "Cgroup", DOC_SHRINKS } },
	[KEY_CPU] = { [1] = { "cpu", "CPU" } },
	[KEY_MAPPING] = { { "mapping", "Mapping", DOC_SHRINKS },
			  { "mapping_start" },
			  { "mapping_bytes" } },
	[KEY_SYMBOL] = { { "symbol", "Symbol", DOC_SHRINKS } },
	[KEY_DSO] = { { "dso", "Code in", DOC_SHRINKS } },
	[KEY_PAGE] = { [1] = { "page", "Physical page" } },
	[KEY_TIME] = { [1] = { "time", "Seconds" } },
	[KEY_VARIABLE] = { { "variable", "Variable", DOC_SHRINKS },
			   [2] = { "variable_file", "File", DOC_SHRINKS | DOC_OPTIONAL } },
	[KEY_ALLOCATOR] = { { "allocator", "Allocated by", DOC_SHRINKS },
			    [2] = { "allocator_file", "File", DOC_SHRINKS | DOC_OPTIONAL } },
	[KEY_DATA] = { { "data", "Data", DOC_SHRINKS },
		       { "data_kind", "Kind" },
		       { "data_file", "File", DOC_SHRINKS | DOC_OPTIONAL } },
};

struct rows_view {
	const struct attribution *attribution;
	const struct attribution_table *rows;
	const struct loads_table *loads;
	enum rows_format format;
	struct doc_node *table;
	enum attribution_key keys[ATTRIBUTION_KEYS]; /* the query's come first */
	size_t key_count;
	uint32_t types[VALUE_SPLIT_PARTS]; /* of a split's parts; the last may stand for the rest */
	struct chart_part parts[VALUE_SPLIT_PARTS];
	size_t type_count;
	bool is_by_type;
	bool adds_main_columns;
	bool adds_tier; /* that of each row's type, unless the tier is a key of its own */
};

static void list_keys(struct rows_view *view, const struct attribution_query *query)
{
	memcpy(view->keys, query->keys, sizeof(view->keys));
	view->key_count = query->key_count;
	view->adds_main_columns = view->format == ROWS_FOR_CSV && query->wants_block_sums;
	view->is_by_type = attribution_key_position(query, KEY_TYPE) >= 0;
	view->adds_tier = view->is_by_type && attribution_key_position(query, KEY_TIER) < 0;
	for (enum attribution_key key = 0; view->format == ROWS_FOR_JSON && key < ATTRIBUTION_KEYS;
	     key++)
		if (attribution_key_position(query, key) < 0 &&
		    !(key == KEY_TIER && view->adds_tier))
			view->keys[view->key_count++] = key;
}

/*
 * Lists the types with the largest shares, sorted by number so that DRAM always gets the same
 * pattern.
 */
static void list_types(struct rows_view *view)
{
	const struct memory_types *types = &view->attribution->recording->types;
	size_t sampled = 0, named;

	vec_foreach(row, &view->loads->types)
		if (row->sums.samples && sampled++ < VALUE_SPLIT_PARTS)
			view->types[view->type_count++] = row->type;
	named = view->type_count - (sampled > VALUE_SPLIT_PARTS);
	qsort(view->types, named, sizeof(*view->types), compare_memory_types);
	view->parts[VALUE_SPLIT_PARTS - 1] = (struct chart_part){ "other types", CHART_GREY };
	for (size_t i = 0; i < named; i++)
		view->parts[i] = (struct chart_part){ memory_type_name(types, view->types[i]),
						      view_type_colour(view->types[i]) };
}

static bool shows_type_columns(const struct rows_view *view)
{
	return !view->is_by_type && view->type_count > 1;
}

static void add_last_columns(struct doc_node *table, const char *const *keys)
{
	for (; *keys; keys++)
		doc_columns(table, { *keys, NULL, DOC_CSV_LAST });
}

/*
 * Rows by type, node or region alone stand in for one of the report's main tables, so their CSV
 * ends with the columns of that table that they would otherwise lack.
 */
static void add_main_columns(struct doc_node *table, enum attribution_key key)
{
	if (key != KEY_TYPE)
		add_last_columns(table, (const char *[]){ "type", "tier", NULL });
	if (key == KEY_REGION)
		add_last_columns(table, (const char *[]){ "depth", "start", "end", "mode", "node",
							  "own_samples", NULL });
	add_last_columns(table, (const char *[]){ "share_low", "share_high", "estimate",
						  "per_second", NULL });
}

static void add_columns(struct rows_view *view)
{
	bool of_time = view->loads->measurement->weight == WEIGHT_TIME;

	for (size_t i = 0; i < view->key_count; i++)
		for (size_t part = 0; part < KEY_COLUMNS_MAX; part++)
			if (key_columns[view->keys[i]][part].key)
				doc_add_columns(view->table, &key_columns[view->keys[i]][part], 1);
	doc_columns(view->table, { "samples", "count" });
	doc_columns(view->table, { "share", of_time ? "of time" : "share" });
	doc_columns(view->table, { "page_bytes", "bytes", DOC_OPTIONAL });
	if (view->adds_tier)
		doc_columns(view->table, { "tier", "tier", DOC_CSV_LAST | DOC_SPARE });
	if (view->adds_main_columns)
		add_main_columns(view->table, view->keys[0]);
	if (view->format != ROWS_FOR_PEOPLE)
		return;
	for (size_t part = 0; part < view->type_count; part++) {
		doc_legend(view->table, view->parts[part].name, view->parts[part].colour);
		if (shows_type_columns(view))
			doc_columns(view->table, { NULL, view->parts[part].name, DOC_SPARE });
	}
	/* With one type, a row's split tells little. */
	doc_columns(view->table, { NULL, view->is_by_type ? "" : "split by type",
				   shows_type_columns(view) ? 0 : DOC_SPARE });
}

static struct value name_value(const struct rows_view *view, enum attribution_key key,
			       const struct label *label)
{
	if (view->format != ROWS_FOR_PEOPLE || key != KEY_MAPPING || label->number == NO_NUMBER)
		return value_text(label->name);
	return value_text(doc_format(view->table, "%s %s at %#" PRIx64, label->name,
				     format_size(label->extra).text, label->number));
}

/* People see the time since the start, with as many digits as the step has. */
static struct value time_value(const struct rows_view *view, uint64_t time)
{
	int digits = 9;

	if (view->format != ROWS_FOR_PEOPLE)
		return value_seconds(time);
	for (uint64_t step = view->attribution->time_step; digits && step % 10 == 0; step /= 10)
		digits--;
	return value_text(doc_format(view->table, "%.*f", digits,
				     (double)(time - view->attribution->time_origin) / NS_PER_SEC));
}

static struct value number_value(const struct rows_view *view, enum attribution_key key,
				 uint64_t number)
{
	if (number == NO_NUMBER)
		return value_missing(key == KEY_REGION ? NULL : "unknown");
	if (key == KEY_DATA)
		return value_text(data_kind_name((enum data_kind)number));
	if (key == KEY_TIME)
		return time_value(view, number);
	if (key == KEY_REGION || key == KEY_MAPPING || key == KEY_PAGE)
		return value_address(number);
	return value_id((int64_t)number);
}

/* People see a program or library without its folder. */
static struct value file_value(const struct rows_view *view, const char *path)
{
	const char *slash = path && view->format == ROWS_FOR_PEOPLE ? strrchr(path, '/') : NULL;

	return value_text(slash ? slash + 1 : path);
}

static void add_label(const struct rows_view *view, enum attribution_key key,
		      const struct label *label)
{
	const struct doc_column *columns = key_columns[key];

	if (columns[0].key)
		doc_row(view->table, name_value(view, key, label));
	if (columns[1].key)
		doc_row(view->table, number_value(view, key, label->number));
	if (key_names_data(key))
		doc_row(view->table, file_value(view, label_file(label)));
	else if (columns[2].key)
		doc_row(view->table,
			value_if(label->number != NO_NUMBER, value_bytes(label->extra)));
}

/* A row of one type has nothing to split, so its bar shows its share of the table. */
static void add_split(const struct rows_view *view, const struct attribution_row *row)
{
	double whole = view->is_by_type ? view->rows->all.weight : row->amount.weight;
	double weights[VALUE_SPLIT_PARTS] = { 0 };
	struct value bar = { .kind = VALUE_SPLIT };

	for (size_t i = 0; i < row->splits.count; i++) {
		size_t part = 0;

		while (part + 1 < view->type_count &&
		       view->types[part] != row->splits.items[i].type)
			part++;
		weights[part] += row->splits.items[i].amount.weight;
	}
	for (size_t part = 0; part < VALUE_SPLIT_PARTS; part++) {
		bar.split[part] = whole > 0 ? (float)(weights[part] / whole) : 0;
		if (part < view->type_count && shows_type_columns(view))
			doc_row(view->table, value_share(weights[part] / whole));
	}
	doc_row(view->table, bar);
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

static void add_main_cells(const struct rows_view *view, const struct attribution_row *row)
{
	const struct memory_types *types = &view->attribution->recording->types;
	struct loads_figures figures = loads_figures(view->loads, row->sums, &view->rows->sums);
	uint32_t type = row->splits.items[0].type;
	bool has_one_type = row->splits.count == 1;

	if (view->keys[0] != KEY_TYPE)
		doc_row(view->table,
			value_if(has_one_type, value_text(memory_type_name(types, type))),
			value_if(has_one_type, value_text(memory_type_tier_name(types, type))));
	if (view->keys[0] == KEY_REGION)
		add_region(view->table, view->loads, row);
	doc_row(view->table, value_if(figures.interval.known, value_share(figures.interval.low)),
		value_if(figures.interval.known, value_share(figures.interval.high)),
		value_estimate(figures.estimate), value_real(figures.per_second));
}

static void add_row(const struct rows_view *view, const struct attribution_row *row)
{
	const struct label none = { .number = NO_NUMBER };

	for (size_t i = 0; i < view->key_count; i++)
		add_label(view, view->keys[i],
			  i < view->attribution->query->key_count ? &row->labels[i] : &none);
	doc_row(view->table, value_count(row->amount.samples),
		value_share(row->amount.weight / view->rows->all.weight),
		value_if(view->loads->counts->has_page_bytes, value_bytes(row->amount.page_bytes)));
	if (view->adds_tier)
		doc_row(view->table,
			value_text(memory_type_tier_name(&view->attribution->recording->types,
							 row->splits.items[0].type)));
	if (view->adds_main_columns)
		add_main_cells(view, row);
	if (view->format == ROWS_FOR_PEOPLE)
		add_split(view, row);
}

static void add_left_out(struct doc_node *section, const char *key, bool is_known,
			 struct amount amount, double whole)
{
	struct doc_node *part = doc_section(section, key, NULL);

	doc_field(part, "samples", NULL, value_if(is_known, value_count(amount.samples)));
	doc_field(part, "share", NULL, value_if(is_known, value_share(amount.weight / whole)));
}

static void explain(struct doc_node *section, const struct rows_view *view)
{
	const struct attribution *attribution = view->attribution;
	const struct attribution_table *rows = view->rows;
	double whole = rows->all.weight > 0 ? rows->all.weight : 1;

	if (rows->omitted_rows)
		doc_paragraph(section, "%s more %s %s (count %s); --limit shows more.",
			      format_count(rows->omitted_rows).text,
			      rows->omitted_rows == 1 ? "row holds" : "rows hold",
			      format_percent(rows->omitted.weight / whole).text,
			      format_count(rows->omitted.samples).text);
	if (rows->filtered_out.samples && !rows->rows.count)
		doc_paragraph(
			section,
			"No sample matches --filter; --by with its key lists the values that there are.");
	else if (rows->filtered_out.samples)
		doc_paragraph(section,
			      "--filter leaves out %s (count %s); shares are still of all samples.",
			      format_percent(rows->filtered_out.weight / whole).text,
			      format_count(rows->filtered_out.samples).text);
	if (rows->rows.count && attribution_key_position(attribution->query, KEY_TIME) >= 0)
		doc_paragraph(section,
			      "Each step lasts %s. For --time, 0 is at %" PRIu64 ".%09" PRIu64 ".",
			      format_duration(attribution->time_step).text,
			      attribution->time_origin / NS_PER_SEC,
			      attribution->time_origin % NS_PER_SEC);
}

void view_attribution(struct doc_node *section, const struct attribution *attribution,
		      const struct loads_table *loads, size_t measurement, enum rows_format format)
{
	const struct attribution_table no_rows = { 0 };
	struct rows_view view = {
		.attribution = attribution,
		.rows = attribution ? &attribution->tables.items[measurement] : &no_rows,
		.loads = loads,
		.format = format,
		.table = doc_table_of(section, "rows", "", NULL, 0),
	};

	list_keys(&view, attribution ? attribution->query : &(struct attribution_query){ 0 });
	if (attribution)
		list_types(&view);
	add_columns(&view);
	for (size_t i = 0; i < view.rows->rows.count; i++)
		add_row(&view, &view.rows->rows.items[i]);
	doc_field(section, "omitted_rows", NULL,
		  value_if(attribution, value_count(view.rows->omitted_rows)));
	add_left_out(section, "omitted", attribution, view.rows->omitted, view.rows->all.weight);
	add_left_out(section, "filtered_out", attribution, view.rows->filtered_out,
		     view.rows->all.weight);
	if (attribution)
		explain(section, &view);
}

void view_attribution_query(struct doc_node *root, const struct attribution *attribution)
{
	bool is_by_time =
		attribution && attribution_key_position(attribution->query, KEY_TIME) >= 0;
	const char *keys = NULL;

	for (size_t i = 0; attribution && i < attribution->query->key_count; i++)
		keys = doc_format(root, "%s%s%s", keys ? keys : "", keys ? "," : "",
				  attribution_key_name(attribution->query->keys[i]));
	doc_field(root, "by", NULL, value_text(keys));
	doc_field(root, "time_step", NULL,
		  is_by_time ? value_seconds(attribution->time_step) : value_null());
	if (attribution)
		notes_add_all(&root->doc->notes, &attribution->notes);
}
