/* Follows pages frame by frame, since a block may be split and freed in pieces. */
#include "features/kmem/accounts/tracker_parts.h"

/*
 * The holder of a frame is the index of its block plus 1. A single page needs no block unless its
 * process or address is wanted: its holder is then its group, with this bit.
 */
#define SINGLE_PAGE (UINT32_C(1) << 31)

struct release {
	struct kmem_tracker *tracker;
	bool is_implied;
};

static void release_from_block(struct kmem_tracker *tracker, uint32_t holder, uint64_t count,
			       bool is_implied)
{
	struct kmem_block *block = &tracker->blocks.items[holder - 1];
	uint64_t bytes = count * tracker->page_size;

	block->frames_left -= (uint32_t)count;
	accounts_release(&tracker->accounts[KMEM_PAGES],
			 (struct kmem_amount){ block->group, block->process, block->first_frame,
					       bytes, bytes, !block->frames_left, is_implied });
	if (block->frames_left)
		return;
	block->first_frame = tracker->unused_block;
	tracker->unused_block = holder;
}

static ALWAYS_INLINE void release_part(struct kmem_tracker *tracker, uint32_t holder,
				       uint64_t count, bool is_implied)
{
	uint64_t bytes = count * tracker->page_size;

	if (holder & SINGLE_PAGE)
		accounts_release(&tracker->accounts[KMEM_PAGES],
				 (struct kmem_amount){ holder & ~SINGLE_PAGE, 0, 0, bytes, bytes,
						       count, is_implied });
	else
		release_from_block(tracker, holder, count, is_implied);
}

static void release_frames(void *context, uint32_t holder, uint64_t count)
{
	const struct release *release = context;

	release_part(release->tracker, holder, count, release->is_implied);
}

/* Gives the change's frames to @holder, or to nobody for 0. Returns how many were live. */
static ALWAYS_INLINE int64_t give_frames(struct kmem_tracker *tracker,
					 const struct kmem_change *change, uint32_t holder,
					 bool is_implied)
{
	int64_t last;

	if (change->order)
		return frame_table_give(&tracker->frames, change->address,
					UINT64_C(1) << change->order, holder, release_frames,
					&(struct release){ tracker, is_implied });
	last = frame_table_give_one(&tracker->frames, change->address, holder);
	if (last <= 0)
		return last;
	release_part(tracker, (uint32_t)last, 1, is_implied);
	return 1;
}

/* Returns its index plus 1, or 0 if out of memory. */
static uint32_t add_block(struct kmem_tracker *tracker, struct kmem_block block)
{
	uint32_t holder = tracker->unused_block;

	if (holder)
		tracker->unused_block = (uint32_t)tracker->blocks.items[holder - 1].first_frame;
	else if (tracker->blocks.count < SINGLE_PAGE - 1 && !vec_append(&tracker->blocks, block))
		holder = (uint32_t)tracker->blocks.count;
	if (holder)
		tracker->blocks.items[holder - 1] = block;
	return holder;
}

/* No block spans two nodes, or two kinds of memory. */
static struct kmem_location location_of(const struct kmem_tracker *tracker, uint64_t frame)
{
	const struct memory_segment *segment;
	uint64_t address;

	if (tracker->lacks_frames || __builtin_mul_overflow(frame, tracker->page_size, &address))
		address = 0;
	segment = memory_map_find(tracker->locator.map, address);
	return (struct kmem_location){ segment->class.type, segment->node };
}

static ALWAYS_INLINE int allocate(struct kmem_tracker *tracker, const struct kmem_change *change)
{
	struct kmem_accounts *accounts = &tracker->accounts[KMEM_PAGES];
	struct tracked_origin *origin = &tracker->origins.items[change->origin];
	uint64_t bytes = (uint64_t)tracker->page_size << change->order;
	uint32_t group, holder;
	int64_t live;

	if (accounts_find_group(accounts, origin, location_of(tracker, change->address)))
		return -ENOMEM;
	group = origin->group - 1;
	holder = group | SINGLE_PAGE;
	if (change->order || accounts_keep_detail(accounts))
		holder = add_block(tracker, (struct kmem_block){ group, change->process,
								 UINT32_C(1) << change->order,
								 change->address });
	live = holder ? give_frames(tracker, change, holder, true) : -ENOMEM;
	if (live < 0)
		return (int)live;
	return accounts_allocate(
		accounts, change->time,
		(struct kmem_amount){ group, change->process, change->address, bytes, bytes });
}

static int count_older(struct kmem_accounts *accounts, struct kmem_location location,
		       uint64_t bytes)
{
	struct kmem_older *older = hash_insert(&accounts->older, &location);

	if (!older)
		return -ENOMEM;
	older->bytes += bytes;
	accounts->older_freed += bytes;
	return 0;
}

static ALWAYS_INLINE int release(struct kmem_tracker *tracker, const struct kmem_change *change)
{
	struct kmem_accounts *accounts = &tracker->accounts[KMEM_PAGES];
	int64_t live = give_frames(tracker, change, 0, false);
	uint64_t older = (UINT64_C(1) << change->order) - (uint64_t)live;

	if (live < 0)
		return (int)live;
	*(live ? &accounts->frees : &accounts->older_frees) += 1;
	if (likely(!older))
		return 0;
	return count_older(accounts, location_of(tracker, change->address),
			   older * tracker->page_size);
}

int page_blocks_apply(struct kmem_tracker *tracker, const struct kmem_batch *batch)
{
	struct kmem_accounts *accounts = &tracker->accounts[KMEM_PAGES];
	const struct kmem_change *changes = batch->changes.items;
	int ret = 0;

	for (size_t i = 0, count = batch->changes.count; !ret && i < count; i++) {
		const struct kmem_change *change = &changes[i];

		if (change->allocator != KMEM_PAGES)
			continue;
		if (unlikely(change->time >= accounts->slot_end))
			accounts_advance(accounts, change->time);
		if (change->type == CHANGE_ALLOCATE)
			ret = allocate(tracker, change);
		else if (change->type == CHANGE_FREE)
			ret = release(tracker, change);
		else if (change->type == CHANGE_REUSE)
			ret = give_frames(tracker, change, 0, true) < 0 ? -ENOMEM : 0;
		else
			accounts_fail(accounts, change);
	}
	return ret;
}
