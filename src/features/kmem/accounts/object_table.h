/*
 * Live slab objects by pointer. It differs from hash.h in that a free slot is one whose pointer is
 * 0, so a look-up touches one cache line and not two.
 */
#pragma once

#include "features/kmem/accounts/tracker.h"

struct slab_object {
	uint64_t pointer;
	uint32_t group, process;
	uint32_t requested;
	uint32_t cpu;
};

/* Makes room for @more objects, so that no insertion need check. Returns 0 or -ENOMEM. */
int object_table_reserve(struct object_table *table, size_t more);

static ALWAYS_INLINE size_t object_table_home(const struct object_table *table, uint64_t pointer)
{
	/* Objects lie at even distances, which one multiplication alone would leave in clusters. */
	return (pointer ^ pointer >> 17) * UINT64_C(0x9e3779b97f4a7c15) >> table->shift;
}

/* The slot that holds @pointer, or else the free one where it belongs. */
static ALWAYS_INLINE size_t object_table_find(const struct object_table *table, uint64_t pointer)
{
	size_t slot = object_table_home(table, pointer);

	while (table->slots[slot].pointer && unlikely(table->slots[slot].pointer != pointer))
		slot = (slot + 1) & table->mask;
	return slot;
}

/* Later objects move back into the hole, so that every search still reaches its object. */
static ALWAYS_INLINE void object_table_remove(struct object_table *table, size_t hole)
{
	struct slab_object *slots = table->slots;
	size_t mask = table->mask;

	for (size_t slot = (hole + 1) & mask; unlikely(slots[slot].pointer);
	     slot = (slot + 1) & mask) {
		size_t home = object_table_home(table, slots[slot].pointer);

		if (((slot - home) & mask) < ((slot - hole) & mask))
			continue;
		slots[hole] = slots[slot];
		hole = slot;
	}
	slots[hole].pointer = 0;
	table->count--;
}
