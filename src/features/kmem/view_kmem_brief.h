/* The verdict, and the answer that fits one screen. */
#pragma once

#include "features/kmem/view_kmem_stacks.h"

void view_kmem_verdict(struct doc_node *root, const struct kmem *kmem);
void view_kmem_brief(struct doc_node *root, const struct kmem *kmem);
