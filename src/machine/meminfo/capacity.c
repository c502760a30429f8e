#include "machine/meminfo/capacity.h"

#include "base/units.h"
#include "machine/map/dax.h"

#define BLOCKS "/sys/devices/system/memory"

struct span {
	uint64_t start;
	uint64_t end; /* inclusive */
};

struct spans {
	VEC(struct span);
};

/* What sysfs knows and the map does not. */
struct capacity_reader {
	struct spans offline;
	struct spans metadata;	  /* at the start of namespaces that have a block device */
	struct spans dax_devices; /* whole; the map has only what the driver could use of them */
};

const char *capacity_use_name(enum capacity_use use)
{
	static const char *const names[CAPACITY_USES] = {
		[CAPACITY_ONLINE] = "online",	    [CAPACITY_OFFLINE] = "offline",
		[CAPACITY_FSDAX] = "fsdax",	    [CAPACITY_DEVDAX] = "devdax",
		[CAPACITY_BLOCK] = "block",	    [CAPACITY_METADATA] = "metadata",
		[CAPACITY_ALIGNMENT] = "alignment", [CAPACITY_UNASSIGNED] = "unassigned",
	};

	return names[use];
}

/* The one type of the RAM on @node, or of all RAM; -1 if there is none. */
static int64_t only_type(const struct memory_map *map, const int *node)
{
	int64_t type = -1;

	vec_foreach(segment, &map->segments) {
		if (!segment->class.is_ram || (node && segment->node != *node))
			continue;
		if (type >= 0 && type != segment->class.type)
			return MEMORY_UNKNOWN;
		type = segment->class.type;
	}
	return type;
}

uint32_t capacity_ram_type(const struct memory_map *map)
{
	int64_t type = only_type(map, NULL);

	return type < 0 ? MEMORY_UNKNOWN : (uint32_t)type;
}

uint32_t capacity_node_type(const struct memory_map *map, int node)
{
	int64_t type = only_type(map, &node);

	/* sysfs lists no blocks on a kernel without memory hotplug. */
	return type < 0 ? capacity_ram_type(map) : (uint32_t)type;
}

static bool may_be_on_node(const struct memory_map *map, uint32_t type, int node)
{
	vec_foreach(segment, &map->segments)
		if (segment->class.is_ram && segment->class.type == type &&
		    (segment->node == node || segment->node < 0))
			return true;
	return false;
}

bool capacity_type_counters(const struct memory_map *map, const struct memory_stats *stats,
			    uint32_t type, struct memory_counters *sum)
{
	*sum = (struct memory_counters){ .node = -1 };
	vec_foreach(node, &stats->nodes) {
		uint32_t node_type;

		if (!node->bytes[MEMSTAT_TOTAL])
			continue;
		node_type = capacity_node_type(map, node->node);
		if (node_type == MEMORY_UNKNOWN && may_be_on_node(map, type, node->node)) {
			*sum = (struct memory_counters){ .node = -1 };
			return false;
		}
		if (node_type == type)
			memory_counters_add(sum, node);
	}
	return true;
}

static int add_span(struct spans *spans, uint64_t start, uint64_t size)
{
	if (spans->count && vec_last(spans)->end + 1 == start) {
		vec_last(spans)->end += size;
		return 0;
	}
	return vec_append(spans, (struct span){ start, start + size - 1 });
}

static int find_offline(struct spans *offline, const struct sysroot *root)
{
	struct idlist blocks = { 0 };
	uint64_t size;
	char line[32];
	int ret;

	sysroot_read_line(root, line, sizeof(line), BLOCKS "/block_size_bytes");
	if (parse_hex(line, &size) || !size)
		return 0;
	ret = sysroot_list_numbers(root, &blocks, "memory", BLOCKS);
	vec_foreach(block, &blocks) {
		sysroot_read_line(root, line, sizeof(line), BLOCKS "/memory%d/state", *block);
		if (!ret && string_equal(line, "offline"))
			ret = add_span(offline, (uint64_t)*block * size, size);
	}
	vec_free(&blocks);
	return ret;
}

