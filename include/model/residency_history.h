/* The residency snapshots of a recording that reports and plans use: the last and the largest. */
#pragma once

#include "base/time_span.h"
#include "recording/payloads/residency.h"
#include "recording/recording.h"

/* Starts zeroed, but for the first two. */
struct residency_history {
	struct recording *recording;
	struct time_span span;
	size_t count; /* of snapshots of the target in the span */
	struct residency last, peak, counters;
};

/* Passes over other payloads. A snapshot that cannot be decoded marks the recording as damaged. */
int residency_history_add(struct residency_history *history, const struct payload *payload);
void residency_history_free(struct residency_history *history);

/*
 * After the replay; NULL if there is no snapshot of the target. With none in the span, both give
 * the last one before it.
 */
const struct residency *residency_history_last(const struct residency_history *history);
const struct residency *residency_history_peak(const struct residency_history *history);

/* The last, or the peak if the target was winding down; an empty one if there is none. */
const struct residency *residency_history_typical(const struct residency_history *history);

/* The kernel's latest counters, which even a recording too short for a snapshot has; or NULL. */
const struct memory_stats *residency_history_counters(const struct residency_history *history);
