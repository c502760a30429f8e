/* A process's mappings, with what /proc/PID/smaps says is resident and referenced in each. */
#include <sys/mman.h>

#include "capture/touch/scanner.h"
#include "recording/payloads/residency.h"

#define SMALL_BYTES (256 * KIB) /* mappings with less resident are joined */

/* Addresses are kept only for a run of small mappings that are in use. */
struct small_mappings {
	struct touched_mapping code, idle, run;
};

struct touched_mapping mapping_of(const struct proc_map *map)
{
	/* What is written to a private mapping of a file is anonymous. */
	bool is_file = mapping_name_is_disk_file(map->name) &&
		       (map->is_shared || !(map->protection & PROT_WRITE));

	return (struct touched_mapping){
		.start = map->start,
		.end = map->end,
		.offset = map->inode ? map->offset : 0,
		.inode = map->inode,
		.device = map->major << MINOR_BITS | map->minor,
		.flags = (map->is_shared ? TOUCH_SHARED : 0U) | (is_file ? TOUCH_FILE : 0U) |
			 (map->protection & PROT_EXEC ? TOUCH_CODE : 0U),
	};
}

bool maps_show_guest(const struct proc_maps *maps)
{
	vec_foreach(map, maps)
		if (string_starts(map->name, "anon_inode:kvm-vcpu"))
			return true;
	return false;
}

static struct touched_mapping sized_mapping_of(const struct proc_map *map, uint64_t page_bytes)
{
	const struct proc_map_sizes *sizes = &map->sizes;
	uint64_t hugetlb = sizes->hugetlb_private + sizes->hugetlb_shared;
	uint64_t kept = sizes->resident - MIN_OF(sizes->resident, sizes->lazy_free);
	struct touched_mapping mapping = mapping_of(map);
	uint64_t touched_huge;

	mapping.flags |= (hugetlb ? TOUCH_UNTRACKED : 0U) | (sizes->locked ? TOUCH_LOCKED : 0U);
	mapping.resident_bytes = kept + hugetlb;
	mapping.own_bytes = MIN_OF(sizes->proportional, kept) + sizes->hugetlb_private;
	mapping.huge_bytes = MIN_OF(sizes->huge, kept);
	mapping.touched_bytes = MIN_OF(sizes->referenced, kept);
	/* A huge page is far likelier to be touched than a small one beside it. */
	touched_huge = MIN_OF(mapping.touched_bytes, mapping.huge_bytes);
	mapping.visits =
		touched_huge / (2 * MIB) + (mapping.touched_bytes - touched_huge) / page_bytes;
	return mapping;
}

/* Most small mappings are libraries, so each process counts only its part of them. */
static void add_small(struct touched_mapping *sum, const struct touched_mapping *mapping)
{
	sum->resident_bytes += mapping->own_bytes;
	sum->own_bytes += mapping->own_bytes;
	sum->touched_bytes += mapping->touched_bytes * mapping->own_bytes / mapping->resident_bytes;
	sum->visits += mapping->visits * mapping->own_bytes / mapping->resident_bytes;
}

static int flush(struct touched_mappings *mappings, struct touched_mapping *sum)
{
	int ret = sum->resident_bytes ? vec_append(mappings, *sum) : 0;

	*sum = (struct touched_mapping){ 0 };
	return ret;
}

static int keep(struct touched_mappings *mappings, struct touched_mapping mapping,
		struct small_mappings *small)
{
	if (mapping.resident_bytes >= SMALL_BYTES || mapping.flags & TOUCH_LOCKED)
		return flush(mappings, &small->run) ? -ENOMEM : vec_append(mappings, mapping);
	/* A library's constants go with its code. Other processes set their bits too. */
	if (mapping.flags & TOUCH_CODE ||
	    (mapping.flags & (TOUCH_FILE | TOUCH_SHARED)) == TOUCH_FILE) {
		add_small(&small->code, &mapping);
		return 0;
	}
	if (!mapping.touched_bytes && !mapping.inode) {
		add_small(&small->idle, &mapping);
		return flush(mappings, &small->run);
	}
	small->run.start = small->run.end ? small->run.start : mapping.start;
	small->run.end = mapping.end;
	add_small(&small->run, &mapping);
	return 0;
}

int smaps_read(struct touch_scan *scan, const struct watched_service *service,
	       struct watched_process *process)
{
	struct small_mappings small = { .code.flags = TOUCH_CODE };
	int ret = proc_maps_read_sizes(&scan->maps, scan->root, process->thread);

	process->mappings.count = 0;
	if (ret == -EACCES || ret == -EPERM)
		process->way = WAY_DENIED;
	if (ret)
		return ret == -ENOMEM ? ret : 0;
	process->is_guest = maps_show_guest(&scan->maps);
	vec_foreach(map, &scan->maps) {
		struct touched_mapping mapping =
			sized_mapping_of(map, UINT64_C(1) << scan->walk.page_shift);

		mapping.own_bytes = sharers_own_bytes(
			service, &mapping, map->sizes.exclusive + map->sizes.hugetlb_private);
		if (!ret && mapping.resident_bytes)
			ret = keep(&process->mappings, mapping, &small);
	}
	return ret | flush(&process->mappings, &small.run) |
	       flush(&process->mappings, &small.idle) | flush(&process->mappings, &small.code);
}

int smaps_drop_lazy(struct touch_scan *scan, struct watched_process *process)
{
	int ret = proc_maps_read_sizes(&scan->maps, scan->root, process->thread);

	vec_foreach(mapping, &process->mappings) {
		const struct proc_map *map =
			ret ? NULL : proc_maps_find(&scan->maps, mapping->start);

		if (!map || map->end != mapping->end || mapping->flags & TOUCH_ELSEWHERE)
			continue;
		mapping->resident_bytes -= MIN_OF(mapping->resident_bytes, map->sizes.lazy_free);
		mapping->own_bytes = mapping->resident_bytes;
		mapping->huge_bytes = MIN_OF(mapping->huge_bytes, mapping->resident_bytes);
	}
	return ret == -ENOMEM ? ret : 0;
}
