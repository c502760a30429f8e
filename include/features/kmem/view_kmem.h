/* The view of the kernel's allocations. Slab and pages have the same keys and columns. */
#pragma once

#include "features/kmem/kmem.h"
#include "features/loads/loads.h"
#include "output/doc.h"

/* All of it, for "kmem stat". */
void view_kmem(struct doc_node *root, const struct kmem *kmem);

/* A line for each stack with live bytes, for flame graphs. It needs the table by stack. */
void view_kmem_folded(struct buffer *out, const struct kmem *kmem);

/* The "kmem" section of a report: totals by type, beside the loads. @kmem may be NULL. */
void view_kmem_beside_loads(struct doc_node *root, const struct kmem *kmem,
			    const struct loads *loads);

/* The rest is for the view's own files. */

struct kmem_view {
	const struct kmem *kmem;
	const struct kmem_result *result;
	const struct kmem_accounts *accounts;
	enum kmem_allocator allocator;
	struct doc_node *section;
};

/* Adds the section of one allocator, with its "bytes". People see it if @is_shown. */
struct kmem_view view_kmem_begin(struct doc_node *parent, const struct kmem *kmem,
				 enum kmem_allocator allocator, bool is_shown);
void view_kmem_types(const struct kmem_view *view);
void view_kmem_tables(const struct kmem_view *view);
void view_kmem_growth(const struct kmem_view *view);
void view_kmem_verdict(struct doc_node *root, const struct kmem *kmem);
void view_kmem_brief(struct doc_node *root, const struct kmem *kmem);

/* Such as "pipe_write+0x2c". It lasts as long as the document. */
const char *view_kmem_site_label(struct doc_node *node, const struct kmem *kmem, uint64_t address);
/* Appends its functions from the outermost inwards, with semicolons between them. */
void view_kmem_fold_stack(struct buffer *out, const struct kmem *kmem, uint32_t stack);
void view_kmem_stack_line(struct doc_node *parent, const struct kmem *kmem, const char *label,
			  const struct kmem_row *row, size_t most_frames);
void view_kmem_stack_list(struct doc_node *parent, const struct kmem *kmem,
			  enum kmem_allocator allocator);

static inline const char *kmem_allocator_key(enum kmem_allocator allocator)
{
	return allocator == KMEM_SLAB ? "slab" : "page";
}

static inline const char *kmem_allocator_title(enum kmem_allocator allocator)
{
	return allocator == KMEM_SLAB ? "Slab" : "Pages";
}
