/*
 * Allocations and frees in the short form in which they are sorted by time and then accounted.
 * What many allocations have in common is kept once, as a numbered origin.
 */
#pragma once

#include "base/vec.h"
#include "machine/map/memory_map.h"
#include "machine/symbols/kcore.h"

enum kmem_allocator {
	KMEM_SLAB,
	KMEM_PAGES,
	KMEM_ALLOCATORS,
};

enum kmem_change_type {
	CHANGE_ALLOCATE,
	CHANGE_ALLOCATE_CROSS_NODE, /* slab that was asked for on another node than the CPU's */
	CHANGE_FREE,
	CHANGE_FAIL,
	CHANGE_REUSE, /* an allocation that a filter left out; it still ends what had the address */
};

struct kmem_change {
	uint64_t time;
	uint64_t address; /* a pointer or a frame number; for a failure, the bytes asked for */
	union {
		uint32_t origin; /* of an allocation */
		uint32_t cache;	 /* the number of the name that a free gave, or 0 */
	};
	union {
		uint32_t requested; /* bytes of slab */
		uint32_t order;	    /* of pages */
	};
	uint32_t process; /* 0 unless processes are told apart */
	uint16_t cpu;
	uint8_t allocator;
	uint8_t type;
};

/* A kind of allocation, made through one stack. */
struct kmem_origin {
	uint64_t call_site;
	uint32_t kind;
	uint32_t stack; /* 0 for none */
	uint32_t object_bytes;
	bool is_kernel; /* the kernel's own memory, which is what may leak */
};

/* What gives an address its memory type and node. */
struct kmem_locator {
	const struct memory_map *map;
	struct kcore_layout linear;
	/* For slab outside the linear map: the type and the node of all RAM, if it has but one. */
	uint32_t sole_type;
	int sole_node;
};

/* Changes in time order, with all that accounting them needs, so another thread can do it. */
struct kmem_batch {
	VEC(struct kmem_change) changes;
	VEC(struct kmem_origin) new_origins; /* they go on from the last batch's numbers */
	struct kmem_locator locator;
};
