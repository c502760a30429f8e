#include "capture/recorder/write_queue.h"

#include "machine/privilege.h"

#define RATIO_BYTES_LEAST (256 * KIB) /* the first payloads do not compress, and tell nothing */
#define USUAL_RATIO 0.2
#define BACKLOG_BYTES (16 * MIB) /* beyond which the disk is not keeping up */

static size_t batch_size(const struct batch *batch)
{
	return batch->plain.size + batch->records.size;
}

void batch_free(struct batch *batch)
{
	buffer_free(&batch->plain);
	buffer_free(&batch->records);
}

/* Called, and returns, with the lock held. */
static void write_oldest(struct write_queue *queue)
{
	struct batch batch = queue->waiting.items[0];
	size_t size = batch_size(&batch);
	int failure = queue->failure;

	vec_remove(&queue->waiting, 0, 1);
	/*
	 * Writing through the page cache costs CPU time and the workload's memory, so it is used
	 * only to absorb a burst.
	 */
	queue->writer->spares_cache = queue->waiting_bytes - size < BACKLOG_BYTES;
	pthread_mutex_unlock(&queue->lock);
	failure = failure ? failure : writer_add(queue->writer, &batch.plain);
	failure = failure ? failure : writer_add_compressible(queue->writer, &batch.records);
	buffer_truncate(&batch.plain, 0);
	buffer_truncate(&batch.records, 0);
	pthread_mutex_lock(&queue->lock);
	queue->failure = failure;
	queue->waiting_bytes -= size;
	queue->taken_bytes += size;
	queue->written_bytes = queue->writer->bytes;
	batch_free(&queue->spare);
	queue->spare = batch;
	pthread_cond_broadcast(&queue->changed);
}

static void *write_until_ended(void *argument)
{
	struct write_queue *queue = argument;

	privilege_keep(0, 0, &(struct error){ 0 });
	pthread_mutex_lock(&queue->lock);
	while (queue->waiting.count || !queue->is_ending) {
		if (queue->waiting.count)
			write_oldest(queue);
		else
			pthread_cond_wait(&queue->changed, &queue->lock);
	}
	pthread_mutex_unlock(&queue->lock);
	return NULL;
}

int write_queue_start(struct write_queue *queue, struct writer *writer)
{
	int ret;

	*queue = (struct write_queue){ .writer = writer,
				       .bytes_before = writer->bytes,
				       .written_bytes = writer->bytes,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .changed = PTHREAD_COND_INITIALIZER };
	ret = pthread_create(&queue->thread, NULL, write_until_ended, queue);
	if (ret)
		queue->writer = NULL;
	return -ret;
}

int write_queue_submit(struct write_queue *queue, struct batch *batch)
{
	int ret = batch->plain.failed || batch->records.failed ? -ENOMEM : 0;

	pthread_mutex_lock(&queue->lock);
	while (queue->waiting_bytes > WRITE_QUEUE_BYTES_MAX)
		pthread_cond_wait(&queue->changed, &queue->lock);
	ret = ret ? ret : queue->failure;
	if (!ret && batch_size(batch) && !(ret = vec_append(&queue->waiting, *batch))) {
		queue->waiting_bytes += batch_size(batch);
		*batch = queue->spare;
		queue->spare = (struct batch){ 0 };
		pthread_cond_broadcast(&queue->changed);
	}
	pthread_mutex_unlock(&queue->lock);
	return ret;
}

struct write_progress write_queue_progress(struct write_queue *queue)
{
	struct write_progress progress;

	pthread_mutex_lock(&queue->lock);
	progress = (struct write_progress){ queue->written_bytes, queue->waiting_bytes, 1 };
	if (queue->writer->compress)
		progress.ratio = queue->taken_bytes < RATIO_BYTES_LEAST
					 ? USUAL_RATIO
					 : (double)(queue->written_bytes - queue->bytes_before) /
						   (double)queue->taken_bytes;
	pthread_mutex_unlock(&queue->lock);
	return progress;
}

int write_queue_finish(struct write_queue *queue)
{
	if (!queue->writer)
		return 0;
	pthread_mutex_lock(&queue->lock);
	queue->is_ending = true;
	pthread_cond_broadcast(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
	pthread_join(queue->thread, NULL);
	vec_free(&queue->waiting);
	batch_free(&queue->spare);
	queue->writer = NULL;
	return queue->failure;
}
