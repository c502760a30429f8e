/* What changed between two recordings. */
#pragma once

#include "features/diff/diff.h"
#include "output/doc.h"

/* Tables of processes and mappings end after @limit rows, unless it is 0. */
void view_diff(struct doc_node *root, const struct diff *diff, size_t limit);
