#include "machine/proc/maps.h"

#include <ctype.h>
#include <sys/mman.h>

/* Takes a number and the @separator after it. sscanf() would cost more than the kernel's side. */
static bool take_number(const char **at, int base, char separator, uint64_t *value)
{
	char *end;

	if (!isxdigit((unsigned char)**at))
		return false;
	*value = strtoull(*at, &end, base);
	if (end == *at || (*end && *end != separator))
		return false;
	*at = *end ? end + 1 : end;
	return true;
}

static bool take_permissions(const char **at, struct proc_map *map)
{
	const char *letters = *at;

	if (strcspn(letters, " ") != 4 || !letters[4])
		return false;
	map->protection = (letters[0] == 'r' ? PROT_READ : 0) |
			  (letters[1] == 'w' ? PROT_WRITE : 0) |
			  (letters[2] == 'x' ? PROT_EXEC : 0);
	map->is_shared = letters[3] == 's';
	*at += 5;
	return true;
}

bool proc_map_parse(struct proc_map *map, const char *line)
{
	uint64_t major, minor;

	*map = (struct proc_map){ 0 };
	if (!take_number(&line, 16, '-', &map->start) || !take_number(&line, 16, ' ', &map->end) ||
	    !take_permissions(&line, map) || !take_number(&line, 16, ' ', &map->offset) ||
	    !take_number(&line, 16, ':', &major) || !take_number(&line, 16, ' ', &minor) ||
	    !take_number(&line, 10, ' ', &map->inode))
		return false;
	map->major = (uint32_t)major;
	map->minor = (uint32_t)minor;
	map->name = line + strspn(line, " ");
	return map->start < map->end;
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

static int compare_address_to_map(const void *key, const void *element)
{
	const struct proc_map *map = element;
	uint64_t address = *(const uint64_t *)key;

	return address < map->start ? -1 : address >= map->end;
}

const struct proc_map *proc_maps_find(const struct proc_maps *maps, uint64_t address)
{
	return vec_search(maps, &address, compare_address_to_map);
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
