#include "features/loads/view_loads.h"

#include <inttypes.h>

#include "base/units.h"
#include "features/inspect/view_recording.h"

struct loads_view {
	const struct loads_table *table;
	const struct memory_types *types;
};

static struct doc_node *begin_table(struct doc_node *section, const struct loads_view *view,
				    const char *key, bool is_shown,
				    const struct doc_column *columns, size_t count)
{
	const struct loads_table *loads = view->table;
	const struct doc_column figures[] = {
		{ "samples", "count" },
		{ "share", loads->measurement->weight == WEIGHT_TIME ? "of time" : "percentage" },
		{ "share_low" },
		{ "share_high" },
		{ NULL, "95% interval", DOC_OPTIONAL },
		{ "estimate", loads->counts->is_exact ? NULL : "estimate",
		  DOC_OPTIONAL | DOC_SPARE },
		{ "per_second", loads->counts->is_exact ? NULL : "per second",
		  DOC_OPTIONAL | DOC_SPARE },
		{ "page_bytes", "bytes", DOC_OPTIONAL },
		{ "tier", "tier", DOC_OPTIONAL | DOC_CSV_LAST | (count > 2 ? DOC_SPARE : 0) },
	};
	struct doc_node *table = doc_table_of(section, key, is_shown ? "" : NULL, columns, count);

	doc_add_columns(table, figures, ARRAY_SIZE(figures));
	return table;
}

static void add_figures(struct doc_node *table, const struct loads_view *view,
			const struct loads_row *row)
{
	struct interval interval = row->figures.interval;
	const char *range = interval.known ? doc_format(table, "%.1f-%.1f%%", interval.low * 100,
							interval.high * 100)
					   : NULL;

	/* Not grouped in thousands, so that scripts written for perf's table can read it. */
	doc_row(table, value_id((int64_t)row->sums.samples), value_share(row->figures.share),
		value_if(interval.known, value_share(interval.low)),
		value_if(interval.known, value_share(interval.high)), value_text(range),
		value_estimate(row->figures.estimate), value_real(row->figures.per_second),
		value_if(view->table->counts->has_page_bytes, value_bytes(row->page_bytes)),
		value_if(!row->mixes_tiers,
			 value_text(memory_type_tier_name(view->types, row->type))));
}

static struct value type_of(const struct loads_view *view, const struct loads_row *row)
{
	return value_text(memory_type_name(view->types, row->type));
}

static void add_types(struct doc_node *section, const struct loads_view *view, bool is_shown)
{
	static const struct doc_column columns[] = { { "type", "Memory type", DOC_SHRINKS } };
	struct doc_node *table = begin_table(section, view, "types", is_shown, columns, 1);

	vec_foreach(row, &view->table->types) {
		doc_row(table, type_of(view, row));
		add_figures(table, view, row);
	}
}

static void add_nodes(struct doc_node *section, const struct loads_view *view, bool is_shown)
{
	static const struct doc_column columns[] = { { "node", "Node" },
						     { "type", "Memory type", DOC_SHRINKS } };
	struct doc_node *table = begin_table(section, view, "nodes", is_shown, columns, 2);

	vec_foreach(row, &view->table->nodes) {
		doc_row(table, row->node < 0 ? value_missing("unknown") : value_id(row->node),
			type_of(view, row));
		add_figures(table, view, row);
	}
}

static void add_region(struct doc_node *table, const struct loads_view *view,
		       const struct loads_row *row)
{
	const struct iomem_range none = { .name = row->is_untranslated ? "no physical address"
								       : "not in the memory map" };
	bool is_listed = row->range != IOMEM_NONE;
	const struct iomem_range *range =
		is_listed ? &row->map->iomem.ranges.items[row->range] : &none;

	doc_row(table, value_text(range->name), value_count(range->depth),
		value_if(is_listed, value_address(range->start)),
		value_if(is_listed, value_address(range->end)),
		value_if(is_listed, value_text(doc_format(table, "%" PRIx64 "-%" PRIx64,
							  range->start, range->end))),
		type_of(view, row), value_text(memory_mode_name(row->mode)), value_id(row->node),
		value_count(row->own_samples));
	add_figures(table, view, row);
	doc_indent(table, range->depth);
}

