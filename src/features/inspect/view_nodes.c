/* Each NUMA node with its tier, and the reason for that tier. */
#include "features/inspect/view_map.h"

#include <inttypes.h>

#include "base/units.h"

#define BRIEF_NODE_ROWS 6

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

static const char *hmat_figures(struct doc_node *table, const struct machine_node *node)
{
	struct buffer text = { 0 };

	if (node->read_latency_ns)
		buffer_printf(&text, "%" PRIu64 " ns%s", node->read_latency_ns,
			      node->read_bandwidth_mbs ? " and " : "");
	if (node->read_bandwidth_mbs)
		buffer_printf(&text, "%s MB/s", format_count(node->read_bandwidth_mbs).text);
	return doc_take_text(table, &text);
}

static const char *reason_of(struct doc_node *table, const struct memory_map *map,
			     const struct memory_node *node)
{
	const struct memory_node *dram = memory_map_node(map, node->compared_with);

	if (node->evidence == EVIDENCE_NONE && node->tier == TIER_DRAM)
		return "it is called System RAM, and nothing else is known";
	if (node->evidence == EVIDENCE_MEDIUM && node->tier == TIER_DEVICE)
		return "/proc/iomem shows that a GPU's driver added it";
	if (evidences[node->evidence].reason)
		return evidences[node->evidence].reason;
	if (!dram)
		return "";
	if (node->evidence == EVIDENCE_KERNEL_TIER)
		return doc_format(
			table,
			"the kernel puts it in memory tier %d, and the DRAM of node %d in tier %d (lower is faster)",
			node->facts.tier, dram->id, dram->facts.tier);
	return doc_format(
		table, "the firmware's HMAT gives it %s, against %s for the DRAM of node %d",
		hmat_figures(table, &node->facts), hmat_figures(table, &dram->facts), dram->id);
}

void view_nodes(struct doc_node *parent, const struct memory_map *map)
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
	struct doc_node *table = doc_table(parent, "nodes", "", columns);
	bool is_explained[MEMORY_TIERS] = { 0 };

	doc_brief_rows(table, BRIEF_NODE_ROWS);
	vec_foreach(node, &map->nodes) {
		const char *tier = memory_tier_name(node->tier),
			   *reason = reason_of(table, map, node);
		const struct machine_node *facts = &node->facts;

		if (!node->has_addresses && !facts->total_bytes)
			continue;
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
			value_text(evidences[node->evidence].name), value_text(reason));
		/* By default, the first node of each tier stands for the others. */
		doc_paragraph(doc_verbose_if(parent, is_explained[node->tier]),
			      "Node %d has %s%s because %s.", node->id,
			      tier ? "the tier " : "no tier", tier ? tier : "", reason);
		is_explained[node->tier] = true;
	}
}
