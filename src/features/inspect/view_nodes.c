/* Each NUMA node with its tier, and the reason for that tier. */
#include "features/inspect/view_map.h"

#include <inttypes.h>

#include "base/units.h"

/* Evidence with no reason here is a comparison with a node of DRAM. */
static const struct {
	const char *name, *reason;
} evidences[] = {
	[EVIDENCE_NONE] = { NULL, "nothing tells how fast its memory is" },
	[EVIDENCE_OVERRIDE] = { "override", "an override says so" },
	[EVIDENCE_MEDIUM] = { "medium",
			      "/proc/iomem or a bus in sysfs shows persistent memory or CXL" },
	[EVIDENCE_GPU_DRIVER] = { "gpu_driver", "a GPU's driver lists it as the GPU's memory" },
	[EVIDENCE_CPUS] = { "cpus", "it is the RAM of a node with CPUs" },
	[EVIDENCE_HMAT] = { "hmat" },
	[EVIDENCE_KERNEL_TIER] = { "kernel_tier" },
	[EVIDENCE_MIXED] = { "mixed", "it has memory of several tiers" },
};

static void add_hmat_figures(struct buffer *out, const struct machine_node *node)
{
	if (node->read_latency_ns)
		buffer_printf(out, "%" PRIu64 " ns%s", node->read_latency_ns,
			      node->read_bandwidth_mbs ? " and " : "");
	if (node->read_bandwidth_mbs)
		buffer_printf(out, "%s MB/s", format_count(node->read_bandwidth_mbs).text);
}

static void add_comparison(struct buffer *out, const struct memory_node *node,
			   const struct memory_node *dram)
{
	if (node->evidence == EVIDENCE_KERNEL_TIER) {
		buffer_printf(
			out,
			"the kernel puts it in memory tier %d, and the DRAM of node %d in tier %d (lower is faster)",
			node->facts.tier, dram->id, dram->facts.tier);
		return;
	}
	buffer_add_string(out, "the firmware's HMAT gives it ");
	add_hmat_figures(out, &node->facts);
	buffer_add_string(out, ", against ");
	add_hmat_figures(out, &dram->facts);
	buffer_printf(out, " for the DRAM of node %d", dram->id);
}

static void add_reason(struct buffer *out, const struct memory_map *map,
		       const struct memory_node *node)
{
	const struct memory_node *dram = memory_map_node(map, node->compared_with);

	if (node->evidence == EVIDENCE_NONE && node->tier == TIER_DRAM)
		buffer_add_string(out, "it is called System RAM, and nothing else is known");
	else if (node->evidence == EVIDENCE_MEDIUM && node->tier == TIER_DEVICE)
		buffer_add_string(out, "/proc/iomem shows that a GPU's driver added it");
	else if (evidences[node->evidence].reason)
		buffer_add_string(out, evidences[node->evidence].reason);
	else if (dram)
		add_comparison(out, node, dram);
}

static const char *reason_of(struct doc_node *table, const struct memory_map *map,
			     const struct memory_node *node)
{
	struct buffer text = { 0 };

	add_reason(&text, map, node);
	return doc_take_text(table, &text);
}

static bool has_memory(const struct memory_node *node)
{
	return node->has_addresses || node->facts.total_bytes;
}

static void add_node(struct doc_node *table, const struct memory_map *map,
		     const struct memory_node *node)
{
	const struct machine_node *facts = &node->facts;

	doc_row(table, value_id(node->id),
		value_if(node->type != MEMORY_UNKNOWN,
			 value_text(memory_type_name(map->types, node->type))),
		value_text(memory_tier_name(node->tier)), value_id(node->socket),
		value_bool(machine_node_has_cpus(facts)), value_id(node->home),
		value_if(node->has_addresses, value_bytes(node->ram_bytes)),
		value_if(facts->read_latency_ns, value_count(facts->read_latency_ns)),
		value_if(facts->read_bandwidth_mbs, value_count(facts->read_bandwidth_mbs)),
		value_id(facts->tier), value_bool(facts->has_memory_side_cache),
		value_if(facts->cache_bytes, value_bytes(facts->cache_bytes)),
		value_text(evidences[node->evidence].name),
		value_text(reason_of(table, map, node)));
}

void view_nodes(struct doc_node *parent, const struct memory_map *map, bool is_shown)
{
	static const struct doc_column columns[] = {
		{ "node", "Node" },
		{ "type", "type", DOC_SHRINKS | DOC_OPTIONAL },
		{ "tier", "tier" },
		{ "socket", "socket", DOC_OPTIONAL | DOC_SPARE },
		{ "has_cpus" },
		{ "home_node" },
		{ "ram_bytes", "RAM", DOC_OPTIONAL },
		{ "latency_ns", "ns", DOC_OPTIONAL | DOC_SPARE },
		{ "bandwidth_mbs", "MB/s", DOC_OPTIONAL | DOC_SPARE },
		{ "kernel_tier" },
		{ "has_cache" },
		{ "cache_bytes", "cache", DOC_OPTIONAL },
		{ "evidence" },
		{ "reason" },
	};
	struct doc_node *table = doc_table(parent, "nodes", is_shown ? "" : NULL, columns);

	vec_foreach(node, &map->nodes)
		if (has_memory(node))
			add_node(table, map, node);
	vec_foreach(node, &map->nodes) {
		const char *reason = reason_of(table, map, node),
			   *tier = memory_tier_name(node->tier);

		if (is_shown && has_memory(node))
			doc_paragraph(parent, "Node %d has %s%s because %s.", node->id,
				      tier ? "the tier " : "no tier", tier ? tier : "", reason);
	}
}

static bool continues(const struct memory_segment *first, const struct memory_segment *next)
{
	return next->class.is_memory && next->class.type == first->class.type &&
	       next->node == first->node;
}

void view_node_ranges(struct doc_node *parent, const struct memory_map *map, bool is_shown)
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
	struct doc_node *table = doc_table(parent, "ranges", is_shown ? "" : NULL, columns);

	for (size_t i = 0; i < map->segments.count; i++) {
		struct memory_segment run = memory_map_whole_segment(map, &map->segments.items[i]);

		if (!run.class.is_memory)
			continue;
		while (i + 1 < map->segments.count && continues(&run, &map->segments.items[i + 1]))
			run.end = map->segments.items[++i].end;
		doc_row(table, value_address(run.start), value_address(run.end),
			value_text(
				doc_format(table, "%08" PRIx64 "-%08" PRIx64, run.start, run.end)),
			value_bytes(memory_segment_size(&run)),
			value_text(memory_type_name(map->types, run.class.type)),
			value_text(memory_tier_name(run.class.tier)), value_id(run.node));
	}
}
