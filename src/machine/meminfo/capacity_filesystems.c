/* Finds the filesystems on persistent memory in the mount table. */
#include "machine/meminfo/capacity.h"

#include <fcntl.h>
#include <libmount.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "machine/map/dax.h"

static bool is_dax(struct libmnt_fs *mount)
{
	char *value = NULL;
	size_t size = 0;

	return !mnt_fs_get_option(mount, "dax", &value, &size) &&
	       !(value && !strncmp(value, "never", size));
}

/* False if the mount is hidden under another. */
static bool measure(const struct sysroot *root, struct libmnt_fs *mount,
		    struct pmem_filesystem *filesystem)
{
	int fd = sysroot_open(root, O_PATH, "%s", mnt_fs_get_target(mount));
	struct statvfs space;
	struct stat status;
	bool found = fd >= 0 && !fstat(fd, &status) && status.st_dev == mnt_fs_get_devno(mount) &&
		     !fstatvfs(fd, &space);

	file_close(&fd);
	if (!found)
		return false;
	filesystem->size = (uint64_t)space.f_blocks * space.f_frsize;
	filesystem->used = (uint64_t)(space.f_blocks - space.f_bfree) * space.f_frsize;
	filesystem->available = (uint64_t)space.f_bavail * space.f_frsize;
	return true;
}

static int add_mount(struct capacity *capacity, const struct sysroot *root, struct libmnt_fs *mount,
		     uint32_t type)
{
	struct pmem_filesystem filesystem = { .type = type, .is_dax = is_dax(mount) };

	vec_foreach(known, &capacity->filesystems)
		if (known->number == mnt_fs_get_devno(mount))
			return 0; /* a bind mount */
	if (!measure(root, mount, &filesystem))
		return 0;
	filesystem.number = mnt_fs_get_devno(mount);
	filesystem.path = names_add(&capacity->names, mnt_fs_get_target(mount));
	filesystem.device = names_add(&capacity->names, mnt_fs_get_source(mount));
	if (!filesystem.path || !filesystem.device)
		return -ENOMEM;
	return vec_append(&capacity->filesystems, filesystem);
}

int capacity_find_filesystems(struct capacity *capacity, const struct sysroot *root,
			      const struct machine *machine, const struct memory_map *map)
{
	struct libmnt_table *mounts;
	struct libmnt_iter *iterator;
	struct libmnt_fs *mount;
	char path[PATH_MAX];
	int ret;

	if (!machine->devices.count)
		return 0;
	snprintf(path, sizeof(path), "%s/proc/self/mountinfo", root->path ? root->path : "");
	mounts = mnt_new_table_from_file(path); /* NULL, like an empty table, gives no mounts */
	iterator = mnt_new_iter(MNT_ITER_FORWARD);
	ret = iterator ? 0 : -ENOMEM;
	while (!ret && mnt_table_next_fs(mounts, iterator, &mount) == 0) {
		const struct machine_device *device =
			dax_namespace_of(root, machine, mnt_fs_get_devno(mount));

		if (device && mnt_fs_get_target(mount) && mnt_fs_get_source(mount))
			ret = add_mount(capacity, root, mount,
					memory_map_find(map, dax_data_address(device))->class.type);
	}
	mnt_free_iter(iterator);
	mnt_unref_table(mounts);
	return ret;
}
