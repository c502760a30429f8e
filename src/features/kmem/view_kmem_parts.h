/* The parts of the views of kernel allocations. Others use view_kmem.h. */
#pragma once

#include "features/kmem/view_kmem.h"

/* The section of one allocator. */
struct kmem_view {
	const struct kmem *kmem;
	const struct kmem_result *result;
	const struct kmem_accounts *accounts;
	enum kmem_allocator allocator;
	struct doc_node *section;
};

/* Adds that section, with its "bytes". People see it if @is_shown. */
struct kmem_view view_kmem_begin(struct doc_node *parent, const struct kmem *kmem,
				 enum kmem_allocator allocator, bool is_shown);
void view_kmem_counts(const struct kmem_view *view);
void view_kmem_growth(const struct kmem_view *view);
void view_kmem_types(const struct kmem_view *view);
void view_kmem_tables(const struct kmem_view *view);

void view_kmem_verdict(struct doc_node *root, const struct kmem *kmem);
/* The answer that fits one screen. */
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

/* A part with no title is only for programs. */
static inline const char *title_if(bool is_shown, const char *title)
{
	return is_shown ? title : NULL;
}
