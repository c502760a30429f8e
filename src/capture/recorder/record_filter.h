/*
 * Picks the target's records out of what events on whole CPUs have written.
 *
 * A child's first sample may lie in a ring that is read before the one with its FORK record. But
 * the kernel writes that record before the child runs. So once every ring has been read, all that
 * is stamped before the reading began can be judged; the rest waits for the next pass.
 */
#pragma once

#include "capture/events/event_list.h"
#include "capture/recorder/members.h"

struct filter_ring {
	struct buffer records; /* the caller appends what it drains */
	size_t due;	       /* bytes at the front that this pass judges */
	size_t held;	       /* bytes at the front that the last pass left */
};

/* A fork or an exec, which may change who belongs to the target. */
struct filter_birth {
	uint64_t time;
	uint32_t pid, parent; /* the same for an exec */
};

struct record_filter {
	struct members *members;
	const struct event_list *events;
	const struct events *opened; /* the same events, to decode records by */
	VEC(struct filter_ring) rings;
	VEC(struct filter_birth) births;
};

/*
 * Brings the members up to date. Every ring has been drained since @horizon. Returns 0, -ENOMEM, or
 * -EPROTO for a malformed record.
 */
int record_filter_begin_pass(struct record_filter *filter, uint64_t horizon);

/* Moves the target's due records to the front of @ring, and returns their size. */
size_t record_filter_select(const struct record_filter *filter, struct filter_ring *ring);

/* Drops the due records, once the caller has used those selected. */
void record_filter_release(struct filter_ring *ring);

void record_filter_free(struct record_filter *filter);

/* events_origin(), but a sample gives its event, time and pid too. */
struct origin record_origin(const struct events *events, const struct record *record);
