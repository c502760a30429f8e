#include "machine/cgroup_memory.h"

static uint64_t limit_in(const struct sysroot *root, const char *folder, const char *file)
{
	int64_t limit = sysroot_read_number(root, CGROUP_UNLIMITED, "%s/%s", folder, file);

	return limit < 0 || limit >= CGROUP_UNLIMITED ? UINT64_MAX : (uint64_t)limit;
}

static uint64_t figure(const struct buffer *stat, const char *name)
{
	return (uint64_t)MAX_OF(labelled_number(stat->data, name), 0);
}

/* The page cache includes shmem. The file LRU lists would also count MADV_FREE pages. */
static void set_unmapped(struct cgroup_memory *memory, uint64_t cache, uint64_t mapped,
			 uint64_t shmem)
{
	memory->unmapped_cache = excess_over(cache, MAX_OF(mapped, shmem));
	memory->unmapped_shmem = excess_over(shmem, mapped);
}

static void read_v1(struct cgroup_memory *memory, const struct sysroot *root, const char *folder,
		    const struct buffer *stat)
{
	/* Older kernels count no refaults, but only all new pages. */
	bool has_refaults = strstr(stat->data, "workingset_refault_file");

	memory->is_v1 = true;
	memory->limit = limit_in(root, folder, "memory.limit_in_bytes");
	memory->kernel =
		(uint64_t)sysroot_read_number(root, 0, "%s/memory.kmem.usage_in_bytes", folder);
	memory->anonymous = figure(stat, "total_active_anon") + figure(stat, "total_inactive_anon");
	memory->pinned = memory->kernel + figure(stat, "total_unevictable");
	memory->file_refaults =
		figure(stat, has_refaults ? "total_workingset_refault_file" : "total_pgpgin");
	memory->anonymous_refaults = figure(stat, "total_workingset_refault_anon");
	set_unmapped(memory, figure(stat, "total_cache"), figure(stat, "total_mapped_file"),
		     figure(stat, "total_shmem"));
}

static void read_v2(struct cgroup_memory *memory, const struct sysroot *root, const char *folder,
		    const struct buffer *stat)
{
	memory->limit =
		MIN_OF(limit_in(root, folder, "memory.max"), limit_in(root, folder, "memory.high"));
	memory->kernel = figure(stat, "slab") + figure(stat, "pagetables") +
			 figure(stat, "kernel_stack") + figure(stat, "sock");
	memory->anonymous = figure(stat, "active_anon") + figure(stat, "inactive_anon");
	memory->pinned = memory->kernel + figure(stat, "unevictable") + figure(stat, "zswap");
	/* Older kernels have the second name in place of the first. */
	memory->file_refaults =
		figure(stat, "workingset_refault_file") + figure(stat, "workingset_refault");
	memory->anonymous_refaults = figure(stat, "workingset_refault_anon");
	set_unmapped(memory, figure(stat, "file"), figure(stat, "file_mapped"),
		     figure(stat, "shmem"));
}

int cgroup_memory_read(struct cgroup_memory *memory, const struct sysroot *root, const char *folder)
{
	int64_t usage = sysroot_read_number(root, -1, "%s/memory.current", folder);
	bool is_v1 = usage < 0;
	struct buffer stat = { 0 };
	int ret;

	*memory = (struct cgroup_memory){ .limit = UINT64_MAX };
	usage = is_v1 ? sysroot_read_number(root, -1, "%s/memory.usage_in_bytes", folder) : usage;
	ret = usage < 0 ? -ENOENT : sysroot_read(root, &stat, "%s/memory.stat", folder);
	if (!ret && stat.size) {
		memory->usage = (uint64_t)usage;
		if (is_v1)
			read_v1(memory, root, folder, &stat);
		else
			read_v2(memory, root, folder, &stat);
	}
	buffer_free(&stat);
	return ret;
}

uint64_t cgroup_memory_swap_room(const struct sysroot *root, const char *folder)
{
	int64_t kib = sysroot_read_labelled(root, "SwapFree", "/proc/meminfo");
	uint64_t room = (uint64_t)MAX_OF(kib, 0) * KIB;
	char path[PATH_MAX];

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
	int64_t microseconds = sysroot_read_labelled(root, "total=", "%s/memory.pressure", folder);

	return microseconds < 0 ? -1 : microseconds * 1000;
}