static void add_regions(struct doc_node *section, const struct loads_view *view, bool is_shown)
{
	static const struct doc_column columns[] = {
		{ "region", "Region", DOC_SHRINKS },
		{ "depth" },
		{ "start" },
		{ "end" },
		{ NULL, "range", DOC_SPARE },
		{ "type", "type", DOC_SPARE },
		{ "mode", "mode", DOC_OPTIONAL },
		{ "node", "node", DOC_OPTIONAL | DOC_SPARE },
		{ "own_samples" },
	};
	struct doc_node *table =
		begin_table(section, view, "regions", is_shown, columns, ARRAY_SIZE(columns));

	vec_foreach(row, &view->table->regions)
		add_region(table, view, row);
}

struct doc_node *view_loads(struct doc_node *events, const struct loads *loads, size_t measurement,
			    enum loads_grouping shown, bool for_programs)
{
	const struct loads_table *table = &loads->tables.items[measurement];
	struct loads_view view = { table, &loads->recording->types };
	struct doc_node *section = doc_section(
		events, NULL, doc_format(events, "Event: %s", table->measurement->name));

	view_measurement(section, table->measurement);
	doc_field(section, "min_latency", NULL,
		  value_if(table->measurement->access == ACCESS_SLOW_LOADS,
			   value_count(table->measurement->min_latency)));
	doc_field(section, "samples", NULL, value_count(table->counts->all.samples));
	doc_field(section, "exact", NULL, value_bool(table->counts->is_exact));
	doc_field(section, "estimate", NULL, value_estimate(table->counts->total));
	doc_field(section, "untranslated", NULL, value_count(table->counts->untranslated));
	doc_field(section, "unlisted", NULL, value_count(table->counts->unlisted));
	doc_field(section, "other_ops", NULL,
		  value_if(measurement_has(table->measurement, TRAIT_EVERY_OP),
			   value_count(table->counts->other_ops)));
	add_types(section, &view, shown == LOADS_BY_TYPE);
	if (for_programs || shown == LOADS_BY_REGION) /* there may be thousands */
		add_regions(section, &view, shown == LOADS_BY_REGION);
	add_nodes(section, &view, shown == LOADS_BY_NODE);
	return section;
}

/* The timer source and watchpoints have their own words elsewhere. */
static const char *meaning_of(struct doc_node *section, const struct measurement *measurement)
{
	if (measurement_has(measurement, TRAIT_FROM_TICKS) ||
	    measurement_has(measurement, TRAIT_ONE_WORD))
		return "";
	switch (measurement->access) {
	case ACCESS_LOADS:
		return " Cache hits are included: this shows where the loaded data lives, not the traffic to it (see --access misses).";
	case ACCESS_MISSES:
		return " These are loads that no cache served; lines that the prefetcher brought in are not seen.";
	case ACCESS_SLOW_LOADS:
		return doc_format(section,
				  " Only loads slower than %u cycles are sampled, not all loads.",
				  measurement->min_latency);
	case ACCESS_WAITS:
		return " These are the accesses that no cache served, which are what the CPU waits for.";
	case ACCESS_FAULTS:
		return " Faults are first touches, not loads: they show where pages were placed, not how much they are used.";
	case ACCESS_OTHER:
		return " memtype does not know this event as a kind of memory access.";
	case ACCESS_STORES:
		break;
	}
	return "";
}

