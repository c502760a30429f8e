#include "machine/map/memory_map.h"

#include "machine/map/build_steps.h"

#define GUIDE_SLICES_LEAST 4096
#define GUIDE_SLICES_PER_SEGMENT 16

struct builder {
	struct memory_map *map;
	const struct machine *machine;
	struct overrides overrides;
	VEC(uint64_t) edges; /* addresses at which anything begins, or just after it ends */
	VEC(struct node_range) node_ranges; /* by address */
	size_t next_node_range;	    /* the first that starts above the last address asked about */
	struct node_range furthest; /* of those before it, the one that ends last */
	uint64_t shared_end;	    /* and where the runner-up ends */
};

static int add_edges(struct builder *builder, uint64_t start, uint64_t end)
{
	return vec_append(&builder->edges, start) ? -ENOMEM : vec_append(&builder->edges, end + 1);
}

static int collect_overrides(struct builder *builder, const struct overrides *overrides)
{
	vec_foreach(override, overrides)
		if (vec_append(&builder->overrides, *override) ||
		    (!override_is_of_nodes(override) &&
		     add_edges(builder, override->start, override->end)))
			return -ENOMEM;
	return 0;
}

static bool is_cxl_region(const struct machine_device *device)
{
	return device->start && device->size && string_equal(device->bus, "cxl");
}

static int collect_edges(struct builder *builder)
{
	if (add_edges(builder, 0, 0))
		return -ENOMEM;
	vec_foreach(range, &builder->map->iomem.ranges)
		if (add_edges(builder, range->start, range->end))
			return -ENOMEM;
	vec_foreach(range, &builder->machine->node_ranges)
		if (add_edges(builder, range->start, range->end) ||
		    vec_append(&builder->node_ranges, *range))
			return -ENOMEM;
	vec_foreach(device, &builder->machine->devices)
		if (is_cxl_region(device) &&
		    add_edges(builder, device->start,
			      add_saturating(device->start, device->size - 1)))
			return -ENOMEM;
	vec_sort(&builder->edges, compare_u64);
	vec_sort(&builder->node_ranges, compare_u64);
	return 0;
}

/* Addresses are asked about in rising order, and are never 0. */
static int block_node(struct builder *builder, uint64_t address)
{
	struct node_range *furthest = &builder->furthest;

	for (; builder->next_node_range < builder->node_ranges.count; builder->next_node_range++) {
		const struct node_range *range =
			&builder->node_ranges.items[builder->next_node_range];

		if (range->start > address)
			break;
		builder->shared_end =
			MAX_OF(builder->shared_end, MIN_OF(range->end, furthest->end));
		if (range->end > furthest->end)
			*furthest = *range;
	}
	/* A block with pages of two nodes is linked to both, and sysfs does not divide it. */
	return address > builder->shared_end && address <= furthest->end ? furthest->node : -1;
}

static void locate(struct builder *builder, struct memory_segment *segment)
{
	const struct machine *machine = builder->machine;
	const struct iomem_range *ranges = builder->map->iomem.ranges.items;
	const struct machine_device *device = NULL;
	const struct machine_node *node;

	for (int at = segment->range; at != IOMEM_NONE && !device; at = ranges[at].parent)
		device = memory_range_device(machine, &ranges[at]);
	if (segment->class.is_ram || !ranges)
		segment->node = block_node(builder, segment->start);
	if (segment->node < 0 && device)
		segment->node = device->node;
	/* A kernel without memory hotplug lists no blocks. */
	if (segment->node < 0 && segment->class.is_ram && machine->nodes.count == 1 &&
	    !machine->node_ranges.count)
		segment->node = machine->nodes.items[0].id;
	node = machine_node(machine, segment->node);
	segment->home = node ? node->home : -1;
	if (segment->home < 0 && device)
		segment->home = device->home;
}

/* Firmware that brings CXL memory online itself may leave no trace of it in iomem. */
static void apply_cxl_regions(const struct machine *machine, struct memory_segment *segment)
{
	if (!segment->class.is_memory || segment->class.type == MEMORY_PERSISTENT)
		return;
	vec_foreach(device, &machine->devices) {
		if (is_cxl_region(device) && segment->start - device->start < device->size) {
			segment->class.type = MEMORY_CXL;
			segment->class.is_cxl_by_window = false;
		}
	}
}

static int add_segments(struct builder *builder)
{
	struct memory_map *map = builder->map;

	vec_foreach(edge, &builder->edges) {
		struct memory_segment segment = {
			*edge, UINT64_MAX, { .type = MEMORY_UNKNOWN }, IOMEM_NONE, -1, -1, -1
		};

		if (map->segments.count && vec_last(&map->segments)->start == *edge)
			continue;
		if (*edge && map->segments.count) {
			vec_last(&map->segments)->end = *edge - 1;
			segment.range = iomem_find(&map->iomem, *edge);
			if (segment.range != IOMEM_NONE)
				segment.class = map->classes[segment.range];
			locate(builder, &segment);
			apply_cxl_regions(builder->machine, &segment);
		}
		if (vec_append(&map->segments, segment))
			return -ENOMEM;
	}
	return 0;
}