static int read_devices(struct capacity_reader *reader, const struct sysroot *root,
			const struct machine *machine, const struct memory_map *map)
{
	int ret = 0;

	vec_foreach(range, &map->iomem.ranges) {
		const struct machine_device *device = memory_range_device(machine, range);
		uint64_t size = range->end - range->start + 1, usable;

		if (ret || !device)
			continue;
		if (string_starts(device->name, "dax") && device->start) {
			ret = add_span(&reader->dax_devices, device->start, device->size);
		} else if (string_starts(device->name, "namespace")) {
			usable = dax_namespace_usable_bytes(root, device->name);
			if (usable && usable < size)
				ret = add_span(&reader->metadata, range->start, size - usable);
		}
	}
	return ret;
}

/* Gives the part of @segment that lies in @spans to one use, and the rest to another. */
static void divide(struct type_capacity *type, const struct memory_segment *segment,
		   const struct spans *spans, enum capacity_use inside, enum capacity_use outside)
{
	uint64_t size = memory_segment_size(segment), covered = 0;

	vec_foreach(span, spans)
		if (span->start <= segment->end && span->end >= segment->start)
			covered += MIN_OF(span->end, segment->end) -
				   MAX_OF(span->start, segment->start) + 1;
	covered = MIN_OF(covered, size);
	type->uses[inside] += covered;
	type->uses[outside] += size - covered;
}

static void add_segment(struct type_capacity *type, const struct memory_segment *segment,
			const struct capacity_reader *reader)
{
	enum memory_mode mode = segment->class.mode;

	type->installed += memory_segment_size(segment);
	if (segment->class.is_ram)
		divide(type, segment, &reader->offline, CAPACITY_OFFLINE, CAPACITY_ONLINE);
	else if (mode == MEMORY_MODE_FSDAX)
		divide(type, segment, &reader->metadata, CAPACITY_METADATA, CAPACITY_FSDAX);
	else if (mode == MEMORY_MODE_SECTOR || mode == MEMORY_MODE_RAW)
		divide(type, segment, &reader->metadata, CAPACITY_METADATA, CAPACITY_BLOCK);
	else if (mode == MEMORY_MODE_DEVDAX)
		type->uses[CAPACITY_DEVDAX] += memory_segment_size(segment);
	else if (mode == MEMORY_MODE_METADATA)
		type->uses[CAPACITY_METADATA] += memory_segment_size(segment);
	else
		divide(type, segment, &reader->dax_devices, CAPACITY_ALIGNMENT,
		       CAPACITY_UNASSIGNED);
}

static int add_types(struct capacity *capacity, const struct memory_map *map,
		     const struct capacity_reader *reader)
{
	struct hash numbers = { 0 };
	int ret = 0;

	vec_foreach(segment, &map->segments) {
		struct memory_segment whole = memory_map_whole_segment(map, segment);
		struct type_capacity *type;

		if (!whole.class.is_memory)
			continue;
		type = vec_find_or_add(&capacity->types, &numbers, &(uint64_t){ whole.class.type },
				       (struct type_capacity){ whole.class.type });
		if (type)
			add_segment(type, &whole, reader);
		else
			ret = -ENOMEM;
	}
	hash_free(&numbers);
	vec_foreach(type, &capacity->types)
		type->has_counters =
			capacity_type_counters(map, &capacity->stats, type->type, &type->counters);
	vec_sort(&capacity->types, compare_memory_types);
	return ret;
}

int capacity_read(struct capacity *capacity, const struct sysroot *root,
		  const struct machine *machine, const struct memory_map *map, struct error *err)
{
	struct capacity_reader reader = { 0 };
	int ret;

	capacity_free(capacity);
	ret = memory_stats_read(&capacity->stats, root, err);
	if (!ret &&
	    (find_offline(&reader.offline, root) || read_devices(&reader, root, machine, map) ||
	     add_types(capacity, map, &reader) ||
	     capacity_find_filesystems(capacity, root, machine, map)))
		ret = -ENOMEM;
	vec_free(&reader.offline);
	vec_free(&reader.metadata);
	vec_free(&reader.dax_devices);
	return ret;
}

void capacity_free(struct capacity *capacity)
{
	vec_free(&capacity->types);
	vec_free(&capacity->filesystems);
	memory_stats_free(&capacity->stats);
	names_free(&capacity->names);
}
