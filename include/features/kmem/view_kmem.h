/* The view of the kernel's allocations. Slab and pages have the same keys and columns. */
#pragma once

#include "features/kmem/kmem.h"
#include "features/loads/loads.h"
#include "output/doc.h"

/* All of it, for "kmem stat". */
void view_kmem(struct doc_node *root, const struct kmem *kmem);

/* The "kmem" section of a report: totals by type, beside the loads. @kmem may be NULL. */
void view_kmem_beside_loads(struct doc_node *root, const struct kmem *kmem,
			    const struct loads *loads);

/* The rest is for the view's own files. */

struct kmem_view {
	const struct kmem *kmem;
	const struct kmem_result *result;
	enum kmem_allocator allocator;
	struct doc_node *section;
};

/* Adds the section of one allocator, with its "bytes". People see it if @is_shown. */
struct kmem_view view_kmem_begin(struct doc_node *parent, const struct kmem *kmem,
				 enum kmem_allocator allocator, bool is_shown);
void view_kmem_types(const struct kmem_view *view);
void view_kmem_tables(const struct kmem_view *view);
void view_kmem_growth(const struct kmem_view *view);

static inline const char *kmem_allocator_title(enum kmem_allocator allocator)
{
	return allocator == KMEM_SLAB ? "Slab" : "Pages";
}
