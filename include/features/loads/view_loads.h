/* The main tables of a report. */
#pragma once

#include "features/loads/latency.h"
#include "features/loads/loads.h"
#include "output/doc.h"

/* Programs get all three tables; people see this one. */
enum loads_grouping {
	LOADS_BY_TYPE,
	LOADS_BY_REGION,
	LOADS_BY_NODE,
	LOADS_BY_OTHER
};

/* Adds a measurement's section to the list @events, and returns it. */
struct doc_node *view_loads(struct doc_node *events, const struct loads *loads, size_t measurement,
			    enum loads_grouping shown, bool for_programs);

/* A sentence or two on what the figures in @section are. */
void view_loads_meaning(struct doc_node *section, const struct loads *loads, size_t measurement);

/* Adds the tables "latency" and "levels". */
void view_latency(struct doc_node *section, const struct latencies *latencies, size_t measurement);
