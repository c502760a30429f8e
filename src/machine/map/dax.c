#include "machine/map/dax.h"

#include <stdio.h>
#include <sys/sysmacros.h>

#define SECTOR_SIZE 512
#define STACK_DEPTH_MAX 4 /* of device-mapper and RAID devices on each other */

/* The kernel calls the disk of namespaceX.0 pmemX, and that of namespaceX.Y pmemX.Y. */
static const struct machine_device *namespace_of_disk(const struct machine *machine,
						      const char *disk)
{
	char name[64], *end;
	unsigned long region = strtoul(disk + strlen("pmem"), &end, 10);

	snprintf(name, sizeof(name), "namespace%lu.%lu", region,
		 *end == '.' ? strtoul(end + 1, NULL, 10) : 0);
	return machine_device(machine, name);
}

/* A stacked block device allows DAX only if all below it do, so checking the first is enough. */
static const struct machine_device *namespace_below(const struct sysroot *root,
						    const struct machine *machine, const char *disk,
						    unsigned int depth)
{
	const struct machine_device *found = NULL;
	struct folder below = { 0 };

	if (string_starts(disk, "pmem"))
		return namespace_of_disk(machine, disk);
	if (depth < STACK_DEPTH_MAX &&
	    !sysroot_list(root, &below, "/sys/class/block/%s/slaves", disk) && below.count)
		found = namespace_below(root, machine, below.items[0].name, depth + 1);
	vec_free(&below);
	return found;
}

/* The last part of the device's path in sysfs; "" if it has none. */
static const char *name_of(const struct sysroot *root, const char *kind, dev_t device, char *link,
			   size_t size)
{
	sysroot_read_link(root, link, size, "/sys/dev/%s/%u:%u", kind, major(device),
			  minor(device));
	return basename(link);
}

const struct machine_device *dax_namespace_of(const struct sysroot *root,
					      const struct machine *machine, dev_t block_device)
{
	char link[512];
	const char *disk = name_of(root, "block", block_device, link, sizeof(link));

	return *disk ? namespace_below(root, machine, disk, 0) : NULL;
}

const struct machine_device *dax_device_of(const struct sysroot *root,
					   const struct machine *machine, dev_t character_device)
{
	char link[512];
	const char *name = name_of(root, "char", character_device, link, sizeof(link));

	return string_starts(name, "dax") ? machine_device(machine, name) : NULL;
}

uint64_t dax_namespace_usable_bytes(const struct sysroot *root, const char *name)
{
	char disk[64];
	size_t length;
	int64_t sectors;

	snprintf(disk, sizeof(disk), "pmem%s", name + strcspn(name, "0123456789"));
	length = strlen(disk);
	if (string_equal(disk + length - 2, ".0"))
		disk[length - 2] = '\0';
	sectors = sysroot_read_number(root, 0, "/sys/class/block/%s/size", disk);
	if (!sectors) /* in sector mode the name ends in "s" */
		sectors = sysroot_read_number(root, 0, "/sys/class/block/%ss/size", disk);
	return (uint64_t)MAX_OF(sectors, 0) * SECTOR_SIZE;
}

uint64_t dax_page_size(const struct sysroot *root, const char *path)
{
	if (!string_starts(path, "/dev/dax"))
		return 0;
	return (uint64_t)sysroot_read_number(root, 0, "/sys/bus/dax/devices/%s/align",
					     path + strlen("/dev/"));
}
