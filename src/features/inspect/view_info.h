/* What is in a recording. */
#pragma once

#include "model/model.h"
#include "output/doc.h"

/* What a recording holds beside its samples. */
struct payload_counts {
	struct {
		uint64_t count, bytes;
	} payloads[PAYLOAD_KINDS];
};

void view_info(struct doc_node *root, const struct model *model,
	       const struct payload_counts *counts);
