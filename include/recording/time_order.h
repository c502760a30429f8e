/*
 * Puts records in time order. Each ring's records are nearly in order already, so they are kept
 * as runs that are merged on the way out. Records of one time keep the order they came in.
 * An item may hold many records that are in order, and is then taken in as many turns as it needs.
 */
#pragma once

#include "base/vec.h"

struct order_block;

struct order_run {
	uint64_t time; /* of what is left of its first item */
	uint64_t number;
	struct order_block *block;
	uint32_t at, end;
};

/* Starts zeroed. */
struct order {
	VEC(struct order_run) heap;
	struct order_run open; /* the run that is being added to, if it has a block */
	uint64_t last_time;    /* where the last item added ends */
	uint64_t runs;
	struct order_block *block; /* the one being filled */
	size_t bytes;
};

struct order_turn {
	void *item;	/* the caller may note in it how far it has got */
	uint64_t time;	/* of its next record */
	uint64_t until; /* the records up to this time come before those of any other item */
};

/* Returns room, aligned to 8, for an item whose times run from @first to @last; or NULL. */
void *order_add(struct order *order, uint64_t first, uint64_t last, size_t size);

/* False if nothing is as early as @limit. Nothing is taken until one of the next two calls. */
bool order_begin_turn(struct order *order, uint64_t limit, struct order_turn *turn);
void order_drop_item(struct order *order);
/* The rest of the item begins at @time. */
void order_keep_item(struct order *order, uint64_t time);

void order_free(struct order *order);
