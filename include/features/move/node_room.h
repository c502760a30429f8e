/* How much each node can take while it keeps some memory free. */
#pragma once

#include "base/error.h"
#include "machine/map/memory_map.h"
#include "machine/meminfo/memory_stats.h"

#define KEEP_FREE_PART 0.05 /* by default */

/* What stays free on a node: @bytes if that is not 0, else this @part of the node. */
struct keep_free {
	uint64_t bytes;
	double part;
};

/* What @node can take now; 0 if the kernel does not list it. */
uint64_t node_room_bytes(const struct memory_stats *stats, struct keep_free keep, int node);

/* Sets the message for a @node that cannot take @bytes more, and returns -ENOSPC. */
int node_room_explain(struct error *err, const struct memory_stats *stats, struct keep_free keep,
		      int node, uint64_t bytes);

/*
 * Replaces @nodes with those of @tier that @allowed and @bound both have, nearest to @origin first.
 * An empty list allows all.
 */
struct node_choice {
	int *items;
	size_t count;
	size_t capacity;
};

int node_choice_list(struct node_choice *nodes, const struct memory_map *map, enum memory_tier tier,
		     const struct idlist *allowed, const struct idlist *bound, int origin);
