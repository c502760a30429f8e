#include "features/inspect/view_map.h"

#include <inttypes.h>

#include "base/units.h"

#define BRIEF_TREE_ROWS 12
#define LARGE_RANGE                                                                                \
	(64 * MIB) /* above the kernel's image and the scraps between firmware's tables */

struct range_summary {
	uint32_t type;
	int node;
	bool mixes_tiers;
	bool mixes_types;
};

/* A range has a node, or an overridden type, if its segments agree on one. */
static struct range_summary summarize(const struct memory_map *map, size_t index)
{
	const struct iomem_range *range = &map->iomem.ranges.items[index];
	const struct memory_segment *segment = memory_map_find(map, MAX_OF(range->start, 1));
	struct range_summary summary = { segment->class.type, segment->node };
	enum memory_tier tier = segment->class.tier;
	bool mixes_nodes = false;

	while (segment->end < range->end) {
		segment++;
		summary.mixes_types |= segment->class.type != summary.type;
		summary.mixes_tiers |= segment->class.tier != tier;
		mixes_nodes |=
			segment->node >= 0 && summary.node >= 0 && segment->node != summary.node;
		summary.node = MAX_OF(summary.node, segment->node);
	}
	if (summary.mixes_types)
		summary.type = map->classes[index].type;
	if (mixes_nodes)
		summary.node = -1;
	return summary;
}

static struct value range_text(struct doc_node *table, uint64_t start, uint64_t end)
{
	return value_text(doc_format(table, "%08" PRIx64 "-%08" PRIx64, start, end));
}

/* The ranges within one follow it, at a greater depth. */
static bool holds_large_memory(const struct memory_map *map, size_t index)
{
	const struct iomem_range *ranges = map->iomem.ranges.items;

	for (size_t i = index; i < map->iomem.ranges.count; i++) {
		if (i > index && ranges[i].depth <= ranges[index].depth)
			break;
		if (map->classes[i].is_memory && ranges[i].end - ranges[i].start >= LARGE_RANGE - 1)
			return true;
	}
	return false;
}

static void add_ranges(struct doc_node *root, const struct memory_map *map, bool only_large)
{
	static const struct doc_column columns[] = {
		{ "region", "Region", DOC_SHRINKS },
		{ "depth" },
		{ "start" },
		{ "end" },
		{ NULL, "range" },
		{ "bytes", "size" },
		{ "type" },
		{ NULL, "type", DOC_SPARE },
		{ "mode", "mode", DOC_OPTIONAL },
		{ "node", "node", DOC_OPTIONAL | DOC_SPARE },
		{ "tier", NULL, DOC_CSV_LAST },
	};
	struct doc_node *table = doc_table(root, "regions", "", columns);

	for (size_t i = 0; i < map->iomem.ranges.count; i++) {
		const struct iomem_range *range = &map->iomem.ranges.items[i];
		struct range_summary summary = summarize(map, i);
		struct value type = value_text(memory_type_name(map->types, summary.type));

		if (only_large && !holds_large_memory(map, i))
			continue;
		doc_row(table, value_text(range->name), value_count(range->depth),
			value_address(range->start), value_address(range->end),
			range_text(table, range->start, range->end),
			value_bytes(add_saturating(range->end - range->start, 1)), type,
			value_if(map->classes[i].is_memory,
				 summary.mixes_types ? value_text("several") : type),
			value_text(memory_mode_name(map->classes[i].mode)), value_id(summary.node),
			value_if(!summary.mixes_tiers,
				 value_text(memory_type_tier_name(map->types, summary.type))));
		doc_indent(table, range->depth);
	}
	doc_brief_rows(table, BRIEF_TREE_ROWS);
}

static bool continues(const struct memory_segment *first, const struct memory_segment *next)
{
	return next->class.is_memory && next->class.type == first->class.type &&
	       next->node == first->node;
}

