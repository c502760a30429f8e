/* The part of an export that needs no samples: what is installed, used, resident and charged. */
#include "features/export/metrics.h"

/* Types whose names give the same label are merged. */
static size_t place_type(struct metrics *metrics, const char *name)
{
	const char *label = metrics_label(metrics, name, METRICS_LABEL_MAX);

	if (metrics->failed)
		return 0;
	for (size_t i = 0; i < metrics->type_count; i++)
		if (metrics->types[i].name == label)
			return i;
	if (metrics->type_count >= METRICS_TYPES - 1 && !string_equal(name, METRICS_OTHER))
		return place_type(metrics, METRICS_OTHER);
	metrics->types[metrics->type_count].name = label;
	return metrics->type_count++;
}

size_t metrics_type_index(struct metrics *metrics, uint32_t type)
{
	const struct memory_types *types = &metrics->recording->types;
	size_t index;

	if (likely(type < metrics->type_indexes.count && metrics->type_indexes.items[type]))
		return metrics->type_indexes.items[type] - 1U;
	index = place_type(metrics, memory_type_name(types, type));
	metrics->types[index].tiers |= 1U << memory_type_tier(types, type);
	if (vec_extend(&metrics->type_indexes, (size_t)type + 1))
		metrics->failed = true;
	else
		metrics->type_indexes.items[type] = (uint8_t)(index + 1);
	return index;
}

static struct metrics_type *find_type(struct metrics *metrics, uint32_t type)
{
	return &metrics->types[metrics_type_index(metrics, type)];
}

static void add_bytes(uint64_t *total, uint64_t bytes)
{
	*total = add_saturating(*total, bytes);
}

void metrics_add_memory(struct metrics *metrics, const struct memory_stats *stats)
{
	const struct memory_map *map = recording_map(metrics->recording, UINT64_MAX);

	vec_foreach(segment, &map->segments)
		if (segment->class.is_memory)
			add_bytes(&find_type(metrics, segment->class.type)->installed,
				  memory_segment_size(segment));
	for (size_t i = 0; stats && i < stats->nodes.count; i++) {
		const struct memory_counters *node = &stats->nodes.items[i];

		if (node->bytes[MEMSTAT_TOTAL])
			memory_counters_add(
				&find_type(metrics, capacity_node_type(map, node->node))->counters,
				node);
	}
}

void metrics_add_uses(struct metrics *metrics, const struct capacity *capacity)
{
	vec_foreach(given, &capacity->types)
		for (size_t use = 0; use < CAPACITY_USES; use++)
			find_type(metrics, given->type)->uses[use] += given->uses[use];
	metrics->has_uses = true;
}

void metrics_add_resident(struct metrics *metrics, const struct residency *residency)
{
	for (uint32_t type = 0; type < memory_type_count(&metrics->recording->types); type++) {
		uint64_t bytes = residency_bytes(residency, type);

		if (bytes)
			add_bytes(&find_type(metrics, type)->resident, bytes);
	}
	metrics->has_resident = true;
	metrics->resident_age_ns = excess_over(recording_end(metrics->recording), residency->time);
}

int metrics_add_charge(void *state, const char *cgroup, int node, uint64_t bytes)
{
	struct metrics *metrics = state;
	const struct memory_map *map = recording_map(metrics->recording, UINT64_MAX);
	struct metrics_group *group = metrics_cgroup(metrics, cgroup);
	size_t type = bytes ? metrics_type_index(metrics, capacity_node_type(map, node)) : 0;

	if (!group)
		return -ENOMEM;
	group->charged[type] += (double)bytes;
	group->has_charges = true;
	return 0;
}
