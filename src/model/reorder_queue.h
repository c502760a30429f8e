/*
 * Holds records back until nothing earlier can come, and then hands them to an audience in time
 * order. Functions return 0, -ENOMEM or a consumer's failure.
 */
#pragma once

#include "model/consumer_group.h"
#include "recording/time_order.h"

/* What may be held back before the oldest is let go regardless. */
#define BACKLOG_BYTES_MAX (256 * MIB)

/* Starts zeroed, but for @audience. */
struct backlog {
	struct audience *audience;
	struct order order;
	struct order barriers; /* where samples commute: the times of all else that is held */
	uint64_t latest_time;  /* of the kernel's records that have been held */
	uint64_t settled_time; /* the same, as it was at the last round */
	bool overflowed;       /* some were let go early, and so perhaps out of order */
};

/* Takes all the samples at the front of @window. */
int backlog_add_samples(struct backlog *backlog, struct window *window);
int backlog_add_record(struct backlog *backlog, const struct record *record, uint64_t time);
int backlog_add_payload(struct backlog *backlog, const struct payload *payload);

/* At a FINISHED_ROUND record. @seen_time is the latest of the samples that were not added. */
int backlog_end_round(struct backlog *backlog, uint64_t seen_time);
int backlog_flush(struct backlog *backlog);
void backlog_free(struct backlog *backlog);
