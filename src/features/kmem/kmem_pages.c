/* Follows pages frame by frame, since a block may be split and freed in pieces. */
#include "features/kmem/kmem_parts.h"

struct release {
	struct kmem *kmem;
	bool is_implied;
};

static ALWAYS_INLINE void release_part(struct kmem *kmem, uint32_t holder, uint64_t count,
				       bool is_implied)
{
	struct kmem_block *block = &kmem->blocks.items[holder - 1];
	uint64_t bytes = count * kmem->decoder.page_size;

	block->frames_left -= (uint32_t)count;
	kmem_ledger_release(&kmem->results[KMEM_PAGES].ledger, block->entry,
			    (struct kmem_amount){ block->first_frame, bytes, bytes,
						  !block->frames_left, is_implied });
	if (block->frames_left)
		return;
	block->first_frame = kmem->unused_block;
	kmem->unused_block = holder;
}

static void release_frames(void *context, uint32_t holder, uint64_t count)
{
	const struct release *release = context;

	release_part(release->kmem, holder, count, release->is_implied);
}

/* Gives the event's frames to @holder, or frees them for 0. Returns how many were live. */
static ALWAYS_INLINE int64_t give_frames(struct kmem *kmem, const struct kmem_event *event,
					 uint32_t holder)
{
	int64_t last;

	if (event->order)
		return frame_table_give(&kmem->frames, event->address, UINT64_C(1) << event->order,
					holder, release_frames,
					&(struct release){ kmem, holder != 0 });
	last = frame_table_give_one(&kmem->frames, event->address, holder);
	if (last <= 0)
		return last;
	release_part(kmem, (uint32_t)last, 1, holder != 0);
	return 1;
}

/* Returns its index plus 1, or 0 if out of memory. */
static ALWAYS_INLINE uint32_t add_block(struct kmem *kmem, struct kmem_block block)
{
	uint32_t holder = kmem->unused_block;

	if (holder)
		kmem->unused_block = (uint32_t)kmem->blocks.items[holder - 1].first_frame;
	else if (kmem->blocks.count < UINT32_MAX && !vec_append(&kmem->blocks, block))
		holder = (uint32_t)kmem->blocks.count;
	if (holder)
		kmem->blocks.items[holder - 1] = block;
	return holder;
}

/* No block spans two nodes, or two kinds of memory. */
static ALWAYS_INLINE int find_place(const struct kmem *kmem, struct kmem_ledger *ledger,
				    uint64_t frame)
{
	const struct memory_segment *segment;
	uint64_t address;

	if (kmem->decoder.lacks_frames ||
	    __builtin_mul_overflow(frame, kmem->decoder.page_size, &address))
		address = 0;
	segment = memory_map_find(recording_map(kmem->recording, ledger->now), address);
	return kmem_ledger_location(ledger, segment->class.type, segment->node);
}

static ALWAYS_INLINE int take_allocation(struct kmem *kmem, const struct sample *sample,
					 const struct kmem_event *event)
{
	struct kmem_ledger *ledger = &kmem->results[KMEM_PAGES].ledger;
	struct kmem_block block = { .frames_left = UINT32_C(1) << event->order,
				    .first_frame = event->address };
	uint64_t bytes = (uint64_t)kmem->decoder.page_size << event->order;
	struct kmem_kind kind = { .gfp_flags = event->gfp_flags,
				  .order = event->order,
				  .migrate_type = (uint8_t)event->migrate_type };
	int ret = kmem_callchain_read(kmem, sample, &kind);
	uint32_t holder;
	int64_t live;

	ret = ret ? ret
		  : kmem_enter(kmem, ledger, sample, event->in_interrupt, &kind, &block.entry);
	ret = ret ? ret : find_place(kmem, ledger, event->address);
	if (ret < 0)
		return ret;
	block.entry.location = (uint32_t)ret;
	holder = add_block(kmem, block);
	live = holder ? give_frames(kmem, event, holder) : -ENOMEM;
	if (live < 0)
		return (int)live;
	return kmem_ledger_allocate(ledger, block.entry,
				    (struct kmem_amount){ event->address, bytes, bytes });
}

int kmem_pages_allocate(struct kmem *kmem, const struct sample *sample,
			const struct kmem_layout *layout)
{
	struct kmem_result *result = &kmem->results[KMEM_PAGES];
	struct kmem_event event;

	if (unlikely(!kmem_decode_page_alloc(&kmem->decoder, layout, sample->raw, &event)))
		return -EBADMSG;
	if (likely(!event.failed))
		return take_allocation(kmem, sample, &event);
	result->failures++;
	result->failed_bytes += (uint64_t)kmem->decoder.page_size << event.order;
	return 0;
}

int kmem_pages_release(struct kmem *kmem, const struct sample *sample,
		       const struct kmem_layout *layout)
{
	struct kmem_result *result = &kmem->results[KMEM_PAGES];
	struct kmem_event event;
	uint64_t older;
	int64_t live;
	int location;

	if (unlikely(!kmem_decode_page_free(layout, sample->raw, &event)))
		return -EBADMSG;
	if (unlikely(event.failed))
		return 0;
	live = give_frames(kmem, &event, 0);
	if (live < 0)
		return (int)live;
	*(live ? &result->frees : &result->older_frees) += 1;
	older = ((UINT64_C(1) << event.order) - (uint64_t)live) * kmem->decoder.page_size;
	if (!older)
		return 0;
	location = find_place(kmem, &result->ledger, event.address);
	if (location < 0)
		return location;
	result->ledger.locations.items[location].older_freed += older;
	result->older_freed += older;
	return 0;
}