/* The runs of memory that have one type and one node. */
static void add_runs(struct doc_node *parent, const struct memory_map *map, bool is_shown)
{
	static const struct doc_column columns[] = {
		{ "start" },
		{ "end" },
		{ NULL, "Addresses" },
		{ "bytes", "size" },
		{ "type", "type", DOC_SHRINKS },
		{ "tier", "tier" },
		{ "node", "node", DOC_OPTIONAL },
	};
	struct doc_node *table =
		doc_verbose(doc_table(parent, "ranges", is_shown ? "" : NULL, columns));

	for (size_t i = 0; i < map->segments.count; i++) {
		struct memory_segment run = memory_map_whole_segment(map, &map->segments.items[i]);

		if (!run.class.is_memory)
			continue;
		while (i + 1 < map->segments.count && continues(&run, &map->segments.items[i + 1]))
			run.end = map->segments.items[++i].end;
		doc_row(table, value_address(run.start), value_address(run.end),
			range_text(table, run.start, run.end),
			value_bytes(memory_segment_size(&run)),
			value_text(memory_type_name(map->types, run.class.type)),
			value_text(memory_tier_name(run.class.tier)), value_id(run.node));
	}
}

void view_capacities(struct doc_node *parent, const struct memory_map *map, const char *title)
{
	static const struct doc_column columns[] = {
		{ "type", "Memory type", DOC_SHRINKS },
		{ "tier", "tier", DOC_CSV_LAST },
		{ "bytes", "capacity" },
		{ "share", "percentage" },
	};
	struct doc_node *table = doc_table(parent, "types", title, columns);
	size_t count = memory_type_count(map->types);
	uint64_t *bytes = doc_alloc(table, count, sizeof(*bytes));
	double total = 0;

	if (!bytes)
		return;
	memory_map_capacities(map, bytes);
	for (size_t type = 0; type < count; type++)
		total += (double)bytes[type];
	for (uint32_t type = 0; type < count; type++)
		if (bytes[type])
			doc_row(table, value_text(memory_type_name(map->types, type)),
				value_text(memory_type_tier_name(map->types, type)),
				value_bytes(bytes[type]), value_share((double)bytes[type] / total));
}

static void add_addresses(struct doc_node *root, const struct memory_map *map,
			  const uint64_t *addresses, size_t count)
{
	static const struct doc_column columns[] = {
		{ "address", "Address" },	  { "type", "type" },
		{ "tier", "tier", DOC_CSV_LAST }, { "mode", "mode", DOC_OPTIONAL },
		{ "node", "node", DOC_OPTIONAL }, { "region", "region", DOC_SHRINKS },
	};
	struct doc_node *table = doc_table(root, "addresses", "", columns);
	struct buffer path = { 0 };

	for (size_t i = 0; table && i < count; i++) {
		const struct memory_segment *segment = memory_map_find(map, addresses[i]);
		struct value region =
			value_missing(addresses[i] ? "not in the memory map"
						   : "0 is the kernel's word for unknown");

		if (segment->range != IOMEM_NONE) {
			memory_map_path(map, segment->range, &path);
			region = value_text(doc_take_text(table, &path));
		}
		doc_row(table, value_address(addresses[i]),
			value_text(memory_type_name(map->types, segment->class.type)),
			value_text(memory_tier_name(segment->class.tier)),
			value_text(memory_mode_name(segment->class.mode)), value_id(segment->node),
			region);
	}
}

/* The tree's ranges may span nodes and types, which is then worth a table of its own. */
static bool tree_hides_parts(const struct memory_map *map)
{
	for (size_t i = 0; i < map->iomem.ranges.count; i++)
		if (map->classes[i].is_memory && summarize(map, i).mixes_types)
			return true;
	return map->nodes.count > 1;
}

void view_map(struct doc_node *root, const struct memory_map *map, const uint64_t *addresses,
	      size_t count, bool is_brief)
{
	struct doc_node *machine = doc_section(root, NULL, count ? NULL : "");
	bool only_large = is_brief && map->iomem.ranges.count > BRIEF_TREE_ROWS;

	add_ranges(machine, map, only_large);
	add_runs(machine, map, tree_hides_parts(map));
	view_capacities(machine, map, "");
	view_nodes(machine, map);
	if (only_large)
		doc_paragraph(
			machine,
			"The tree has only memory in ranges of %s or more; --verbose shows all %zu ranges.",
			format_size(LARGE_RANGE).text, map->iomem.ranges.count);
	add_addresses(root, map, addresses, count);
}
