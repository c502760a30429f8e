/* Follows slab objects by pointer. kfree() may release any of them, so there is one table. */
#include "features/kmem/accounts/tracker_parts.h"

#define OBJECT_SHAPE HASH_OF_WORDS(struct object)

struct object {
	uint64_t pointer;
	uint32_t group, process;
	uint32_t requested;
	uint16_t cpu;
	bool is_live; /* false in a new entry */
};

void slab_objects_init(struct kmem_tracker *tracker)
{
	tracker->objects = HASH_INIT(struct object, sizeof(uint64_t));
}

static ALWAYS_INLINE struct kmem_location locate(const struct kmem_locator *locator,
						 uint64_t pointer)
{
	uint64_t physical = kcore_translate(&locator->linear, pointer);

	if (physical) {
		const struct memory_segment *segment = memory_map_find(locator->map, physical);

		if (segment->class.is_ram)
			return (struct kmem_location){ segment->class.type, segment->node };
	}
	return (struct kmem_location){ locator->sole_type, locator->sole_node };
}

static ALWAYS_INLINE void end_object(struct kmem_accounts *accounts, const struct object *object,
				     bool is_implied, uint16_t cpu)
{
	accounts_release(accounts,
			 (struct kmem_amount){ object->group, object->process, object->pointer,
					       accounts->groups.items[object->group].object_bytes,
					       object->requested, 1, is_implied,
					       !is_implied && cpu != object->cpu });
}

static ALWAYS_INLINE int allocate(struct kmem_tracker *tracker, const struct kmem_locator *locator,
				  const struct kmem_change *change)
{
	struct kmem_accounts *accounts = &tracker->accounts[KMEM_SLAB];
	struct tracked_origin *origin = &tracker->origins.items[change->origin];
	int64_t group = accounts_group(accounts, origin, locate(locator, change->address));
	struct object *object;

	if (group < 0)
		return (int)group;
	object = hash_insert_inline(&tracker->objects, OBJECT_SHAPE, &change->address);
	if (!object)
		return -ENOMEM;
	if (object->is_live)
		end_object(accounts, object, true, 0);
	object->group = (uint32_t)group;
	object->process = change->process;
	object->requested = change->requested;
	object->cpu = change->cpu;
	object->is_live = true;
	accounts->cross_node += change->type == CHANGE_ALLOCATE_CROSS_NODE;
	return accounts_allocate(accounts, change->time,
				 (struct kmem_amount){ (uint32_t)group, change->process,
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

static ALWAYS_INLINE void release(struct kmem_tracker *tracker, const struct kmem_change *change,
				  bool is_implied)
{
	struct kmem_accounts *accounts = &tracker->accounts[KMEM_SLAB];
	struct object *object = hash_find_inline(&tracker->objects, OBJECT_SHAPE, &change->address);

	if (!object) {
		accounts->older_frees += !is_implied;
		return;
	}
	if (!is_implied) {
		accounts->frees++;
		learn_cache(&accounts->groups.items[object->group], change->cache);
	}
	end_object(accounts, object, is_implied, change->cpu);
	hash_remove_inline(&tracker->objects, OBJECT_SHAPE, object);
}

int slab_objects_apply(struct kmem_tracker *tracker, const struct kmem_batch *batch)
{
	struct kmem_accounts *accounts = &tracker->accounts[KMEM_SLAB];
	const struct kmem_change *changes = batch->changes.items;
	const struct kmem_locator locator = batch->locator;
	int ret = 0;

	for (size_t i = 0, count = batch->changes.count; !ret && i < count; i++) {
		const struct kmem_change *change = &changes[i];
		const uint64_t *ahead = &changes[MIN_OF(i + LOOK_AHEAD, count - 1)].address;

		hash_prefetch(&tracker->objects, hash_key(OBJECT_SHAPE, (const uint8_t *)ahead));
		if (change->allocator != KMEM_SLAB)
			continue;
		if (unlikely(change->time >= accounts->slot_end))
			accounts_advance(accounts, change->time);
		if (change->type <= CHANGE_ALLOCATE_CROSS_NODE)
			ret = allocate(tracker, &locator, change);
		else if (change->type == CHANGE_FREE)
			release(tracker, change, false);
		else if (change->type == CHANGE_REUSE)
			release(tracker, change, true);
		else
			accounts_fail(accounts, change);
	}
	return ret;
}
