/* Whether each type's samples were of memory that is local to the CPU that took them. */
#pragma once

#include "features/loads/attribution/attribution.h"
#include "features/loads/loads.h"

enum locality_kind {
	LOCALITY_LOCAL,
	LOCALITY_REMOTE,
	LOCALITY_UNKNOWN, /* the CPU's node or the memory's is not known */
	LOCALITY_KINDS,
};

struct type_locality {
	struct amount amounts[LOCALITY_KINDS];
};

struct locality_table {
	VEC(struct type_locality) types; /* by their number; later ones have no samples */
};

struct locality {
	const struct recording *recording;
	int only_node; /* that has CPUs; -1 if there are several or none is known */
	bool needs_samples;
	bool has_remote;
	VEC(struct locality_table) tables; /* one for each measurement */
};

/* Memory without CPUs of its own is local to the nearest node that has some. */
static inline enum locality_kind locality_of(const struct machine *machine, uint32_t cpu,
					     const struct memory_segment *segment)
{
	int node = cpu < machine->cpus.count ? machine->cpus.items[cpu].node : -1;

	return (node | segment->home) < 0 ? LOCALITY_UNKNOWN
					  : (enum locality_kind)(node != segment->home);
}

/*
 * Where all CPUs are on one node, the main tables already hold the answer. Only otherwise does this
 * set @locality->needs_samples, and the caller must then pass each sample on, in any order. The
 * caller calls locality_free() even on failure.
 */
int locality_begin(struct locality *locality, const struct recording *recording);
int locality_add(struct locality *locality, const struct sample *sample);
int locality_add_run(struct locality *locality, const struct sample_run *run);
int locality_finish(struct locality *locality, const struct loads *loads);
void locality_free(struct locality *locality);
