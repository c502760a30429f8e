/* Finds the filesystems on persistent memory in the mount table. */
#include "machine/meminfo/capacity.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "base/text.h"
#include "machine/map/dax.h"

struct mount {
	dev_t device;
	const char *path;
	const char *source;
	bool is_dax;
};

/* The kernel writes a space, a tab, a line end and a backslash as \ooo. */
static const char *unescape(char *text)
{
	char *to = text;

	for (const char *from = text; *from; to++) {
		if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
			*to = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
			from += 4;
		} else {
			*to = *from++;
		}
	}
	*to = '\0';
	return text;
}

static char *field_after(char **rest, int skipped)
{
	while (skipped--)
		strsep(rest, " ");
	return strsep(rest, " ");
}

/* "ID PARENT MAJOR:MINOR ROOT PATH OPTIONS [TAGS] - TYPE SOURCE OPTIONS" */
static bool parse_mount(char *line, struct mount *mount)
{
	char *tail = strstr(line, " - ");
	char *number = field_after(&line, 2), *path = field_after(&line, 1);
	char *source = field_after(&tail, 3), *options = field_after(&tail, 0);
	unsigned long major_number;

	if (!path || !options)
		return false;
	major_number = strtoul(number, &number, 10);
	if (*number != ':')
		return false;
	mount->device =
		makedev((unsigned int)major_number, (unsigned int)strtoul(number + 1, NULL, 10));
	mount->path = unescape(path);
	mount->source = unescape(source);
	mount->is_dax = strstr(options, ",dax") && !strstr(options, ",dax=never");
	return true;
}

/* False if the mount is hidden under another. */
static bool measure(const struct sysroot *root, const struct mount *mount,
		    struct pmem_filesystem *filesystem)
{
	int fd = sysroot_open(root, O_PATH, "%s", mount->path);
	struct statvfs space;
	struct stat status;
	bool found = fd >= 0 && !fstat(fd, &status) && status.st_dev == mount->device &&
		     !fstatvfs(fd, &space);

	file_close(&fd);
	if (!found)
		return false;
	filesystem->size = (uint64_t)space.f_blocks * space.f_frsize;
	filesystem->used = (uint64_t)(space.f_blocks - space.f_bfree) * space.f_frsize;
	filesystem->available = (uint64_t)space.f_bavail * space.f_frsize;
	return true;
}

static int add_mount(struct capacity *capacity, const struct sysroot *root,
		     const struct mount *mount, uint32_t type)
{
	struct pmem_filesystem filesystem = { .type = type, .is_dax = mount->is_dax };

	vec_foreach(known, &capacity->filesystems)
		if (known->number == mount->device)
			return 0; /* a bind mount */
	if (!measure(root, mount, &filesystem))
		return 0;
	filesystem.number = mount->device;
	filesystem.path = names_add(&capacity->names, mount->path);
	filesystem.device = names_add(&capacity->names, mount->source);
	if (!filesystem.path || !filesystem.device)
		return -ENOMEM;
	return vec_append(&capacity->filesystems, filesystem);
}

int capacity_find_filesystems(struct capacity *capacity, const struct sysroot *root,
			      const struct machine *machine, const struct memory_map *map)
{
	struct buffer text = { 0 };
	int ret = machine->devices.count ? sysroot_read(root, &text, "/proc/self/mountinfo") : 0;
	struct lines lines = { text.data };
	char *line;

	while (!ret && text.size && (line = lines_next(&lines))) {
		const struct machine_device *device;
		struct mount mount;

		if (parse_mount(line, &mount) &&
		    (device = dax_namespace_of(root, machine, mount.device)))
			ret = add_mount(capacity, root, &mount,
					memory_map_find(map, dax_data_address(device))->class.type);
	}
	buffer_free(&text);
	return ret == -ENOMEM ? ret : 0;
}
