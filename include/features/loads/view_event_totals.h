/* What part of the counted events a measurement's samples stand for. */
#pragma once

#include "features/loads/event_totals.h"
#include "output/doc.h"

/* Adds "counted", whose figures are null if @counted is NULL or has nothing on @measurement. */
void view_counted(struct doc_node *section, const struct counted *counted, size_t measurement);
