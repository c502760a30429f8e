/* How many samples of each measurement came from each CPU. */
#pragma once

#include "model/model.h"
#include "output/doc.h"

/* Programs always get the table; people see it only with @is_shown. */
void view_cpu_samples(struct doc_node *root, const struct model *model, bool is_shown);
