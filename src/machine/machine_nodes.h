/* The parts of machine_read() that deal with NUMA nodes. They fail only with -ENOMEM. */
#pragma once

#include "machine/sysroot.h"

#define NODES "/sys/devices/system/node"

struct machine;

/* Fills @machine->nodes and each CPU's node. The CPUs have been read. */
int machine_read_nodes(struct machine *machine, const struct sysroot *root);

/* Fills @machine->node_ranges. The nodes have been read. */
int machine_read_node_ranges(struct machine *machine, const struct sysroot *root);

/* MemTotal of a node, or of the machine for -1; 0 if unknown. */
int machine_read_total_bytes(const struct sysroot *root, int node, uint64_t *bytes);

/* Most of sysfs is optional, but a snapshot with holes from a lack of memory is not. */
static inline int optional(int result)
{
	return result == -ENOMEM ? result : 0;
}
