/* The view of the kernel's allocations. Slab and pages have the same keys and columns. */
#pragma once

#include "features/kmem/kmem.h"
#include "features/loads/loads.h"
#include "output/doc.h"

/* All of it, for "kmem stat". */
void view_kmem(struct doc_node *root, const struct kmem *kmem);

/* Such as "callers". */
const char *view_kmem_table_key(enum kmem_table table);

/* A line for each stack with live bytes, for flame graphs. It needs the table by stack. */
void view_kmem_folded(struct buffer *out, const struct kmem *kmem);

/* The "kmem" section of a report: totals by type, beside the loads. */
void view_kmem_beside_loads(struct doc_node *root, const struct kmem *kmem,
			    const struct loads *loads);
