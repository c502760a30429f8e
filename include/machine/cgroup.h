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

/* Writes @value to a file of the cgroup in the folder @path. A signal gives -EINTR. */
int cgroup_write(const struct sysroot *root, const char *path, const char *file, const char *value);
/* Moves the process @pid there. */
int cgroup_add_process(const struct sysroot *root, const char *path, int pid);

/* The name that /proc/PID/cgroup has for the cgroup in the folder @path. */
const char *cgroup_name(const char *path);
/* Whether the cgroup of such a name is @ancestor or below it. Slashes around that are optional. */
bool cgroup_is_within(const char *path, const char *ancestor);

/* Processes that are sized together. */
struct cgroup_service {
	char *name;
	uint64_t started; /* of a program, in nanoseconds since boot; 0 for a cgroup */
	struct idlist pids;
};

struct cgroup_services {
	struct cgroup_service *items;
	size_t count;
	size_t capacity;
};

/*
 * Adds the cgroup in the folder @path, or the whole machine for NULL. If @splits, it adds each
 * unit, container or child with processes in its place. A machine without cgroups adds nothing.
 * Returns 0 or -ENOMEM.
 */
int cgroup_list_services(const struct sysroot *root, const char *path, bool splits,
			 struct cgroup_services *services);
/* NULL when out of memory. */
struct cgroup_service *cgroup_services_add(struct cgroup_services *services, const char *name);
void cgroup_services_free(struct cgroup_services *services);

/* The CPU time that it has been charged, in nanoseconds; -1 if its hierarchy keeps no account. */
int64_t cgroup_cpu_time(const struct sysroot *root, const char *path);
