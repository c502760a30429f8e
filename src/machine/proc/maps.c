#include "machine/proc/maps.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

bool proc_map_parse(struct proc_map *map, const char *line)
{
	char letters[4] = "";
	int name_at = 0;

	*map = (struct proc_map){ 0 };
	/* NOLINTNEXTLINE(cert-err34-c): the kernel's numbers fit their fields */
	sscanf(line, "%" SCNx64 "-%" SCNx64 " %4c %" SCNx64 " %x:%x %" SCNu64 " %n", &map->start,
	       &map->end, letters, &map->offset, &map->major, &map->minor, &map->inode, &name_at);
	map->protection = (letters[0] == 'r' ? PROT_READ : 0) |
			  (letters[1] == 'w' ? PROT_WRITE : 0) |
			  (letters[2] == 'x' ? PROT_EXEC : 0);
	map->is_shared = letters[3] == 's';
	map->name = line + name_at;
	return name_at && map->start < map->end;
}

static void take_field(struct proc_map *map, char *line)
{
#define SIZE(member) offsetof(struct proc_map_sizes, member)
	static const struct {
		const char *label;
		size_t offset;
	} fields[] = {
		{ "Rss", SIZE(resident) },
		{ "Pss", SIZE(proportional) },
		{ "Private_Clean", SIZE(exclusive) },
		{ "Private_Dirty", SIZE(exclusive) },
		{ "Referenced", SIZE(referenced) },
		{ "LazyFree", SIZE(lazy_free) },
		{ "Locked", SIZE(locked) },
		{ "AnonHugePages", SIZE(huge) },
		{ "ShmemPmdMapped", SIZE(huge) },
		{ "FilePmdMapped", SIZE(huge) },
		{ "Private_Hugetlb", SIZE(hugetlb_private) },
		{ "Shared_Hugetlb", SIZE(hugetlb_shared) },
		{ "Swap", SIZE(swapped) },
	};
	const char *label = strsep(&line, ":");
	uint64_t bytes = line ? strtoull(line, NULL, 10) * KIB : 0;

	for (size_t i = 0; bytes && i < ARRAY_SIZE(fields); i++)
		if (string_equal(label, fields[i].label))
			*(uint64_t *)((char *)&map->sizes + fields[i].offset) += bytes;
}

static int read_maps(struct proc_maps *maps, const struct sysroot *root, pid_t pid,
		     const char *file)
{
	int ret = sysroot_read(root, &maps->text, "/proc/%d/%s", pid, file);
	char *rest = maps->text.data;
	struct proc_map map;

	maps->count = 0;
	while (!ret && rest) {
		char *line = strsep(&rest, "\n");

		/* Fields begin with a capital, and addresses never do. */
		if (maps->count && *line >= 'A' && *line <= 'Z')
			take_field(vec_last(maps), line);
		else if (proc_map_parse(&map, line))
			ret = vec_append(maps, map);
	}
	return ret;
}

int proc_maps_read(struct proc_maps *maps, const struct sysroot *root, pid_t pid)
{
	return read_maps(maps, root, pid, "maps");
}

int proc_maps_read_sizes(struct proc_maps *maps, const struct sysroot *root, pid_t pid)
{
	return read_maps(maps, root, pid, "smaps");
}

const struct proc_map *proc_maps_find(const struct proc_maps *maps, uint64_t address)
{
	return vec_search(maps, &address, compare_address_to_range);
}

void proc_maps_free(struct proc_maps *maps)
{
	buffer_free(&maps->text);
	vec_free(maps);
}

size_t mapping_path_length(const char *name)
{
	size_t length = strlen(name), suffix = strlen(" (deleted)");

	return length > suffix && string_equal(name + length - suffix, " (deleted)")
		       ? length - suffix
		       : length;
}

const char *mapping_short_name(const char *name)
{
	return string_starts(name, "/dev/") ? name : basename(name);
}
