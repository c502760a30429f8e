/* Cgroups of either version: finding one by what a user calls it, and looking inside. */
#pragma once

#include <limits.h>

#include "base/error.h"
#include "machine/sysroot.h"

/*
 * The folder, below the sysroot, of the cgroup with this path or of the systemd unit with this
 * name. Returns -ENOENT if there is none, and -EINVAL if the name fits several.
 */
int cgroup_find(const struct sysroot *root, const char *name, char path[PATH_MAX],
		struct error *err);

/* Adds the processes of the cgroup in the folder @path, and of those below it. */
int cgroup_list_processes(const struct sysroot *root, const char *path, struct idlist *pids);

/* The CPU time that it has been charged, in nanoseconds; -1 if its hierarchy keeps no account. */
int64_t cgroup_cpu_time(const struct sysroot *root, const char *path);
