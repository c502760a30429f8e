/*
 * Puts records in time order. Each ring's records are nearly in order already, so they are kept
 * as runs that are merged on the way out. Records of one time keep the order they came in.
 */
#pragma once

#include "base/vec.h"

/* What may be held back before the oldest is let go regardless. */
#define ORDER_BYTES_MAX (256 * MIB)

struct order_block;

struct order_run {
	uint64_t time; /* of its first item */
	uint64_t number;
	struct order_block *block;
	uint32_t at, end;
};

/* Starts zeroed. */
struct order {
	VEC(struct order_run) heap;
	struct order_run open; /* the run that is being added to, if it has a block */
	uint64_t last_time;    /* of the last item added */
	uint64_t runs;
	struct order_block *block; /* the one being filled */
	struct order_block *spent; /* holds the last item taken */
	struct order_block *spare;
	size_t bytes;
};

/* Returns room for an item of @size bytes, aligned to 8, or NULL. */
void *order_add(struct order *order, uint64_t time, size_t size);

/*
 * Takes the earliest item if it is no later than @limit, else returns NULL. The item lasts until
 * the next call.
 */
const void *order_take(struct order *order, uint64_t limit, uint64_t *time);

void order_free(struct order *order);
