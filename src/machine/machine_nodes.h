/* The parts of machine_read() that deal with NUMA nodes. They fail only with -ENOMEM. */
#pragma once

#include "machine/sysroot.h"

#define NODES "/sys/devices/system/node"

struct machine;

/* Fills @machine->nodes and each CPU's node. The CPUs have been read. */
int machine_read_nodes(struct machine *machine, const struct sysroot *root);

/* Fills @machine->node_ranges. The nodes have been read. */
int machine_read_node_ranges(struct machine *machine, const struct sysroot *root);

/* Most of sysfs is optional, but a snapshot with holes from a lack of memory is not. */
static inline int optional(int result)
{
	return result == -ENOMEM ? result : 0;
}
