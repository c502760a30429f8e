#include "machine/cgroup_memory.h"

#include <errno.h>
#include <stdio.h>

static uint64_t limit_in(const struct sysroot *root, const char *folder, const char *file)
{
	int64_t limit = sysroot_read_number(root, CGROUP_UNLIMITED, "%s/%s", folder, file);

	return limit < 0 || limit >= CGROUP_UNLIMITED ? UINT64_MAX : (uint64_t)limit;
}

static uint64_t figure(const struct buffer *stat, const char *label)
{
	return (uint64_t)MAX_OF(labelled_number(stat->data, label), 0);
}

static uint64_t total(const struct cgroup_memory *memory, const struct buffer *stat,
		      const char *name)
{
	char label[48];

	snprintf(label, sizeof(label), "\n%s%s ", memory->is_v1 ? "total_" : "", name);
	return figure(stat, label);
}

static void read_reclaim(struct cgroup_memory *memory, const struct buffer *stat)
{
	/* Older kernels have one count of refaults, or in version 1 only that of all new pages. */
	const char *refaults = strstr(stat->data, "workingset_refault_file")
				       ? "workingset_refault_file"
			       : memory->is_v1 ? "pgpgin"
					       : "workingset_refault";

	memory->anonymous =
		total(memory, stat, "active_anon") + total(memory, stat, "inactive_anon");
	memory->pinned =
		memory->kernel + total(memory, stat, "unevictable") + total(memory, stat, "zswap");
	memory->file_refaults = total(memory, stat, refaults);
	memory->anonymous_refaults = total(memory, stat, "workingset_refault_anon");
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
		/* Both include shmem. The file LRU lists would also count MADV_FREE pages. */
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
			excess_over(cache, MAX_OF(mapped, shmem)),
			excess_over(shmem, mapped),
			.is_v1 = is_v1,
		};
		read_reclaim(memory, &stat);
	}
	buffer_free(&stat);
	return ret;
}

uint64_t cgroup_memory_swap_room(const struct sysroot *root, const char *folder)
{
	struct buffer text = { 0 };
	uint64_t room =
		sysroot_read(root, &text, "/proc/meminfo") ? 0 : figure(&text, "SwapFree") * KIB;
	char path[PATH_MAX];

	buffer_free(&text);
	if (!sysroot_read_number(root, sysroot_read_number(root, 1, "/proc/sys/vm/swappiness"),
				 "%s/memory.swappiness", folder))
		return 0;
	string_copy(path, sizeof(path), folder);
	for (; strlen(path) >= strlen("/sys/fs/cgroup"); *strrchr(path, '/') = '\0') {
		uint64_t limit = limit_in(root, path, "memory.swap.max");
		uint64_t used =
			(uint64_t)sysroot_read_number(root, 0, "%s/memory.swap.current", path);

		room = MIN_OF(room, excess_over(limit, used));
	}
	return room;
}

int64_t cgroup_memory_stall_time(const struct sysroot *root, const char *folder)
{
	char line[128];
	const char *time;

	sysroot_read_line(root, line, sizeof(line), "%s/memory.pressure", folder);
	time = strstr(line, "total=");
	return time ? strtoll(time + strlen("total="), NULL, 10) * 1000 : -1;
}
