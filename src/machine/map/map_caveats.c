/* Says where a map cannot tell the kinds of memory apart, and what the user can do about it. */
#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "machine/map/memory_map.h"

#define UNTIERED_NOTES_MAX 8

static bool any_has_cpus(const struct memory_map *map)
{
	vec_foreach(node, &map->nodes)
		if (machine_node_has_cpus(&node->facts))
			return true;
	return false;
}

/* It counts as DRAM only because it is called System RAM. */
static bool is_assumed_dram(const struct memory_segment *segment)
{
	return segment->class.is_ram && segment->class.tier == TIER_DRAM &&
	       segment->class.evidence == EVIDENCE_NONE;
}

/* Neighbouring nodes share a note, since one override takes them all. */
static void note_unranked_nodes(const struct memory_map *map, struct notes *notes)
{
	struct idlist ids = { 0 };
	char text[32];

	vec_foreach(segment, &map->segments)
		if (is_assumed_dram(segment) && memory_map_node(map, segment->node) &&
		    idlist_add(&ids, segment->node))
			notes->failed = true;
	for (size_t first = 0, last = 0; first < ids.count; first = ++last) {
		while (last + 1 < ids.count && ids.items[last + 1] - 1 == ids.items[last])
			last++;
		snprintf(text, sizeof(text), last > first ? "%d-%d" : "%d", ids.items[first],
			 ids.items[last]);
		notes_add(
			notes, NOTE_WARNING, "node_tier_unknown",
			"The RAM of node%s %s counts as DRAM, but may be CXL, HBM or a GPU's: it has no CPUs, and neither the kernel nor the firmware ranks it. Say what it is with --override node%s=CXL, or with HBM, GPU or DRAM in place of CXL.",
			last > first ? "s" : "", text, text);
	}
	vec_free(&ids);
}

/* Whether RAM of an unknown node may be other than DRAM. */
static bool has_other_ram(const struct memory_map *map)
{
	vec_foreach(node, &map->nodes)
		if (node->facts.total_bytes &&
		    (!machine_node_has_cpus(&node->facts) || node->tier != TIER_DRAM))
			return true;
	return false;
}

static void note_unplaced_ram(const struct memory_map *map, struct notes *notes)
{
	const struct memory_segment *largest = NULL;
	uint64_t bytes = 0;

	vec_foreach(segment, &map->segments) {
		if (segment->node >= 0 || !is_assumed_dram(segment))
			continue;
		bytes = add_saturating(bytes, memory_segment_size(segment));
		if (!largest || memory_segment_size(segment) > memory_segment_size(largest))
			largest = segment;
	}
	if (largest && has_other_ram(map))
		notes_add(
			notes, NOTE_WARNING, "node_addresses_unknown",
			"The node of %s of RAM cannot be told, so it counts as DRAM, although this machine has memory that may not be. The largest such range is %" PRIx64
			"-%" PRIx64
			". Find each node's addresses with 'dmesg | grep -i node', and name them with --override START-END=TYPE.",
			format_size(bytes).text, largest->start, largest->end);
	else if (largest && map->nodes.count > 1)
		notes_add(
			notes, NOTE_INFO, "node_addresses_unknown",
			"The node of %s of RAM cannot be told, so it is neither local nor remote.",
			format_size(bytes).text);
}

static void note_untiered_memory(const struct memory_map *map, struct notes *notes)
{
	const struct memory_segment *segments = map->segments.items;
	unsigned int noted = 0;

	for (size_t i = 0; i < map->segments.count && noted < UNTIERED_NOTES_MAX; i++) {
		const struct memory_segment *first = &segments[i];

		if (!first->class.is_memory || first->class.tier != TIER_UNKNOWN ||
		    first->class.type == MEMORY_UNKNOWN)
			continue;
		while (i + 1 < map->segments.count &&
		       segments[i + 1].class.type == first->class.type)
			i++;
		notes_add(
			notes, first->class.is_ram ? NOTE_WARNING : NOTE_INFO, "tier_unknown",
			"Nothing tells how fast the %s at %" PRIx64 "-%" PRIx64
			" is, so it has no tier. 'daxctl list' and 'cxl list' on that machine, or the whole of its /proc/iomem, may show what it is. Then add --override %" PRIx64
			"-%" PRIx64 "=CXL, or PMEM, HBM or DRAM in place of CXL.",
			memory_type_name(map->types, first->class.type), first->start,
			segments[i].end, first->start, segments[i].end);
		noted++;
	}
}

