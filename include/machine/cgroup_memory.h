/* The memory controller, of either version. */
#pragma once

#include <limits.h>

#include "machine/sysroot.h"

/* In bytes, with the cgroups below it. */
struct cgroup_memory {
	uint64_t usage;
	uint64_t limit; /* the lowest of its own; UINT64_MAX if there is none */
	uint64_t kernel;
	uint64_t unmapped_cache; /* of files on a disk */
	uint64_t unmapped_shmem; /* at least */
};

/* The folder of the cgroup that @pid is charged to. Returns 0, -ENOMEM or -ESRCH. */
int cgroup_memory_find(char folder[PATH_MAX], const struct sysroot *root, int pid);

/* Returns -ENOENT if @folder has no such controller. */
int cgroup_memory_read(struct cgroup_memory *memory, const struct sysroot *root,
		       const char *folder);
