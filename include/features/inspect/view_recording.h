/* What every result that is drawn from a recording says about it. */
#pragma once

#include "model/model.h"
#include "output/doc.h"

/* Adds "complete", "lost" and "throttled", as CSV columns too, and the recording's caveats. */
void view_recording_quality(struct doc_node *parent, const struct model *model);

/* Adds "name", "source", "access" and "weight", as CSV columns too. */
void view_measurement(struct doc_node *section, const struct measurement *measurement);

/* What a share of @measurement is a share of, for a sentence: "loads", "time", "faults". */
const char *view_share_noun(const struct measurement *measurement);

/* Adds the section "recording": where, when and of what it was made. People see it if @is_shown. */
void view_recording_origin(struct doc_node *parent, const struct recording *recording,
			   bool is_shown);

/* The colour that a memory type has in every chart. */
unsigned int view_type_colour(uint32_t type);
