/* The processes of a cgroup or of the machine, as they are now. */
#pragma once

#include "machine/sysroot.h"

/* Adds those in and below @cgroup_path to @pids; or, if that is NULL, all but the caller. */
int process_list_add(struct idlist *pids, const struct sysroot *root, const char *cgroup_path);
