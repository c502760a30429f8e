/* The tables in the section of one allocator. */
#pragma once

#include "features/kmem/view_kmem_totals.h"

void view_kmem_types(const struct kmem_view *view);
void view_kmem_tables(const struct kmem_view *view);
void view_kmem_growth(const struct kmem_view *view);
