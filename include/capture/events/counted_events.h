/* The events that say most about memory on each CPU: data/counted_events.def. */
#pragma once

#include "capture/host.h"
#include "machine/intel_cpu.h"

enum role {
	ROLE_LOADS,
	ROLE_STORES,
	ROLE_MISSES,
	ROLE_LOCAL_DRAM,
	ROLE_REMOTE_DRAM,
	ROLE_LOCAL_SLOW,
	ROLE_REMOTE_SLOW,
	ROLES,
};

/* A role that the cores of @pmu have no event for gets no name. The only failure is -ENOMEM. */
int counted_events_find(const struct host *host, const char *pmu, struct intel_event events[ROLES]);
