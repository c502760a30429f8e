/* The kernel's allocation tracepoints, in one form whatever their layout in the recorded kernel. */
#pragma once

#include "recording/format/flag_names.h"
#include "recording/format/tracepoints.h"
#include "recording/recording.h"

#define KMEM_ORDER_MAX 20 /* a gigantic page is freed with order 18 */

enum kmem_action {
	KMEM_NO_ACTION,
	KMEM_KMALLOC,
	KMEM_CACHE_ALLOC,
	KMEM_KFREE,
	KMEM_CACHE_FREE,
	KMEM_PAGE_ALLOC,
	KMEM_PAGE_FREE,
};

#define KMEM_SLAB_ACTIONS                                                                          \
	(1U << KMEM_KMALLOC | 1U << KMEM_CACHE_ALLOC | 1U << KMEM_KFREE | 1U << KMEM_CACHE_FREE)
#define KMEM_PAGE_ACTIONS (1U << KMEM_PAGE_ALLOC | 1U << KMEM_PAGE_FREE)
#define KMEM_ALLOC_ACTIONS (1U << KMEM_KMALLOC | 1U << KMEM_CACHE_ALLOC | 1U << KMEM_PAGE_ALLOC)

/* Recorded for a page even without -g: enough to reach the code that tells whose page it is. */
#define KMEM_SHORT_CHAIN_FRAMES 12

struct kmem_tracepoint {
	const char *name;
	enum kmem_action action;
	bool is_legacy; /* Linux 6.1 merged it into another */
};

/* Those of the system "kmem" that are recorded and read; NULL after the last. */
const struct kmem_tracepoint *kmem_tracepoint_at(size_t index);

/* The kernel's numbers since Linux 4.4. */
enum migrate_type {
	MIGRATE_UNMOVABLE,
	MIGRATE_MOVABLE,
	MIGRATE_RECLAIMABLE,
	MIGRATE_OTHER,
	MIGRATE_TYPES,
};

struct kmem_event {
	enum kmem_action action;
	bool failed;
	bool in_interrupt; /* so it is not the work of the task that it landed on */
	uint64_t address;  /* a pointer, or the number of a frame */
	uint64_t gfp_flags;

	/* Of slab. */
	uint64_t call_site;
	uint32_t requested, bytes;
	int node;	   /* that was asked for; -1 for any */
	const char *cache; /* NULL if the kernel does not say; it may lack its terminator */
	size_t cache_size;

	/* Of pages. */
	uint8_t order;
	enum migrate_type migrate_type;
};

struct kmem_layout;

struct kmem_decoder {
	struct kmem_layout *layouts; /* for each event of the recording */
	unsigned int actions;	     /* a bit for each that was recorded */
	uint32_t page_size;
	struct flag_names gfp_names;
	bool is_sampled;   /* some event was not recorded at every occurrence */
	bool lacks_frames; /* before Linux 4.1: only the distances between frames are right */
	bool has_old_migrate_types;
	bool allocations_name_caches; /* up to Linux 6.12 only frees do */
	bool has_stacks;	      /* whole call chains, as from -g */
	bool lacks_cgroups;
};

/* Finds no actions in a recording that has none. The caller frees @decoder even on failure. */
int kmem_decoder_init(struct kmem_decoder *decoder, const struct recording *recording,
		      struct error *err);
void kmem_decoder_free(struct kmem_decoder *decoder);
