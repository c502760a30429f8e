/* What part of the counted events a measurement's samples stand for. */
#pragma once

#include "model/event_totals.h"
#include "output/doc.h"

/* Adds "counted", whose figures are null if @totals has nothing on @measurement. */
void view_event_totals(struct doc_node *section, const struct event_totals *totals,
		       size_t measurement);
