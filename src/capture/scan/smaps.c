#include "capture/scan/smaps.h"

#include <sys/mman.h>

/* Mappings with less resident than this are summed. */
#define SMALL_BYTES (256 * KIB)
#define MINOR_BITS 20

static struct touched_mapping mapping_of(const struct proc_map *map)
{
	const struct proc_map_sizes *sizes = &map->sizes;
	uint64_t hugetlb = sizes->hugetlb_private + sizes->hugetlb_shared;

	return (struct touched_mapping){
		.start = map->start,
		.end = map->end,
		.offset = map->inode ? map->offset : 0,
		.inode = map->inode,
		.device = map->major << MINOR_BITS | map->minor,
		.flags = (map->is_shared ? TOUCH_SHARED : 0U) |
			 (map->protection & PROT_EXEC ? TOUCH_CODE : 0U) |
			 (hugetlb ? TOUCH_UNTRACKED : 0U),
		.resident_bytes = sizes->resident + hugetlb,
		.own_bytes = sizes->proportional + sizes->hugetlb_private,
		.huge_bytes = sizes->huge,
		.touched_bytes = sizes->referenced,
	};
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
		   struct proc_maps *maps)
{
	struct touched_mapping small = { 0 };
	size_t first = reading->mappings.count;
	int ret = proc_maps_read_sizes(maps, root, pid);

	if (ret || !maps->count)
		return ret == -ENOMEM ? ret : 0;
	vec_foreach(map, maps)
		ret = ret ? ret : keep(reading, mapping_of(map), &small);
	ret = ret ? ret : vec_append(&reading->mappings, small);
	return ret ? ret : (ssize_t)(reading->mappings.count - first);
}
