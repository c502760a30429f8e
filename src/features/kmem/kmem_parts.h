/* What the files of the kernel allocation analysis share. Others use kmem.h. */
#pragma once

#include "features/kmem/kmem.h"
#include "recording/kmem_decode.h"

/* Takes a sample whose raw data is long enough. Returns -EBADMSG if it makes no sense. */
typedef int kmem_taker(struct kmem *kmem, const struct sample *sample,
		       const struct kmem_layout *layout);

kmem_taker kmem_slab_allocate, kmem_slab_release, kmem_pages_allocate, kmem_pages_release;

/* Returns the index of the sample's process in @ledger, or -ENOMEM. */
int kmem_enter_process(struct kmem *kmem, struct kmem_ledger *ledger, const struct sample *sample,
		       bool in_interrupt);

/* Fills in the kind and the process of @entry. The recorder's own allocations change owner. */
static ALWAYS_INLINE int kmem_enter(struct kmem *kmem, struct kmem_ledger *ledger,
				    const struct sample *sample, bool in_interrupt,
				    struct kmem_kind *kind, struct kmem_entry *entry)
{
	int recorder = kmem->recording->session.recorder_pid, index;

	if (unlikely(sample_pid(sample) == (uint32_t)recorder) && recorder > 0 && !in_interrupt)
		kind->owner = OWNER_RECORDER;
	index = kmem_ledger_kind(ledger, kind);
	entry->kind = (uint32_t)index;
	entry->process = 0;
	if (index >= 0 && kmem->options.wants[KMEM_BY_PROCESS]) {
		index = kmem_enter_process(kmem, ledger, sample, in_interrupt);
		entry->process = (uint32_t)index;
	}
	return index < 0 ? index : 0;
}

int kmem_slab_init(struct kmem *kmem);
/* Names the caches, and tells which are reclaimable, as far as that can be known. */
int kmem_slab_identify(struct kmem *kmem);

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
