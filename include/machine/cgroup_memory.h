/* The memory controller, of either version. */
#pragma once

#include <limits.h>

#include "machine/sysroot.h"

#define CGROUP_UNLIMITED (INT64_C(1) << 62) /* version 1 writes "no limit" as more than this */

/* In bytes, with the cgroups below it. */
struct cgroup_memory {
	uint64_t usage;
	uint64_t limit; /* the lowest of its own; UINT64_MAX if there is none */
	uint64_t kernel;
	uint64_t unmapped_cache; /* of files on a disk */
	uint64_t unmapped_shmem; /* at least */
	uint64_t anonymous;	 /* that could go to swap: shmem too */
	uint64_t pinned;	 /* locked, the kernel's, or compressed already */
	uint64_t file_refaults, anonymous_refaults; /* pages that were read back after reclaim */
	bool is_v1;
};

/* The folder of the cgroup that @pid is charged to. Returns 0, -ENOMEM or -ESRCH. */
int cgroup_memory_find(char folder[PATH_MAX], const struct sysroot *root, int pid);

/* Returns -ENOENT if @folder has no such controller. */
int cgroup_memory_read(struct cgroup_memory *memory, const struct sysroot *root,
		       const char *folder);

/* How much more of its memory could go to swap, by the machine's free swap and its own settings. */
uint64_t cgroup_memory_swap_room(const struct sysroot *root, const char *folder);

/* For how long some of its tasks have stalled for memory, in nanoseconds; -1 without PSI. */
int64_t cgroup_memory_stall_time(const struct sysroot *root, const char *folder);
