#include "machine/cgroup_memory.h"

#include <errno.h>

#define UNLIMITED (INT64_C(1) << 62) /* version 1 writes "no limit" as a number above this */

static uint64_t limit_in(const struct sysroot *root, const char *folder, const char *file)
{
	int64_t limit = sysroot_read_number(root, UNLIMITED, "%s/%s", folder, file);

	return limit < 0 || limit >= UNLIMITED ? UINT64_MAX : (uint64_t)limit;
}

static uint64_t figure(const struct buffer *stat, const char *label)
{
	return (uint64_t)MAX_OF(labelled_number(stat->data, label), 0);
}

int cgroup_memory_read(struct cgroup_memory *memory, const struct sysroot *root, const char *folder)
{
	int64_t usage = sysroot_read_number(root, -1, "%s/memory.current", folder);
	bool is_v1 = usage < 0;
	struct buffer stat = { 0 };
	uint64_t cache, mapped, shmem;
	int ret;

	*memory = (struct cgroup_memory){ .limit = UINT64_MAX };
	usage = is_v1 ? sysroot_read_number(root, -1, "%s/memory.usage_in_bytes", folder) : usage;
	ret = usage < 0 ? -ENOENT : sysroot_read(root, &stat, "%s/memory.stat", folder);
	if (!ret && stat.size) {
		/* Both include shmem. The lists of file pages would also have what MADV_FREE gave
		 * back. */
		cache = figure(&stat, is_v1 ? "total_cache" : "\nfile ");
		mapped = figure(&stat, is_v1 ? "total_mapped_file" : "\nfile_mapped");
		shmem = figure(&stat, is_v1 ? "total_shmem" : "\nshmem");
		*memory = (struct cgroup_memory){
			(uint64_t)usage,
			is_v1 ? limit_in(root, folder, "memory.limit_in_bytes")
			      : MIN_OF(limit_in(root, folder, "memory.max"),
				       limit_in(root, folder, "memory.high")),
			is_v1 ? (uint64_t)sysroot_read_number(
					root, 0, "%s/memory.kmem.usage_in_bytes", folder)
			      : figure(&stat, "\nslab") + figure(&stat, "\npagetables") +
					figure(&stat, "\nkernel_stack") + figure(&stat, "\nsock"),
			cache - MIN_OF(cache, MAX_OF(mapped, shmem)),
			shmem - MIN_OF(shmem, mapped),
		};
	}
	buffer_free(&stat);
	return ret;
}
