/* The part of an export that needs no samples: what is installed, used, resident and charged. */
#include "features/export/metrics.h"

/* Types whose names give the same label are merged. */
static int place_type(struct metrics *metrics, const char *name)
{
	const char *label = metrics_label(metrics, name);

	for (size_t i = 0; i < metrics->type_count; i++)
		if (metrics->types[i].name == label)
			return (int)i;
	if (label && metrics->type_count >= METRICS_TYPES - 1 && !string_equal(name, METRICS_OTHER))
		return place_type(metrics, METRICS_OTHER);
	if (!label)
		return -ENOMEM;
	metrics->types[metrics->type_count].name = label;
	return (int)metrics->type_count++;
}

int metrics_type_index(struct metrics *metrics, uint32_t type)
{
	int index;

	if (likely(type < metrics->type_indexes.count && metrics->type_indexes.items[type]))
		return metrics->type_indexes.items[type] - 1;
	if (vec_extend(&metrics->type_indexes, (size_t)type + 1))
		return -ENOMEM;
	index = place_type(metrics, memory_type_name(&metrics->recording->types, type));
	if (index < 0)
		return index;
	metrics->type_indexes.items[type] = (uint8_t)(index + 1);
	metrics->types[index].tiers |= 1U << memory_type_tier(&metrics->recording->types, type);
	return index;
}

static struct metrics_type *find_type(struct metrics *metrics, uint32_t type)
{
	int index = metrics_type_index(metrics, type);

	return index < 0 ? NULL : &metrics->types[index];
}

int metrics_add_memory(struct metrics *metrics, const struct memory_stats *stats)
{
	const struct memory_map *map = recording_map(metrics->recording, UINT64_MAX);
	struct metrics_type *type;

	vec_foreach(segment, &map->segments) {
		if (!segment->class.is_memory)
			continue;
		if (!(type = find_type(metrics, segment->class.type)))
			return -ENOMEM;
		type->installed = add_saturating(type->installed, memory_segment_size(segment));
	}
	for (size_t i = 0; stats && i < stats->nodes.count; i++) {
		const struct memory_counters *node = &stats->nodes.items[i];

		if (!node->bytes[MEMSTAT_TOTAL])
			continue;
		if (!(type = find_type(metrics, capacity_node_type(map, node->node))))
			return -ENOMEM;
		memory_counters_add(&type->counters, node);
		type->has_counters = true;
	}
	return 0;
}

int metrics_add_uses(struct metrics *metrics, const struct capacity *capacity)
{
	vec_foreach(given, &capacity->types) {
		struct metrics_type *type = find_type(metrics, given->type);

		if (!type)
			return -ENOMEM;
		for (size_t use = 0; use < CAPACITY_USES; use++)
			type->uses[use] += given->uses[use];
	}
	metrics->has_uses = true;
	return 0;
}

int metrics_add_resident(struct metrics *metrics, const struct residency *residency)
{
	uint64_t end = recording_end(metrics->recording);

	for (uint32_t number = 0; number < memory_type_count(&metrics->recording->types);
	     number++) {
		uint64_t bytes = residency_bytes(residency, number);
		struct metrics_type *type = bytes ? find_type(metrics, number) : NULL;

		if (bytes && !type)
			return -ENOMEM;
		if (bytes)
			type->resident = add_saturating(type->resident, bytes);
	}
	metrics->has_resident = true;
	metrics->resident_age_ns = excess_over(end, residency->time);
	return 0;
}

int metrics_add_charge(struct metrics *metrics, const char *cgroup, int node, uint64_t bytes)
{
	const struct memory_map *map = recording_map(metrics->recording, UINT64_MAX);
	struct metrics_group *group = metrics_cgroup(metrics, cgroup);
	int type = bytes ? metrics_type_index(metrics, capacity_node_type(map, node)) : 0;

	if (!group || type < 0)
		return -ENOMEM;
	group->charged[type] = add_saturating(group->charged[type], bytes);
	group->has_charges = true;
	return 0;
}
