/* The counters of an Intel core's stalls on memory, and the room that they leave for other events.
 */
#pragma once

#include "capture/events/event_list.h"

/* The order of the group. */
enum stall_counter {
	STALL_CYCLES,
	STALL_ON_LOADS,
	STALL_ON_STORES,
	STALL_COUNTERS,
};

/*
 * Fills the empty @group, if this CPU has the events, they open, and they fit beside @sampled.
 * Otherwise it leaves @group empty and says why. A NULL @target stands for this thread.
 */
int stall_counters_add(struct event_list *group, const struct host *host,
		       const struct event_list *sampled, const struct target *target,
		       struct error *err);

/*
 * How many more events of the PMU @type can run beside @sampled and @group without taking turns;
 * it may be negative. Only Intel's cores are known to have a limit.
 */
int core_counters_left(const struct host *host, uint32_t type, const struct event_list *sampled,
		       const struct event_list *group);
