/* A process's mappings, with what /proc/PID/smaps says is resident and referenced in each. */
#pragma once

#include "machine/proc/maps.h"
#include "recording/payloads/working_set.h"

/*
 * Appends to @reading->mappings, and returns how many: none for a process that is gone or cannot be
 * read. @maps is scratch space. The only failure is -ENOMEM.
 */
ssize_t smaps_read(struct working_set_reading *reading, const struct sysroot *root, pid_t pid,
		   struct proc_maps *maps);
