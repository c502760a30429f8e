/* Follows pages frame by frame, since a block may be split and freed in pieces. */
#include "analysis/kmem_parts.h"

struct release {
	struct kmem *kmem;
	bool is_implied;
};

static void release_frames(void *context, uint32_t holder, uint64_t count)
{
	const struct release *release = context;
	struct kmem *kmem = release->kmem;
	struct kmem_block *block = &kmem->blocks.items[holder - 1];
	uint64_t bytes = count * kmem->decoder.page_size;

	block->frames_left -= (uint32_t)count;
	kmem_ledger_release(&kmem->results[KMEM_PAGES].ledger, &block->entry,
			    &(struct kmem_amount){ block->first_frame, bytes, bytes,
						   !block->frames_left, release->is_implied });
	if (block->frames_left)
		return;
	block->first_frame = kmem->unused_block;
	kmem->unused_block = holder;
}

/* Returns its index plus 1, or 0 if out of memory. */
static uint32_t add_block(struct kmem *kmem, struct kmem_block block)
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
static int find_place(const struct kmem *kmem, struct kmem_ledger *ledger, uint64_t frame)
{
	const struct memory_segment *segment;
	uint64_t address;

	if (kmem->decoder.lacks_frames ||
	    __builtin_mul_overflow(frame, kmem->decoder.page_size, &address))
		address = 0;
	segment = memory_map_find(recording_map(kmem->recording, ledger->now), address);
	return kmem_ledger_place(ledger, segment->class.type, segment->node);
}

static int take_allocation(struct kmem *kmem, const struct sample *sample,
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

	ret = ret ? ret : kmem_enter(kmem, ledger, sample, event, &kind, &block.entry);
	ret = ret ? ret : find_place(kmem, ledger, event->address);
	if (ret < 0)
		return ret;
	block.entry.place = (uint32_t)ret;
	if (frame_table_release(&kmem->frames, block.first_frame, block.frames_left, release_frames,
				&(struct release){ kmem, true }) < 0)
		return -ENOMEM;
	holder = add_block(kmem, block);
	if (!holder)
		return -ENOMEM;
	ret = frame_table_claim(&kmem->frames, block.first_frame, block.frames_left, holder);
	return ret ? ret
		   : kmem_ledger_allocate(ledger, &block.entry,
					  &(struct kmem_amount){ event->address, bytes, bytes });
}

static int take_free(struct kmem *kmem, const struct kmem_event *event)
{
	struct kmem_result *result = &kmem->results[KMEM_PAGES];
	uint64_t count = UINT64_C(1) << event->order, older;
	int64_t live = frame_table_release(&kmem->frames, event->address, count, release_frames,
					   &(struct release){ kmem, false });
	int place;

	if (live < 0)
		return (int)live;
	*(live ? &result->frees : &result->older_frees) += 1;
	older = (count - (uint64_t)live) * kmem->decoder.page_size;
	if (!older)
		return 0;
	place = find_place(kmem, &result->ledger, event->address);
	if (place < 0)
		return place;
	result->ledger.places.items[place].older_freed += older;
	result->older_freed += older;
	return 0;
}

int kmem_pages_take(struct kmem *kmem, const struct sample *sample, const struct kmem_event *event)
{
	struct kmem_result *result = &kmem->results[KMEM_PAGES];

	if (event->action == KMEM_PAGE_FREE)
		return event->failed ? 0 : take_free(kmem, event);
	if (!event->failed)
		return take_allocation(kmem, sample, event);
	result->failures++;
	result->failed_bytes += (uint64_t)kmem->decoder.page_size << event->order;
	return 0;
}
