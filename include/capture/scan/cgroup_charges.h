/* What the kernel charges every cgroup for, by node. It needs no scan and no privileges. */
#pragma once

#include "machine/sysroot.h"

/* @cgroup is a path as in /proc/PID/cgroup. Returns 0, or a negative errno that ends the walk. */
typedef int cgroup_charge_taker(void *context, const char *cgroup, int node, uint64_t bytes);

/*
 * Gives the anonymous memory, page cache and shmem of each cgroup down to @depth, less what is
 * given for its descendants. Without version 2's memory controller there is nothing to give.
 */
int cgroup_charges_walk(const struct sysroot *root, uint64_t depth, cgroup_charge_taker *take,
			void *context);
