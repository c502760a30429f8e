/* The steps of kmem_finish(). Others use kmem.h. */
#pragma once

#include "features/kmem/kmem.h"

/* Names the slab caches, and tells which are reclaimable, as far as that can be known. */
int kmem_identify_caches(struct kmem *kmem);

int kmem_make_tables(struct kmem *kmem, enum kmem_allocator allocator);
void kmem_sort_rows(struct kmem_rows *rows, const struct kmem_options *options,
		    enum kmem_allocator allocator, enum kmem_table table);
/* An order of rows by their keys alone. */
int kmem_compare_keys(const void *first, const void *second);
/* Of struct kmem_growth_row: growing sites by their rise, and then the others by their size. */
int kmem_compare_growth(const void *first, const void *second);

int kmem_check_counters(struct kmem *kmem);
/* Whether sampling, or tracepoints that were not recorded, make live bytes meaningless. */
bool kmem_lacks_events(const struct kmem *kmem);
void kmem_judge(struct kmem *kmem);
void kmem_add_caveats(struct kmem *kmem);
