/*
 * Matches frees to allocations by address, and keeps both allocators' accounts. A long recording
 * is tracked on a second thread, if there is a CPU for one, while the first goes on reading.
 */
#pragma once

#include <pthread.h>

#include "features/kmem/accounts/accounts.h"
#include "features/kmem/accounts/frame_table.h"

#define TRACKER_BATCHES 4

/* A live page allocation, or a link in the list of unused ones. */
struct kmem_block {
	uint32_t group, process;
	uint32_t frames_left;
	uint64_t first_frame;
};

struct tracked_origin {
	struct kmem_origin origin;
	/* Where its last allocation went. */
	struct kmem_location location;
	uint32_t group; /* an index plus 1 */
};

/* Starts zeroed. See slab_objects.c. */
struct object_table {
	struct slab_object *slots;
	size_t mask, count;
	unsigned int shift;
};

struct tracker_thread {
	pthread_t id;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool is_running, is_told_to_end;
	size_t done; /* batches */
	int failure;
};

/* It must not move. Nothing but the batch at hand may be used before kmem_tracker_finish(). */
struct kmem_tracker {
	struct kmem_batch batches[TRACKER_BATCHES];
	size_t submitted;
	struct tracker_thread thread;

	uint32_t page_size;
	bool lacks_frames; /* their numbers say nothing of where they are */
	struct kmem_accounts accounts[KMEM_ALLOCATORS];
	VEC(struct tracked_origin) origins;
	struct kmem_locator locator; /* of the batch at hand */
	struct object_table objects;
	struct frame_table frames;
	VEC(struct kmem_block) blocks;
	uint32_t unused_block; /* its index plus 1 */
};

void kmem_tracker_init(struct kmem_tracker *tracker, uint32_t page_size, bool lacks_frames);
void kmem_tracker_free(struct kmem_tracker *tracker);

/* The batch to fill. */
static inline struct kmem_batch *kmem_tracker_batch(struct kmem_tracker *tracker)
{
	return &tracker->batches[tracker->thread.is_running ? tracker->submitted % TRACKER_BATCHES
							    : 0];
}

/*
 * Changes in a batch: few for one thread, so it stays in cache; many for two, so they seldom
 * synchronize.
 */
static inline size_t kmem_tracker_batch_size(const struct kmem_tracker *tracker)
{
	return tracker->thread.is_running ? 16384 : 1024;
}

/* These return 0, -ENOMEM or -E2BIG, which may be about an earlier batch. */
int kmem_tracker_submit(struct kmem_tracker *tracker);
int kmem_tracker_finish(struct kmem_tracker *tracker);
