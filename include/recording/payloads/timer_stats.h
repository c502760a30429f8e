/*
 * The TIMER payload: what became of the timer source's ticks. Each counts those since the last,
 * about a second earlier. The samples of one tick share its time, thread and CPU.
 */
#pragma once

#include "base/time_span.h"
#include "recording/format/payload.h"

enum tick_outcome {
#define TICK_OUTCOME(outcome, ...) outcome,
#include "tick_outcomes.def"
#undef TICK_OUTCOME
	TICK_OUTCOMES,
};

struct tick_outcome_info {
	const char *name; /* in recordings and in JSON */
	const char *text;
	bool gives_loads;
	bool in_kernel;
};

/*
 * Starts zeroed. The rate of ticks changes within a recording, so timer_stats_add() divides their
 * exact total among the outcomes by time. A share of @outcomes is then a share of time.
 */
struct timer_stats {
	uint64_t outcomes[TICK_OUTCOMES]; /* ticks */
	uint64_t ns[TICK_OUTCOMES]; /* that they stand for; all 0 in recordings that do not say */
	uint64_t passed_over; /* at random, by a busy recorder; the others weigh more for it */
};

/* Of the ticks that were followed. */
struct timer_coverage {
	uint64_t ticks, with_loads;
	uint64_t user_ticks, user_with_loads;
	uint64_t kernel_unresolved; /* in the kernel, and gave no load */
	bool of_waits; /* then a tick with no load is an answer too: the thread was not waiting */
};

const struct tick_outcome_info *tick_outcome_info(enum tick_outcome outcome);

/* @since is when the counting began; the time of the payload is when it ended. */
void timer_stats_encode(const struct timer_stats *stats, uint64_t since, struct buffer *json);

/*
 * Adds a TIMER payload if it overlaps @span, and passes over any other. Returns 0, -ENOMEM or
 * -EBADMSG.
 */
int timer_stats_add(struct timer_stats *stats, const struct payload *payload,
		    struct time_span span);

struct timer_coverage timer_stats_coverage(const struct timer_stats *stats);
