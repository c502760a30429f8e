/* What this process's PID and time namespaces mean for measuring others. */
#pragma once

#include "machine/sysroot.h"

/* False inside a container's PID namespace, from which the machine's other processes are hidden. */
bool pid_namespace_is_initial(void);

/*
 * True if the /proc below @root is a live one that numbers processes otherwise than the kernel does
 * for us, as the host's does when it is seen from inside a container.
 */
bool pid_namespace_is_foreign(const struct sysroot *root);

/* Adds the processes that have the number @inner in a PID namespace below ours. */
int pid_namespace_find_inner(const struct sysroot *root, int inner, struct idlist *pids);

/* What our time namespace adds to CLOCK_MONOTONIC, in nanoseconds. */
int64_t time_namespace_offset(void);
