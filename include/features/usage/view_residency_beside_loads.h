/* Installed, resident and accessed, side by side for each type: the residency part of a report. */
#pragma once

#include "features/loads/loads.h"
#include "features/usage/view_residency.h"
#include "model/residency_history.h"

struct residency_report {
	const struct residency_history *history;
	const struct residency_rows *rows;  /* of the last snapshot; NULL if there is none */
	const struct resident_types *types; /* installed, resident or accessed */
	uint64_t age_ns;		    /* of that snapshot, at the end of what is reported */
};

/* Adds "residency" to a measurement's section. @resident may be NULL, here and below. */
void view_residency_beside_loads(struct doc_node *section, const struct residency_report *resident,
				 const struct loads_table *table);

/* Adds "residency" to the report, with the @limit largest processes and mappings. */
void view_residency_snapshot(struct doc_node *root, const struct residency_report *resident,
			     size_t limit);
