/* The machine that events are opened on. Tests stand in for hardware that they do not have. */
#pragma once

#include <sys/types.h>

#include "machine/machine.h"
#include "recording/format/record.h"

struct host {
	const struct sysroot *root;
	struct machine machine;
	/* perf_event_open(2), which returns a descriptor or a negative errno. */
	int (*open_event)(const struct host *host, struct perf_event_attr *attr, pid_t pid, int cpu,
			  int group_fd, unsigned long flags);
	void *test_state;
};

/* The caller calls host_free() even on failure. */
int host_init(struct host *host, const struct sysroot *root, struct error *err);
void host_free(struct host *host);

/* A kind of core keeps its PMU while all its CPUs are offline, but no event opens on it. */
bool host_has_online_pmu(const struct host *host, const char *pmu);

/* The kernel lowers this limit, in samples a second, by itself when interrupts take long. */
uint64_t host_max_sample_rate(const struct host *host);

/* Opens and closes an event that every kernel has. Returns 0, or why this place is refused. */
int host_try_dummy(const struct host *host, pid_t pid, int cpu, unsigned long flags);
