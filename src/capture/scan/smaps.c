#include "capture/scan/smaps.h"

#include <sys/mman.h>

#include "base/text.h"
#include "machine/pages/proc_maps.h"

/* Mappings with less resident than this are summed. */
#define SMALL_BYTES (256 * KIB)
#define MINOR_BITS 20

static struct touched_mapping mapping_of(const struct proc_map *map)
{
	return (struct touched_mapping){
		.start = map->start,
		.end = map->end,
		.offset = map->inode ? map->offset : 0,
		.inode = map->inode,
		.device = map->major << MINOR_BITS | map->minor,
		.flags = (map->is_shared ? TOUCH_SHARED : 0U) |
			 (map->protection & PROT_EXEC ? TOUCH_CODE : 0U),
	};
}

static void take_field(struct touched_mapping *mapping, const char *line)
{
	const char *colon = strchr(line, ':');
	uint64_t bytes = colon ? strtoull(colon + 1, NULL, 10) * KIB : 0;

	if (!bytes)
		return;
	if (string_starts(line, "Rss:")) {
		mapping->resident_bytes += bytes;
	} else if (string_starts(line, "Pss:")) {
		mapping->own_bytes += bytes;
	} else if (string_starts(line, "Referenced:")) {
		mapping->touched_bytes += bytes;
	} else if (string_starts(line, "AnonHugePages:") || strstr(line, "PmdMapped:")) {
		mapping->huge_bytes += bytes;
	} else if (strstr(line, "_Hugetlb:")) {
		mapping->resident_bytes += bytes;
		mapping->own_bytes += string_starts(line, "Private") ? bytes : 0;
		mapping->flags |= TOUCH_UNTRACKED;
	}
}

/* Most small mappings are libraries, so each process counts only its part of them. */
static int keep(struct working_set_reading *reading, struct touched_mapping mapping,
		struct touched_mapping *small)
{
	mapping.own_bytes = MIN_OF(mapping.own_bytes, mapping.resident_bytes);
	mapping.huge_bytes = MIN_OF(mapping.huge_bytes, mapping.resident_bytes);
	mapping.touched_bytes = MIN_OF(mapping.touched_bytes, mapping.resident_bytes);
	if (mapping.resident_bytes >= SMALL_BYTES)
		return vec_append(&reading->mappings, mapping);
	if (!mapping.resident_bytes)
		return 0;
	small->resident_bytes += mapping.own_bytes;
	small->own_bytes += mapping.own_bytes;
	small->touched_bytes += mapping.touched_bytes * mapping.own_bytes / mapping.resident_bytes;
	return 0;
}

ssize_t smaps_read(struct working_set_reading *reading, const struct sysroot *root, pid_t pid,
		   struct buffer *text)
{
	struct touched_mapping mapping = { 0 }, small = { 0 };
	size_t first = reading->mappings.count;
	int ret = sysroot_read(root, text, "/proc/%d/smaps", pid);
	struct lines lines = { text->data };
	struct proc_map map;
	const char *line;

	if (ret || !text->size)
		return ret == -ENOMEM ? ret : 0;
	while (!ret && (line = lines_next(&lines))) {
		/* Fields begin with a capital, and addresses never do. */
		if (*line >= 'A' && *line <= 'Z') {
			take_field(&mapping, line);
		} else if (proc_map_parse(&map, line)) {
			ret = keep(reading, mapping, &small);
			mapping = mapping_of(&map);
		}
	}
	ret = ret ? ret : keep(reading, mapping, &small);
	ret = ret ? ret : vec_append(&reading->mappings, small);
	return ret ? ret : (ssize_t)(reading->mappings.count - first);
}
