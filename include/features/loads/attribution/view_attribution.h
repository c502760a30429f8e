/* Samples by any keys, and each type's split into local and remote. */
#pragma once

#include "features/loads/attribution/locality.h"
#include "output/doc.h"

enum rows_format {
	ROWS_FOR_PEOPLE,
	ROWS_FOR_CSV,  /* only the columns of the query's keys */
	ROWS_FOR_JSON, /* those of all keys, so that its shape never changes */
};

/* Adds the table "rows", and what it leaves out. They are empty for a NULL @attribution. */
void view_attribution(struct doc_node *section, const struct attribution *attribution,
		      const struct loads_table *loads, size_t measurement, enum rows_format format);

/* Adds "by" and "time_step", which are null for a NULL @attribution, and the notes. */
void view_attribution_query(struct doc_node *root, const struct attribution *attribution);

/* Adds "locality", by type, and "tiers". If @is_shown, people see those that tell something. */
void view_locality(struct doc_node *section, const struct locality *locality, size_t measurement,
		   bool is_shown);
