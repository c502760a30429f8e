/* What is in a recording. */
#pragma once

#include "features/inspect/payload_counts.h"
#include "model/model.h"
#include "output/doc.h"

void view_info(struct doc_node *root, const struct model *model,
	       const struct payload_counts *counts);
