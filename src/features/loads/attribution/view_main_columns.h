/*
 * Rows by type, node or region alone stand in for one of the report's main tables, so their CSV
 * ends with the columns of that table that they would otherwise lack.
 */
#pragma once

#include "features/loads/attribution/attribution.h"
#include "features/loads/loads.h"
#include "output/doc.h"

void view_main_columns(struct doc_node *table, enum attribution_key key);
/* The query of @row has one key, and wants block sums. */
void view_main_cells(struct doc_node *table, const struct attribution *attribution,
		     const struct attribution_table *rows, const struct attribution_row *row,
		     const struct loads_table *loads);