static void note_caches(const struct memory_map *map, struct notes *notes)
{
	struct buffer text = { 0 };
	struct idlist ids = { 0 };
	uint64_t bytes = 0;

	vec_foreach(node, &map->nodes) {
		if (node->facts.has_memory_side_cache && idlist_add(&ids, node->id))
			notes->failed = true;
		bytes = add_saturating(bytes, node->facts.cache_bytes);
	}
	idlist_format(&ids, &text);
	buffer_add_string(&text, ids.count > 1 ? " have " : " has ");
	buffer_printf(&text, bytes ? "%s of" : "a", format_size(bytes).text);
	if (ids.count)
		notes_add(
			notes, NOTE_WARNING, "memory_side_cache",
			"Node%s %s memory-side cache, as in Intel's Flat Memory Mode, in Optane's Memory Mode or with HBM as a cache. That hides the tiers: physical addresses cannot tell its hits from its misses, so all count as one type. To measure them apart, have the firmware give each kind of memory a NUMA node of its own.",
			ids.count > 1 ? "s" : "", buffer_string(&text));
	notes->failed |= text.failed;
	buffer_free(&text);
	vec_free(&ids);
}

/* A window that the kernel has widened begins or ends with the RAM that it was widened over. */
static bool may_be_widened(const struct memory_map *map, const struct memory_segment *segment)
{
	const struct iomem_range *ranges = map->iomem.ranges.items, *ram = &ranges[segment->range];

	while (ram->parent != IOMEM_NONE && map->classes[ram->parent].is_ram)
		ram = &ranges[ram->parent];
	return ram->parent != IOMEM_NONE &&
	       (ranges[ram->parent].start == ram->start || ranges[ram->parent].end == ram->end);
}

static void note_doubtful_window(const struct memory_map *map, struct notes *notes)
{
	uint64_t bytes = 0;

	vec_foreach(segment, &map->segments)
		if (segment->class.is_cxl_by_window && segment->class.is_ram && segment->node < 0 &&
		    segment->class.evidence == EVIDENCE_MEDIUM && may_be_widened(map, segment))
			bytes = add_saturating(bytes, memory_segment_size(segment));
	if (bytes)
		notes_add(
			notes, NOTE_WARNING, "node_addresses_unknown",
			"%s of RAM counts as CXL only because a CXL window is around it, and the kernel widens a window over any DRAM that it overlaps. Its node cannot be told. Find each node's addresses with 'dmesg | grep -i node', and name them with --override START-END=TYPE.",
			format_size(bytes).text);
}

void memory_map_caveats(const struct memory_map *map, struct notes *notes)
{
	if (any_has_cpus(map))
		note_unranked_nodes(map, notes);
	note_unplaced_ram(map, notes);
	note_doubtful_window(map, notes);
	vec_foreach(rule, &map->unmatched_overrides)
		notes_add(
			notes, NOTE_WARNING, "override_unmatched",
			"The override %" PRIx64 "-%" PRIx64
			"=%s matches no memory. Its addresses are read as hex; 'memtype map' lists the ranges.",
			rule->start, rule->end, rule->type);
	note_untiered_memory(map, notes);
	note_caches(map, notes);
	if (map->is_virtual)
		notes_add(
			notes, NOTE_INFO, "virtual_machine",
			"This is a virtual machine: addresses are the guest's, and say nothing of the memory that the host puts behind them.");
}
