/* What can be measured here. */
#pragma once

#include "features/inspect/support_check.h"
#include "output/doc.h"

void view_check(struct doc_node *root, const struct support_check *check);
