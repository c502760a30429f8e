/* What is in a recording. */
#pragma once

#include "model/model.h"
#include "output/doc.h"

/* What a recording holds beside its samples. */
struct payload_counts {
	uint64_t count[PAYLOAD_KINDS], bytes[PAYLOAD_KINDS];
};

/* Programs always get the samples by CPU; people only with @per_cpu. */
void view_info(struct doc_node *root, const struct model *model,
	       const struct payload_counts *counts, bool per_cpu);
