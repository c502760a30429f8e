/* Measures the latency of each node's memory, in 20 ms a node, and what paging adds to it. */
#pragma once

#include "machine/machine.h"
#include "recording/payloads/memory_speed.h"

/*
 * Moves the calling thread from node to node, and back. A node that cannot be measured is left out.
 * If @speed has nodes already, only its figures of swap are renewed. The only failure is -ENOMEM.
 */
int memory_speed_scan(struct memory_speed *speed, const struct machine *machine,
		      const struct sysroot *root);
