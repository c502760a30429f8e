/* Whether each type's samples were of memory that is local to the CPU that took them. */
#pragma once

#include "features/loads/attribution/attribution.h"
#include "features/loads/loads.h"
#include "model/locality.h"

struct locality_row {
	struct amount all;
	struct amount by_kind[LOCALITY_KINDS];
};

struct type_locality {
	struct amount cells[LOCALITY_KINDS][LOCALITY_KINDS]; /* by node, then by socket */
	struct locality_row by_node;			     /* set by locality_finish() */
};

struct locality_table {
	VEC(struct type_locality) types; /* by their number; later ones have no samples */
	struct locality_row
		tiers[MEMORY_TIERS]; /* by socket; set by locality_finish(), like the next */
	struct amount all;
};

struct locality {
	const struct recording *recording;
	int only_node; /* that has CPUs; -1 if there are several or none is known */
	bool needs_samples;
	bool has_remote_in_socket;	   /* another node of the CPU's own socket, as with sub-NUMA
					      clusters */
	VEC(struct locality_table) tables; /* one for each measurement */
};

/*
 * Where all CPUs are on one node, the model's counts already hold the answer, so it takes no
 * samples. The caller calls locality_free() even on failure.
 */
int locality_begin(struct locality *locality, struct model *model);
int locality_finish(struct locality *locality, const struct model *model);
void locality_free(struct locality *locality);
