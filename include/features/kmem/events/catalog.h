/* What allocations have in common: their kinds, stacks and origins, each kept once and numbered. */
#pragma once

#include "base/hash.h"
#include "features/kmem/accounts/change.h"

#define KMEM_KINDS_MAX 500000
#define KMEM_STACK_FRAMES_MAX 8000000 /* in all stacks, which share their inner frames */

enum kmem_owner {
	OWNER_ANONYMOUS,
	OWNER_PAGE_CACHE,
	OWNER_OTHER_USER, /* movable, and not known to be either of those */
	OWNER_RECORDER,	  /* whatever memtype itself caused, such as the cache of its output file */
	/* From here on it is the kernel's own, and counts as growth. */
	OWNER_SLAB_RECLAIMABLE,
	OWNER_SLAB_UNRECLAIMABLE,
	OWNER_SLAB_UNKNOWN,
	OWNER_PAGE_TABLES,
	OWNER_OTHER_KERNEL,
	KMEM_OWNERS,
};

static inline bool kmem_owner_is_kernel(enum kmem_owner owner)
{
	return owner > OWNER_RECORDER;
}

static inline bool kmem_owner_is_slab(enum kmem_owner owner)
{
	return owner >= OWNER_SLAB_RECLAIMABLE && owner <= OWNER_SLAB_UNKNOWN;
}

/* It is a hash key, so it has no padding. */
struct kmem_kind {
	uint64_t call_site; /* 0 if unknown */
	uint64_t gfp_flags;
	const char *cache;     /* from one pool of names; NULL if unknown */
	uint32_t object_bytes; /* 0 for pages */
	uint8_t order;
	uint8_t migrate_type;
	uint16_t owner;
};

/* A stack is a linked list from its outermost function inwards. Its number is its index plus 1. */
struct kmem_stack {
	uint64_t function; /* where it starts; without a symbol, the return address */
	uint32_t inner;	   /* 0 in the function that allocates */
};

struct kmem_catalog {
	VEC(struct kmem_kind) kinds;
	VEC(struct kmem_stack) stacks;
	VEC(struct kmem_origin) origins;
	struct hash kind_numbers, stack_numbers, origin_numbers;
};

void kmem_catalog_free(struct kmem_catalog *catalog);

/* These add what is new, and return -ENOMEM or -E2BIG if they cannot. An origin is an index. */
int kmem_catalog_stack(struct kmem_catalog *catalog, uint32_t inner, uint64_t function);
int kmem_catalog_find_origin(struct kmem_catalog *catalog, struct kmem_kind kind);
int kmem_catalog_origin_with_stack(struct kmem_catalog *catalog, uint32_t origin, uint32_t stack);
