#include "recording/order.h"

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
	if (!order->spare && block->size == BLOCK_SIZE)
		order->spare = block;
	else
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
	struct order_block *block = size == BLOCK_SIZE ? order->spare : NULL;

	if (block)
		order->spare = NULL;
	else
		block = malloc(sizeof(*block) + size);
	if (!block)
		return -ENOMEM;
	*block = (struct order_block){ .size = size, .users = 1 };
	release(order, order->block);
	order->block = block;
	order->bytes += size;
	return 0;
}

void *order_add(struct order *order, uint64_t time, size_t size)
{
	struct order_block *block = order->block;
	bool is_full;
	struct item *item;

	size = sizeof(*item) + ALIGN_UP(size, 8);
	is_full = !block || size > block->size - block->used;
	if (unlikely(is_full || time < order->last_time || !order->open.block)) {
		close_run(order);
		if (vec_reserve(&order->heap, order->heap.count + 1) ||
		    (is_full && begin_block(order, size)))
			return NULL;
		block = order->block;
		block->users++;
		order->open =
			(struct order_run){ time, order->runs++, block, (uint32_t)block->used, 0 };
	}
	item = item_at(block, block->used);
	item->time = order->last_time = time;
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

const void *order_take(struct order *order, uint64_t limit, uint64_t *time)
{
	struct order_run *first;
	const struct item *item;

	release(order, order->spent);
	order->spent = NULL;
	close_run(order);
	if (!order->heap.count || order->heap.items[0].time > limit)
		return NULL;
	first = &order->heap.items[0];
	item = item_at(first->block, first->at);
	first->at += (uint32_t)item->size;
	if (first->at < first->end) {
		first->time = item_at(first->block, first->at)->time;
	} else {
		order->spent = first->block;
		*first = order->heap.items[--order->heap.count];
	}
	sink_first(order);
	*time = item->time;
	return item->data;
}

void order_free(struct order *order)
{
	close_run(order);
	vec_foreach(run, &order->heap)
		release(order, run->block);
	release(order, order->spent);
	release(order, order->block);
	free(order->spare);
	vec_free(&order->heap);
}
