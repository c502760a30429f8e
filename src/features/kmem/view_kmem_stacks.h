/* How the views name call sites, stacks and allocators. */
#pragma once

#include "features/kmem/kmem.h"
#include "output/doc.h"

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
