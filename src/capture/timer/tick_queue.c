#include "capture/timer/tick_queue.h"

#include "base/hash.h"

#define CHANGES_WORTH_WAKING (64 * KIB)
/* Only a stuck follower lets this much pile up, and its ticks are then too old to follow. */
#define CHANGES_MAX (64 * MIB)

static void empty_batch(struct tick_batch *batch)
{
	batch->count = batch->seen = 0;
	batch->oldest = UINT64_MAX;
	buffer_truncate(&batch->changes, 0);
}

int tick_queue_init(struct tick_queue *queue)
{
	*queue = (struct tick_queue){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER };
	queue->waiting.oldest = queue->taken.oldest = UINT64_MAX;
	queue->waiting.ticks = calloc(TICKS_WAITING_MAX, sizeof(struct timer_sample));
	queue->taken.ticks = calloc(TICKS_WAITING_MAX, sizeof(struct timer_sample));
	return queue->waiting.ticks && queue->taken.ticks ? 0 : -ENOMEM;
}

void tick_queue_free(struct tick_queue *queue)
{
	free(queue->waiting.ticks);
	free(queue->taken.ticks);
	buffer_free(&queue->waiting.changes);
	buffer_free(&queue->taken.changes);
	buffer_free(&queue->loads);
	pthread_cond_destroy(&queue->has_work);
	pthread_mutex_destroy(&queue->lock);
}

/* Keeps a fair sample of the ticks, however many there are. */
void tick_queue_add_tick(struct tick_queue *queue, const struct sample *sample)
{
	struct tick_batch *batch = &queue->waiting;
	uint64_t slot;

	pthread_mutex_lock(&queue->lock);
	slot = batch->seen++;
	if (slot < TICKS_WAITING_MAX)
		batch->count++;
	else
		slot = hash_mix(++queue->draws) % batch->seen;
	if (slot < TICKS_WAITING_MAX)
		timer_sample_take(&batch->ticks[slot], sample);
	batch->oldest = MIN_OF(batch->oldest, sample_time(sample));
	pthread_mutex_unlock(&queue->lock);
}

void tick_queue_add_change(struct tick_queue *queue, const struct record *record, uint64_t time)
{
	struct buffer *changes = &queue->waiting.changes;

	pthread_mutex_lock(&queue->lock);
	if (changes->size < CHANGES_MAX) {
		buffer_add_u64(changes, time);
		buffer_add(changes, record, record->size);
	}
	pthread_mutex_unlock(&queue->lock);
}

uint64_t tick_queue_exchange(struct tick_queue *queue, struct buffer *out)
{
	uint64_t oldest;
	bool is_ready;

	pthread_mutex_lock(&queue->lock);
	is_ready = queue->waiting.count || queue->waiting.changes.size >= CHANGES_WORTH_WAKING;
	queue->is_ready = is_ready;
	buffer_add(out, queue->loads.data, queue->loads.size);
	out->failed |= queue->loads.failed;
	buffer_truncate(&queue->loads, 0);
	oldest = MIN_OF(queue->waiting.oldest, queue->taken.oldest);
	pthread_mutex_unlock(&queue->lock);
	if (is_ready)
		pthread_cond_signal(&queue->has_work);
	return oldest;
}

void tick_queue_close(struct tick_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->is_closed = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->has_work);
}

struct tick_batch *tick_queue_take(struct tick_queue *queue)
{
	struct tick_batch empty = queue->taken;
	bool has_work;

	pthread_mutex_lock(&queue->lock);
	while (!queue->is_ready && !queue->is_closed)
		pthread_cond_wait(&queue->has_work, &queue->lock);
	has_work = queue->is_ready;
	if (has_work) {
		queue->taken = queue->waiting;
		queue->waiting = empty;
		queue->is_ready = false;
	}
	pthread_mutex_unlock(&queue->lock);
	return has_work ? &queue->taken : NULL;
}

void tick_queue_give(struct tick_queue *queue, const struct buffer *loads)
{
	pthread_mutex_lock(&queue->lock);
	buffer_add(&queue->loads, loads->data, loads->size);
	queue->loads.failed |= loads->failed;
	empty_batch(&queue->taken);
	pthread_mutex_unlock(&queue->lock);
}
