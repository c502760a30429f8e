/* Writes a recording on a thread of its own, so that a slow disk does not hold up the rings. */
#pragma once

#include <pthread.h>

#include "base/vec.h"
#include "recording/writer.h"

/* With this much unwritten the caller waits, and the kernel counts what is lost meanwhile. */
#define WRITE_QUEUE_BYTES_MAX (256 * MIB)

struct batch {
	struct buffer plain; /* written first, and never compressed */
	struct buffer records;
};

/* Starts zeroed. */
struct write_queue {
	struct writer *writer; /* only the thread uses it, until write_queue_finish() */
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct batch) waiting;
	struct batch spare; /* a written one, whose memory is used again */
	size_t waiting_bytes;
	uint64_t taken_bytes; /* of the batches that are written, before compression */
	uint64_t bytes_before, written_bytes; /* the file's size at the start, and now */
	bool is_ending;
	int failure;
};

int write_queue_start(struct write_queue *queue, struct writer *writer);

/* Takes what is in @batch, and leaves it empty. Returns the writer's first failure, if any yet. */
int write_queue_submit(struct write_queue *queue, struct batch *batch);

struct write_progress {
	uint64_t written; /* the file's size */
	uint64_t waiting; /* before compression */
	double ratio;	  /* of the size in the file to that before compression, so far */
};

struct write_progress write_queue_progress(struct write_queue *queue);

/* Waits until all is written, and frees the queue. Does nothing if it was not started. */
int write_queue_finish(struct write_queue *queue);

void batch_free(struct batch *batch);
