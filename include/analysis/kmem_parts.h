/* What the files of the kernel allocation analysis share. Others use kmem.h. */
#pragma once

#include "analysis/kmem.h"

/* Fills in the kind and the process of @entry. The recorder's own allocations change owner. */
int kmem_enter(struct kmem *kmem, struct kmem_ledger *ledger, const struct sample *sample,
	       const struct kmem_event *event, struct kmem_kind *kind, struct kmem_entry *entry);

int kmem_slab_init(struct kmem *kmem);
int kmem_slab_take(struct kmem *kmem, const struct sample *sample, const struct kmem_event *event);
/* Names the caches, and tells which are reclaimable, as far as that can be known. */
int kmem_slab_identify(struct kmem *kmem);

int kmem_pages_take(struct kmem *kmem, const struct sample *sample, const struct kmem_event *event);

void kmem_callchain_init(struct kmem *kmem);
/* Sets the call site and the owner of a page allocation. */
int kmem_callchain_read(struct kmem *kmem, const struct sample *sample, struct kmem_kind *kind);

int kmem_make_tables(struct kmem *kmem, enum kmem_allocator allocator);
void kmem_sort_rows(struct kmem_rows *rows, const struct kmem_options *options,
		    enum kmem_allocator allocator, enum kmem_table table);
/* An order of rows by their keys alone. */
int kmem_compare_keys(const void *first, const void *second);

int kmem_check_counters(struct kmem *kmem);
void kmem_add_caveats(struct kmem *kmem);
