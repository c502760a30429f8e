/*
 * Holds records back until nothing earlier can come, and then hands them to a consumer group in
 * time order. Functions return 0, -ENOMEM or a consumer's failure.
 */
#pragma once

#include "model/consumer_group.h"
#include "recording/time_order.h"

/* Beyond this many bytes the oldest records are released, even if earlier ones may still come. */
#define REORDER_BYTES_MAX (256 * MIB)

/* Starts zeroed, but for @group. */
struct reorder_queue {
	struct consumer_group *group;
	struct order order;
	struct order barriers; /* where samples commute: the times of all else that is held */
	uint64_t latest_time;  /* of the kernel's records that have been held */
	uint64_t settled_time; /* the same, as it was at the last round */
	bool overflowed;       /* some were let go early, and so perhaps out of order */
};

/* Takes all the samples at the front of @window. */
int reorder_queue_add_samples(struct reorder_queue *queue, struct window *window);
int reorder_queue_add_record(struct reorder_queue *queue, const struct record *record,
			     uint64_t time);
int reorder_queue_add_payload(struct reorder_queue *queue, const struct payload *payload);

/* At a FINISHED_ROUND record. @seen_time is the latest of the samples that were not added. */
int reorder_queue_end_round(struct reorder_queue *queue, uint64_t seen_time);
int reorder_queue_flush(struct reorder_queue *queue);
void reorder_queue_free(struct reorder_queue *queue);
