#include "features/move/node_room.h"

#include <numa.h>

#include "base/units.h"

static uint64_t kept_bytes(const struct memory_counters *node, struct keep_free keep)
{
	return keep.bytes ? keep.bytes
			  : round_saturating(keep.part * (double)node->bytes[MEMSTAT_TOTAL]);
}

uint64_t node_room_bytes(const struct memory_stats *stats, struct keep_free keep, int node)
{
	const struct memory_counters *counters = memory_stats_node(stats, node);
	uint64_t free_bytes = counters ? counters->bytes[MEMSTAT_FREE] : 0;

	return counters ? excess_over(free_bytes, kept_bytes(counters, keep)) : 0;
}

int node_room_explain(struct error *err, const struct memory_stats *stats, struct keep_free keep,
		      int node, uint64_t bytes)
{
	const struct memory_counters *counters = memory_stats_node(stats, node);

	if (!counters)
		return error_set(err, ENOSPC, "node %d has no memory online", node);
	return error_set(
		err, ENOSPC,
		"node %d is too full to take %s: it has %s free, and %s is to stay free. Free memory on it (%s is page cache), move less, or lower --keep-free",
		node, format_size(bytes).text, format_size(counters->bytes[MEMSTAT_FREE]).text,
		format_size(kept_bytes(counters, keep)).text,
		format_size(counters->bytes[MEMSTAT_PAGE_CACHE]).text);
}

static bool permits(const struct idlist *list, int node)
{
	return !list->count || idlist_has(list, node);
}

/* Firmware often gives all nodes one distance, so a node's home socket settles a tie. */
static int remoteness(const struct memory_map *map, int node, int origin)
{
	if (origin < 0)
		return 0;
	return 2 * numa_distance(origin, node) + (memory_map_node(map, node)->home != origin);
}

int node_choice_list(struct node_choice *nodes, const struct memory_map *map, enum memory_tier tier,
		     const struct idlist *allowed, const struct idlist *bound, int origin)
{
	nodes->count = 0;
	vec_foreach(node, &map->nodes) {
		size_t at = nodes->count;

		if (node->tier != tier || !node->ram_bytes || !permits(allowed, node->id) ||
		    !permits(bound, node->id))
			continue;
		while (at && remoteness(map, nodes->items[at - 1], origin) >
				     remoteness(map, node->id, origin))
			at--;
		if (vec_insert(nodes, at, &node->id, 1))
			return -ENOMEM;
	}
	return 0;
}
