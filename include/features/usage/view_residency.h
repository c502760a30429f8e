/* The tables of resident memory, which "usage" and "report" share. */
#pragma once

#include "features/usage/residency_rows.h"
#include "output/doc.h"

struct residency_view {
	const struct residency_rows *rows; /* NULL or zeroed: no rows, and null figures */
	const struct memory_types *types;
	size_t limit; /* of processes, and of mappings */
};

/* Adds the totals, "processes", "process_types", "mappings", "open_files" and "cgroup_nodes". */
void view_residency(struct doc_node *parent, const struct residency_view *view);
