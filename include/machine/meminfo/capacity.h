/* What a machine's memory of each type is given to, and how much of that is in use. */
#pragma once

#include <sys/types.h>

#include "machine/map/memory_map.h"
#include "machine/meminfo/memory_stats.h"

/* These add up to the installed bytes. */
enum capacity_use {
	CAPACITY_ONLINE,  /* the kernel uses it as RAM */
	CAPACITY_OFFLINE, /* RAM in memory blocks that are not online */
	CAPACITY_FSDAX,
	CAPACITY_DEVDAX,
	CAPACITY_BLOCK,	     /* sector and raw namespaces */
	CAPACITY_METADATA,   /* of namespaces: their struct pages, or the sector table */
	CAPACITY_ALIGNMENT,  /* the ends of a kmem device, which fill no whole memory block */
	CAPACITY_UNASSIGNED, /* in no namespace or device */
	CAPACITY_USES,
};

struct type_capacity {
	uint32_t type;
	uint64_t installed;
	uint64_t uses[CAPACITY_USES];
	/* False if it shares a node with another type, since the kernel counts by node. */
	bool has_counters;
	struct memory_counters counters; /* of its online memory */
};

/* A filesystem on persistent memory. */
struct pmem_filesystem {
	const char *path;
	const char *device;
	dev_t number;
	uint32_t type;
	bool is_dax; /* mounted with the dax option, for all files or for some */
	uint64_t size, used, available;
};

/* Starts zeroed. */
struct capacity {
	VEC(struct type_capacity) types; /* those that are installed, in the order of a table */
	VEC(struct pmem_filesystem) filesystems;
	struct memory_stats stats;
	struct names names;
};

/* The caller calls capacity_free() even on failure. */
int capacity_read(struct capacity *capacity, const struct sysroot *root,
		  const struct machine *machine, const struct memory_map *map, struct error *err);
void capacity_free(struct capacity *capacity);

/* The type of a node's RAM; MEMORY_UNKNOWN if it has several, or none that the map knows. */
uint32_t capacity_node_type(const struct memory_map *map, int node);
/* Likewise for all RAM. */
uint32_t capacity_ram_type(const struct memory_map *map);

/* Sums the counters of the nodes of @type. False if they cannot be told from another type's. */
bool capacity_type_counters(const struct memory_map *map, const struct memory_stats *stats,
			    uint32_t type, struct memory_counters *sum);

/* The name in JSON and metrics, without a unit: "fsdax". */
const char *capacity_use_name(enum capacity_use use);

/* For capacity_read(). The only failure is -ENOMEM. */
int capacity_find_filesystems(struct capacity *capacity, const struct sysroot *root,
			      const struct machine *machine, const struct memory_map *map);
