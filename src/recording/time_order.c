#include "recording/time_order.h"

#define BLOCK_SIZE (128 * KIB)

struct order_block {
	size_t size;
	size_t used;
	size_t users; /* runs, and the order itself while it fills the block */
	uint64_t bytes[];
};

struct item {
	uint64_t time;
	uint64_t size; /* of all of it */
	uint64_t data[];
};

static struct item *item_at(const struct order_block *block, size_t offset)
{
	return (struct item *)&block->bytes[offset / sizeof(uint64_t)];
}

static void release(struct order *order, struct order_block *block)
{
	if (!block || --block->users)
		return;
	order->bytes -= block->size;
	free(block);
}

static bool is_before(const struct order_run *a, const struct order_run *b)
{
	return a->time != b->time ? a->time < b->time : a->number < b->number;
}

/* The heap has room: it was reserved when the run was opened. */
static void close_run(struct order *order)
{
	struct order_run *heap = order->heap.items;
	size_t at = order->heap.count;

	if (!order->open.block)
		return;
	for (; at && is_before(&order->open, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = order->open;
	order->heap.count++;
	order->open.block = NULL;
}

static int begin_block(struct order *order, size_t needed)
{
	size_t size = MAX_OF(needed, BLOCK_SIZE);
	struct order_block *block = malloc(sizeof(*block) + size);

	if (!block)
		return -ENOMEM;
	*block = (struct order_block){ .size = size, .users = 1 };
	release(order, order->block);
	order->block = block;
	order->bytes += size;
	return 0;
}

void *order_add(struct order *order, uint64_t first, uint64_t last, size_t size)
{
	struct order_block *block = order->block;
	bool is_full;
	struct item *item;

	size = sizeof(*item) + ALIGN_UP(size, 8);
	is_full = !block || size > block->size - block->used;
	if (unlikely(is_full || first < order->last_time || !order->open.block)) {
		close_run(order);
		if (vec_reserve(&order->heap, order->heap.count + 1) ||
		    (is_full && begin_block(order, size)))
			return NULL;
		block = order->block;
		block->users++;
		order->open =
			(struct order_run){ first, order->runs++, block, (uint32_t)block->used, 0 };
	}
	item = item_at(block, block->used);
	item->time = first;
	order->last_time = last;
	item->size = size;
	block->used += size;
	order->open.end = (uint32_t)block->used;
	return item->data;
}

static void sink_first(struct order *order)
{
	struct order_run *heap = order->heap.items, sinking = heap[0];
	size_t at = 0;

	for (size_t child = 1; child < order->heap.count; at = child, child = 2 * at + 1) {
		child += child + 1 < order->heap.count && is_before(&heap[child + 1], &heap[child]);
		if (!is_before(&heap[child], &sinking))
			break;
		heap[at] = heap[child];
	}
	heap[at] = sinking;
}

bool order_begin_turn(struct order *order, uint64_t limit, struct order_turn *turn)
{
	const struct order_run *heap = order->heap.items;

	close_run(order);
	if (!order->heap.count || heap[0].time > limit)
		return false;
	*turn = (struct order_turn){ item_at(heap[0].block, heap[0].at)->data, heap[0].time,
				     limit };
	/* A run that began earlier wins a tie. */
	for (size_t child = 1; child < MIN_OF(order->heap.count, 3); child++)
		turn->until = MIN_OF(turn->until,
				     heap[child].time - (heap[child].number < heap[0].number));
	return true;
}

void order_drop_item(struct order *order)
{
	struct order_run *first = &order->heap.items[0];

	first->at += (uint32_t)item_at(first->block, first->at)->size;
	if (first->at < first->end) {
		first->time = item_at(first->block, first->at)->time;
	} else {
		release(order, first->block);
		*first = order->heap.items[--order->heap.count];
	}
	sink_first(order);
}

void order_keep_item(struct order *order, uint64_t time)
{
	order->heap.items[0].time = time;
	sink_first(order);
}

void order_free(struct order *order)
{
	close_run(order);
	vec_foreach(run, &order->heap)
		release(order, run->block);
	release(order, order->block);
	vec_free(&order->heap);
}
