/* Whether memory is on the node, or the socket, of the CPU that used it. */
#pragma once

#include "machine/map/memory_map.h"

enum locality_kind {
	LOCALITY_LOCAL,
	LOCALITY_REMOTE,
	LOCALITY_UNKNOWN, /* the CPU's node or the memory's is not known */
	LOCALITY_KINDS,
};

/* Memory without CPUs of its own is local to the nearest node that has some. */
static inline enum locality_kind locality_of(const struct machine *machine, uint32_t cpu,
					     const struct memory_segment *segment)
{
	int node = cpu < machine->cpus.count ? machine->cpus.items[cpu].node : -1;

	return (node | segment->home) < 0 ? LOCALITY_UNKNOWN
					  : (enum locality_kind)(node != segment->home);
}

/* The same by socket, which may hold several nodes. Where sockets are not known, nodes stand in. */
static inline enum locality_kind socket_locality_of(const struct machine *machine, uint32_t cpu,
						    const struct memory_segment *segment)
{
	int socket = cpu < machine->cpus.count ? machine->cpus.items[cpu].socket : -1;

	return (socket | segment->socket) < 0 ? locality_of(machine, cpu, segment)
					      : (enum locality_kind)(socket != segment->socket);
}
