/* Lists DAX files that are open but not mapped: read() and write() use them with no page cache. */
#include "capture/scan/residency_scanner.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "machine/map/dax.h"

#define STAT_BLOCK_SIZE 512

int scanner_note_mapped_files(struct residency_scanner *scanner)
{
	vec_foreach(map, &scanner->maps) {
		struct file_identity file = { makedev(map->major, map->minor), map->inode };

		if (map->inode && !hash_insert(&scanner->known_files, &file))
			return -ENOMEM;
	}
	return 0;
}

/* Gives the bytes and the device, which may be unknown. False if the file is not on DAX. */
static bool examine(const struct residency_request *request, const struct statx *status,
		    struct residency_file *file, const struct machine_device **device)
{
	if (S_ISCHR(status->stx_mode)) {
		*device = dax_device_of(request->root, request->machine,
					makedev(status->stx_rdev_major, status->stx_rdev_minor));
		file->bytes = *device ? (*device)->size : 0;
		return *device;
	}
	if (!S_ISREG(status->stx_mode) || !(status->stx_attributes & STATX_ATTR_DAX))
		return false;
	*device = dax_namespace_of(request->root, request->machine,
				   makedev(status->stx_dev_major, status->stx_dev_minor));
	file->bytes = status->stx_blocks * STAT_BLOCK_SIZE;
	return true;
}

static int add_file(struct residency_scanner *scanner, pid_t pid, const char *descriptor,
		    const struct statx *status)
{
	const struct residency_request *request = scanner->request;
	struct file_identity identity = { makedev(status->stx_dev_major, status->stx_dev_minor),
					  status->stx_ino };
	struct residency_file file = { .pid = pid, .range = RESIDENCY_NO_RANGE };
	const struct machine_device *device;
	char path[PATH_MAX];

	if (hash_find(&scanner->known_files, &identity))
		return 0;
	if (!hash_insert(&scanner->known_files, &identity))
		return -ENOMEM;
	if (!examine(request, status, &file, &device) ||
	    sysroot_read_link(request->root, path, sizeof(path), "/proc/%d/fd/%s", pid, descriptor))
		return 0;
	if (device && device->start) {
		int range = scanner_range(scanner,
					  memory_map_index(request->map, dax_data_address(device)));

		if (range < 0)
			return range;
		file.range = (uint32_t)range;
	}
	file.name = names_add(&scanner->residency->names, path);
	return file.name ? vec_append(&scanner->residency->files, file) : -ENOMEM;
}

int scanner_add_open_files(struct residency_scanner *scanner, pid_t pid)
{
	const struct residency_request *request = scanner->request;
	struct folder descriptors = { 0 };
	int ret = sysroot_list(request->root, &descriptors, "/proc/%d/fd", pid);
	int folder = sysroot_open(request->root, O_PATH | O_DIRECTORY, "/proc/%d/fd", pid);

	vec_foreach(entry, &descriptors) {
		struct statx status;

		if (!ret && request->goes_on &&
		    !request->goes_on(request->context, scanner->found_bytes))
			ret = -ECANCELED;
		/* Cached attributes will do, so an unreachable file server blocks nothing. */
		if (!ret && folder >= 0 &&
		    !statx(folder, entry->name, AT_STATX_DONT_SYNC,
			   STATX_TYPE | STATX_INO | STATX_BLOCKS, &status) &&
		    (S_ISREG(status.stx_mode) || S_ISCHR(status.stx_mode)))
			ret = add_file(scanner, pid, entry->name, &status);
	}
	file_close(&folder);
	vec_free(&descriptors);
	return ret;
}