static int add_guide(struct memory_map *map)
{
	size_t count = map->segments.count;
	uint64_t top = 0;
	uint32_t index = 0;

	map->guide_last = MAX_OF(GUIDE_SLICES_LEAST, GUIDE_SLICES_PER_SEGMENT * count);
	map->guide = calloc(map->guide_last + 2, sizeof(*map->guide));
	map->starts = calloc(count + 1, sizeof(*map->starts));
	if (!map->guide || !map->starts)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		map->starts[i] = map->segments.items[i].start;
		top = map->segments.items[i].class.is_memory ? map->segments.items[i].end : top;
	}
	while (top >> map->guide_shift > map->guide_last)
		map->guide_shift++;
	map->guide_last = top >> map->guide_shift;
	for (uint64_t slice = 0; slice <= map->guide_last; slice++) {
		while (index + 1 < count && map->starts[index + 1] <= slice << map->guide_shift)
			index++;
		map->guide[slice] = index;
	}
	map->guide[map->guide_last + 1] = (uint32_t)count - 1;
	return 0;
}

static bool names_memory(const struct memory_map *map, const struct override *override)
{
	vec_foreach(segment, &map->segments)
		if (override_is_of_nodes(override)
			    ? override_has_node(override, segment->node)
			    : segment->class.is_memory && segment->start <= override->end &&
				      segment->end >= override->start)
			return true;
	return false;
}

/* Without iomem, the overrides are all that is known of the addresses. */
static int list_unmatched(struct memory_map *map, const struct overrides *overrides)
{
	vec_foreach(override, overrides)
		if (map->iomem.ranges.count && !override_is_of_nodes(override) &&
		    !names_memory(map, override) &&
		    vec_append(&map->unmatched_overrides, *override))
			return -ENOMEM;
	return 0;
}

/* An override that names nothing would leave the user believing that it had been applied. */
static int check_overrides(const struct memory_map *map, const struct overrides *overrides,
			   struct error *err)
{
	vec_foreach(override, overrides)
		if (override_is_of_nodes(override) && !names_memory(map, override))
			return error_set(
				err, ENOENT,
				"no memory is known to be on node %d: override it by address, as START-END=TYPE",
				override->node);
	return 0;
}

int memory_map_build(struct memory_map *map, struct memory_types *types,
		     const struct machine *machine, const struct overrides *overrides,
		     struct error *err)
{
	struct builder builder = { .map = map, .machine = machine };
	const struct overrides none = { 0 };
	int ret = 0;

	*map = (struct memory_map){ .types = types, .is_virtual = machine->is_virtual };
	overrides = overrides ? overrides : &none;
	if (machine->iomem.size)
		ret = iomem_parse(&map->iomem, machine->iomem.data, err);
	if (!ret &&
	    (memory_map_classify(map, types, machine) || collect_overrides(&builder, overrides) ||
	     collect_overrides(&builder, &machine->overrides) || collect_edges(&builder) ||
	     add_segments(&builder) || memory_map_rank_nodes(map, machine) ||
	     memory_map_assign_tiers(map, types, &builder.overrides) || add_guide(map) ||
	     list_unmatched(map, &builder.overrides)))
		ret = -ENOMEM;
	vec_free(&builder.overrides);
	vec_free(&builder.edges);
	vec_free(&builder.node_ranges);
	return ret ? ret : check_overrides(map, overrides, err);
}

void memory_map_free(struct memory_map *map)
{
	iomem_free(&map->iomem);
	free(map->classes);
	vec_free(&map->nodes);
	vec_free(&map->segments);
	vec_free(&map->unmatched_overrides);
	free(map->starts);
	free(map->guide);
	*map = (struct memory_map){ 0 };
}

struct memory_segment memory_map_whole_segment(const struct memory_map *map,
					       const struct memory_segment *segment)
{
	struct memory_segment whole = *segment;

	if (whole.start == 1 && whole.range != IOMEM_NONE &&
	    !map->iomem.ranges.items[whole.range].start)
		whole.start = 0;
	return whole;
}

static uint64_t memory_bytes(const struct memory_map *map, const struct memory_segment *segment)
{
	struct memory_segment whole = memory_map_whole_segment(map, segment);

	return whole.class.is_memory ? memory_segment_size(&whole) : 0;
}

uint64_t memory_map_capacity(const struct memory_map *map, uint32_t type)
{
	uint64_t bytes = 0;

	vec_foreach(segment, &map->segments)
		if (segment->class.type == type)
			bytes += memory_bytes(map, segment);
	return bytes;
}

uint64_t memory_map_tier_capacity(const struct memory_map *map, enum memory_tier tier)
{
	uint64_t bytes = 0;

	vec_foreach(segment, &map->segments)
		if (segment->class.tier == tier)
			bytes += memory_bytes(map, segment);
	return bytes;
}

void memory_map_capacities(const struct memory_map *map, uint64_t *bytes)
{
	vec_foreach(segment, &map->segments)
		bytes[segment->class.type] += memory_bytes(map, segment);
}

void memory_map_path(const struct memory_map *map, int range, struct buffer *out)
{
	const struct iomem_range *inner = &map->iomem.ranges.items[range];

	if (inner->parent != IOMEM_NONE) {
		memory_map_path(map, inner->parent, out);
		buffer_add_string(out, " / ");
	}
	buffer_add_string(out, inner->name);
}

int memory_map_user_range(const struct memory_map *map, int range)
{
	while (range != IOMEM_NONE && map->classes[range].is_kernel_image)
		range = map->iomem.ranges.items[range].parent;
	return range;
}
