#include "capture/recorder/write_queue.h"

#include "machine/privilege.h"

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

static int write_batch(struct writer *writer, struct batch *batch)
{
	int ret = writer_add(writer, &batch->plain);

	ret = ret ? ret : writer_add_compressible(writer, &batch->records);
	buffer_truncate(&batch->plain, 0);
	buffer_truncate(&batch->records, 0);
	return ret;
}

/* Called, and returns, with the lock held. */
static void write_oldest(struct spool *spool)
{
	struct batch batch = spool->waiting.items[0];
	size_t size = batch_size(&batch);
	int failure = spool->failure;

	memmove(spool->waiting.items, spool->waiting.items + 1,
		--spool->waiting.count * sizeof(batch));
	/* The page cache is costly and takes the workload's memory, but it absorbs a burst. */
	spool->writer->spares_cache = spool->waiting_bytes - size < BACKLOG_BYTES;
	pthread_mutex_unlock(&spool->lock);
	failure = failure ? failure : write_batch(spool->writer, &batch);
	pthread_mutex_lock(&spool->lock);
	spool->failure = failure;
	spool->waiting_bytes -= size;
	batch_free(&spool->spare);
	spool->spare = batch;
	pthread_cond_broadcast(&spool->changed);
}

static void *write_until_ended(void *argument)
{
	struct spool *spool = argument;

	privilege_keep(0, 0, &(struct error){ 0 });
	pthread_mutex_lock(&spool->lock);
	while (spool->waiting.count || !spool->is_ending) {
		if (spool->waiting.count)
			write_oldest(spool);
		else
			pthread_cond_wait(&spool->changed, &spool->lock);
	}
	pthread_mutex_unlock(&spool->lock);
	return NULL;
}

int spool_start(struct spool *spool, struct writer *writer)
{
	int ret;

	*spool = (struct spool){ .writer = writer,
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER };
	ret = pthread_create(&spool->thread, NULL, write_until_ended, spool);
	if (ret)
		spool->writer = NULL;
	return -ret;
}

int spool_submit(struct spool *spool, struct batch *batch)
{
	int ret = batch->plain.failed || batch->records.failed ? -ENOMEM : 0;

	pthread_mutex_lock(&spool->lock);
	while (spool->waiting_bytes > SPOOL_BYTES_MAX)
		pthread_cond_wait(&spool->changed, &spool->lock);
	ret = ret ? ret : spool->failure;
	if (!ret && batch_size(batch) && !(ret = vec_append(&spool->waiting, *batch))) {
		spool->waiting_bytes += batch_size(batch);
		*batch = spool->spare;
		spool->spare = (struct batch){ 0 };
		pthread_cond_broadcast(&spool->changed);
	}
	pthread_mutex_unlock(&spool->lock);
	return ret;
}

int spool_finish(struct spool *spool)
{
	if (!spool->writer)
		return 0;
	pthread_mutex_lock(&spool->lock);
	spool->is_ending = true;
	pthread_cond_broadcast(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	pthread_join(spool->thread, NULL);
	vec_free(&spool->waiting);
	batch_free(&spool->spare);
	spool->writer = NULL;
	return spool->failure;
}