void view_loads_meaning(struct doc_node *section, const struct loads *loads, size_t measurement)
{
	const struct loads_table *table = &loads->tables.items[measurement];
	const char *noun = access_noun(table->measurement->access);
	const char *meaning = meaning_of(section, table->measurement), *amount;
	struct short_text samples = format_count(table->counts->all.samples);

	if (!table->counts->all.samples) {
		doc_paragraph(section, "No samples.");
		return;
	}
	if (table->counts->is_exact)
		amount = doc_format(section, "All %s %s were recorded", samples.text, noun);
	else if (isfinite(table->counts->total))
		amount =
			doc_format(section, "%s samples of %s%s %s", samples.text,
				   table->counts->total_is_counted ? "" : "an estimated ",
				   format_count(round_saturating(table->counts->total)).text, noun);
	else
		amount = doc_format(section, "%s samples of %s", samples.text, noun);
	doc_paragraph(
		section, "%s%s%s.%s%s", amount, loads->duration_ns ? " in " : "",
		loads->duration_ns ? format_duration(loads->duration_ns).text : "", meaning,
		table->counts->has_page_bytes
			? " Bytes are of the page that each fault landed on; the kernel may map its neighbours too."
			: "");
}

/* Without physical addresses only this tells memory from cache, so it is then always shown. */
static void add_levels(struct doc_node *section, const struct latencies *latencies,
		       size_t measurement)
{
	static const struct doc_column columns[] = {
		{ "level", "Served by" },
		{ "samples", "count" },
		{ "share", "percentage" },
		{ "cycles", "weight", DOC_OPTIONAL },
		{ "mean_cycles", "mean cycles", DOC_OPTIONAL },
	};
	const struct level_row *rows = latencies->tables.items[measurement].levels;
	struct doc_node *table = doc_table(section, "levels", "", columns);
	struct level_row all = { 0 };

	for (size_t level = 0; level < SERVED_LEVELS; level++) {
		all.periods += rows[level].periods;
		all.cycles += rows[level].cycles;
	}
	for (enum served_by level = 0; level < SERVED_LEVELS; level++) {
		struct level_row row = rows[level];

		if (row.samples)
			doc_row(table, value_text(served_by_name(level)), value_count(row.samples),
				value_share(row.periods / all.periods),
				value_if(row.cycles, value_count(row.cycles)),
				value_if(row.cycles, value_count((row.cycles + row.samples / 2) /
								 row.samples)));
	}
	if (recording_has_physical_addresses(latencies->recording))
		doc_verbose(table);
	else if (all.cycles)
		doc_paragraph(section, "The total weight is %s cycles.",
			      format_count(all.cycles).text);
}

void view_latency(struct doc_node *section, const struct latencies *latencies, size_t measurement)
{
	static const struct doc_column columns[] = {
		{ "type", "Memory type", DOC_SHRINKS },
		{ "samples", "count" },
		{ "cache_share", "from cache", DOC_OPTIONAL },
		{ "p50_cycles", "p50", DOC_OPTIONAL },
		{ "p90_cycles", "p90", DOC_OPTIONAL },
		{ "p99_cycles", "p99", DOC_OPTIONAL },
		{ "tier", NULL, DOC_CSV_LAST },
	};
	const struct recording *recording = latencies->recording;
	const struct latency_table *rows = &latencies->tables.items[measurement];
	bool times_l1_misses =
		measurement_has(&recording->measurements.items[measurement], TRAIT_EVERY_OP);
	struct doc_node *table = doc_table(
		section, "latency",
		times_l1_misses ? "Served from cache, and latency of L1 misses in core cycles"
				: "Served from cache, and latency in core cycles",
		columns);

	for (uint32_t type = 0; type < rows->types.count; type++) {
		const struct latency_row *row = &rows->types.items[type];

		if (row->samples)
			doc_row(table, value_text(memory_type_name(&recording->types, type)),
				value_count(row->samples),
				value_share(row->from_cache / row->with_source),
				value_estimate(latency_percentile(row, 0.5)),
				value_estimate(latency_percentile(row, 0.9)),
				value_estimate(latency_percentile(row, 0.99)),
				value_text(memory_type_tier_name(&recording->types, type)));
	}
	add_levels(section, latencies, measurement);
}
