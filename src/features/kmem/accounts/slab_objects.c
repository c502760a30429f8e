/*
 * Follows slab objects by pointer. kfree() may release any of them, so there is one table. Unlike
 * in hash.h, a free slot is one whose pointer is 0, so a look-up touches one cache line and not
 * two.
 */
#include "features/kmem/accounts/tracker_parts.h"

#define SLOTS_LEAST 1024
#define SPARSE_SLOTS 65536 /* up to this size it is kept sparse, so that searches end at once */

struct slab_object {
	uint64_t pointer;
	uint32_t group, process;
	uint32_t requested;
	uint32_t cpu;
};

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

static bool has_room(size_t slots, size_t count, size_t more)
{
	return count + more <= slots / 4 * 3 && (slots > SPARSE_SLOTS || count <= slots / 8);
}

/* Makes room for @more objects, so that no insertion need check. */
static int object_table_reserve(struct object_table *table, size_t more)
{
	struct object_table grown = { .count = table->count };
	size_t slots = MAX_OF(table->mask + 1, SLOTS_LEAST);

	if (table->slots && has_room(slots, table->count, more))
		return 0;
	while (!has_room(slots, table->count, more))
		slots *= 2;
	grown.slots = calloc(slots, sizeof(*grown.slots));
	if (!grown.slots)
		return -ENOMEM;
	prefer_huge_pages(grown.slots, slots * sizeof(*grown.slots));
	grown.mask = slots - 1;
	grown.shift = (unsigned int)__builtin_clzll(grown.mask);
	for (size_t i = 0; table->slots && i <= table->mask; i++)
		if (table->slots[i].pointer)
			grown.slots[object_table_find(&grown, table->slots[i].pointer)] =
				table->slots[i];
	free(table->slots);
	*table = grown;
	return 0;
}

static struct kmem_location location_of(const struct kmem_locator *locator, uint64_t pointer)
{
	uint64_t physical = kcore_translate(&locator->linear, pointer);
	const struct memory_segment *segment =
		physical ? memory_map_find(locator->map, physical) : NULL;

	if (segment && segment->class.is_ram)
		return (struct kmem_location){ segment->class.type, segment->node };
	return (struct kmem_location){ locator->sole_type, locator->sole_node };
}

static ALWAYS_INLINE void end_object(struct kmem_accounts *accounts,
				     const struct slab_object *object, bool is_implied,
				     uint16_t cpu)
{
	accounts_release(accounts,
			 (struct kmem_amount){ object->group, object->process, object->pointer,
					       accounts->groups.items[object->group].object_bytes,
					       object->requested, 1, is_implied,
					       !is_implied && cpu != object->cpu });
}

static ALWAYS_INLINE int allocate(struct kmem_tracker *tracker, struct object_table *objects,
				  const struct kmem_change *change)
{
	struct kmem_accounts *accounts = &tracker->accounts[KMEM_SLAB];
	struct tracked_origin *origin = &tracker->origins.items[change->origin];
	struct slab_object *object = &objects->slots[object_table_find(objects, change->address)];

	if (accounts_find_group(accounts, origin, location_of(&tracker->locator, change->address)))
		return -ENOMEM;
	if (object->pointer)
		end_object(accounts, object, true, 0);
	else
		objects->count++;
	*object = (struct slab_object){ change->address, origin->group - 1, change->process,
					change->requested, change->cpu };
	return accounts_allocate(accounts, change->time,
				 (struct kmem_amount){ origin->group - 1, change->process,
						       change->address, origin->origin.object_bytes,
						       change->requested });
}

/* Most kernels name a cache only when an object goes back to it. */
static ALWAYS_INLINE void learn_cache(struct kmem_group *group, uint32_t cache)
{
	if (likely(cache == group->freed_to) || !cache)
		return;
	group->freed_to_several |= group->freed_to != 0;
	group->freed_to = cache;
}

static ALWAYS_INLINE void release(struct kmem_accounts *accounts, struct object_table *objects,
				  const struct kmem_change *change, bool is_implied)
{
	size_t slot = object_table_find(objects, change->address);
	const struct slab_object *object = &objects->slots[slot];

	if (!object->pointer) {
		accounts->older_frees += !is_implied;
		return;
	}
	if (!is_implied) {
		accounts->frees++;
		learn_cache(&accounts->groups.items[object->group], change->cache);
	}
	end_object(accounts, object, is_implied, change->cpu);
	object_table_remove(objects, slot);
}

int slab_objects_apply(struct kmem_tracker *tracker, const struct kmem_batch *batch)
{
	struct kmem_accounts *accounts = &tracker->accounts[KMEM_SLAB];
	int ret = object_table_reserve(&tracker->objects, batch->changes.count);
	struct object_table objects = tracker->objects; /* a copy stays in registers */
	const struct kmem_change *change = batch->changes.items;

	for (size_t left = batch->changes.count; !ret && left; left--, change++) {
		if (change->allocator != KMEM_SLAB)
			continue;
		if (unlikely(change->time >= accounts->slot_end))
			accounts_advance(accounts, change->time);
		if (change->type == CHANGE_FREE) {
			release(accounts, &objects, change, false);
		} else if (likely(change->type <= CHANGE_ALLOCATE_CROSS_NODE)) {
			accounts->cross_node += change->type == CHANGE_ALLOCATE_CROSS_NODE;
			ret = allocate(tracker, &objects, change);
		} else if (change->type == CHANGE_REUSE) {
			release(accounts, &objects, change, true);
		} else {
			accounts_fail(accounts, change);
		}
	}
	tracker->objects = objects;
	return ret;
}
