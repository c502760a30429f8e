/*
 * Carries ticks from the thread that drains the rings to the one that follows them, and their loads
 * back. Following a tick reads another process's memory, which can block for as long as that
 * process holds its mmap lock; nothing that the draining thread calls here waits for that.
 */
#pragma once

#include <pthread.h>

#include "capture/timer/timer_sample.h"

/* More than this, waiting at once, are passed over at random. */
#define TICKS_WAITING_MAX 512

struct tick_batch {
	struct timer_sample *ticks; /* room for TICKS_WAITING_MAX */
	size_t count;
	uint64_t seen;	       /* those passed over included */
	uint64_t oldest;       /* the time of the earliest, if there are any */
	struct buffer changes; /* a time, and then a record for code_history_add(); and so on */
};

struct tick_queue {
	pthread_mutex_t lock;
	pthread_cond_t has_work;
	struct tick_batch waiting;
	struct tick_batch taken; /* the following thread's, until it gives the loads */
	bool is_ready, is_closed;
	uint64_t draws;
	struct buffer loads;
};

/* The caller calls tick_queue_free() even on failure. */
int tick_queue_init(struct tick_queue *queue);
void tick_queue_free(struct tick_queue *queue);

/* For the draining thread. */
void tick_queue_add_tick(struct tick_queue *queue, const struct sample *sample);
void tick_queue_add_change(struct tick_queue *queue, const struct record *record, uint64_t time);
/*
 * After a pass over the rings: offers what was added, and moves the loads so far to @out. Returns
 * the time of the earliest tick whose loads are still to come, or UINT64_MAX.
 */
uint64_t tick_queue_exchange(struct tick_queue *queue, struct buffer *out);
void tick_queue_close(struct tick_queue *queue);

/* For the following thread. Waits for work; NULL once the queue is closed and empty. */
struct tick_batch *tick_queue_take(struct tick_queue *queue);
/* Ends the work on that batch. */
void tick_queue_give(struct tick_queue *queue, const struct buffer *loads);
