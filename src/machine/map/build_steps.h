/* The steps of memory_map_build() that have files of their own. They fail only with -ENOMEM. */
#pragma once

#include "machine/machine.h"
#include "machine/map/memory_type.h"

struct memory_map;

/* Fills @map->classes from the tree. */
int memory_map_classify(struct memory_map *map, struct memory_types *types,
			const struct machine *machine);

/*
 * Fills @map->nodes with each node's tier by the kernel's and the firmware's word alone. The tier
 * is TIER_UNKNOWN for a node without CPUs of which nothing is known.
 */
int memory_map_rank_nodes(struct memory_map *map, const struct machine *machine);

/* Gives the segments, which have their nodes, and then the nodes their final types and tiers. */
int memory_map_assign_tiers(struct memory_map *map, struct memory_types *types,
			    const struct overrides *overrides);
