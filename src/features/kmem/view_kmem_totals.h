/* The section of one allocator, with its totals. */
#pragma once

#include "features/kmem/view_kmem_stacks.h"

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
void view_kmem_counts(const struct kmem_view *view);
