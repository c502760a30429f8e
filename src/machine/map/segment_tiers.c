/* The last step of building a map: the final type and tier of each segment and node. */
#include "machine/map/build_steps.h"
#include "machine/map/memory_map.h"

/* Plain RAM is of no particular medium, so what is known of its node may name it. */
static bool is_plain_ram(uint32_t type)
{
	return type == MEMORY_RAM || type == MEMORY_KMEM;
}

static void apply_node(struct memory_class *class, const struct memory_node *node)
{
	enum tier_evidence evidence = node->evidence;

	if (node->facts.is_gpu && is_plain_ram(class->type)) {
		class->type = MEMORY_GPU;
		class->tier = TIER_DEVICE;
		class->evidence = EVIDENCE_GPU_DRIVER;
		return;
	}
	/* CPUs vouch for their own DRAM, and not for a device that shares their node. */
	if (evidence == EVIDENCE_CPUS && class->type != MEMORY_RAM)
		return;
	if (evidence == EVIDENCE_NONE || class->evidence != EVIDENCE_NONE)
		return;
	class->tier = node->tier;
	class->evidence = evidence;
	if (is_plain_ram(class->type) && node->tier != TIER_DRAM)
		class->type = node->tier == TIER_SLOW ? MEMORY_RAM_SLOW : MEMORY_RAM_FAST;
}

/*
 * The kernel widens a CXL window over any System RAM that it overlaps, so a window alone yields to
 * what is known of the node. Behind a memory-side cache, as in Intel's Flat Memory Mode, a region
 * spans the DRAM too.
 */
static bool is_wrongly_cxl(const struct memory_class *class, const struct memory_node *node)
{
	if (class->type != MEMORY_CXL || !class->is_ram || class->mode != MEMORY_MODE_NONE)
		return false;
	if (node->evidence == EVIDENCE_CPUS && node->facts.has_memory_side_cache)
		return true;
	return class->is_cxl_by_window &&
	       (node->evidence == EVIDENCE_CPUS || node->tier == TIER_FAST);
}

static void apply_evidence(struct memory_map *map)
{
	vec_foreach(segment, &map->segments) {
		const struct memory_node *node = memory_map_node(map, segment->node);
		const struct memory_node *home = memory_map_node(map, segment->home);
		struct memory_class *class = &segment->class;

		segment->socket = home ? home->socket : node ? node->socket : -1;
		if (node && is_wrongly_cxl(class, node))
			class->type = MEMORY_RAM;
		class->tier = memory_type_tier(map->types, class->type);
		if (class->tier != TIER_UNKNOWN && class->type != MEMORY_RAM)
			class->evidence = EVIDENCE_MEDIUM;
		if (node && class->is_memory)
			apply_node(class, node);
	}
}

static const struct override *find_override(const struct overrides *overrides,
					    const struct memory_segment *segment)
{
	vec_foreach(override, overrides)
		if (override_is_of_nodes(override)
			    ? override_has_node(override, segment->node)
			    : segment->start >= override->start && segment->start <= override->end)
			return override;
	return NULL;
}

static int settle_types(struct memory_map *map, struct memory_types *types,
			const struct overrides *overrides)
{
	for (size_t i = SEGMENT_UNTRANSLATED + 1; i < map->segments.count; i++) {
		const struct override *override = find_override(overrides, &map->segments.items[i]);
		struct memory_class *class = &map->segments.items[i].class;
		const char *name = override ? override->type : memory_type_name(types, class->type);
		enum memory_tier tier = override ? override->tier : TIER_UNKNOWN;
		int type;

		if (override && tier == TIER_UNKNOWN)
			tier = memory_type_implied_tier(name);
		if (tier != TIER_UNKNOWN)
			class->evidence = EVIDENCE_OVERRIDE;
		type = memory_type_add(types, name, tier == TIER_UNKNOWN ? class->tier : tier);
		if (type < 0)
			return type;
		class->type = (uint32_t)type;
		class->tier = memory_type_tier(types, class->type);
	}
	return 0;
}

/* A node is what its RAM is. Its other memory, such as fsdax, counts only if it has no RAM. */
static void add_to_node(struct memory_node *node, const struct memory_segment *segment)
{
	const struct memory_class *class = &segment->class;

	if (node->ram_bytes && !class->is_ram)
		return;
	if (!node->has_addresses || (class->is_ram && !node->ram_bytes)) {
		node->type = class->type;
		node->tier = class->tier;
		node->evidence = class->evidence;
	}
	if (node->type != class->type)
		node->type = MEMORY_UNKNOWN;
	if (node->tier != class->tier) {
		node->tier = TIER_UNKNOWN;
		node->evidence = EVIDENCE_MIXED;
	}
	node->has_addresses = true;
	if (class->is_ram)
		node->ram_bytes = add_saturating(node->ram_bytes, memory_segment_size(segment));
}

int memory_map_assign_tiers(struct memory_map *map, struct memory_types *types,
			    const struct overrides *overrides)
{
	int ret;

	apply_evidence(map);
	ret = settle_types(map, types, overrides);
	vec_foreach(segment, &map->segments) {
		struct memory_node *node = vec_search(&map->nodes, &segment->node, compare_int);

		if (node && segment->class.is_memory)
			add_to_node(node, segment);
	}
	return ret;
}
