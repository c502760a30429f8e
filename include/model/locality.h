/* Whether memory is on the socket of the CPU that used it. */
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
