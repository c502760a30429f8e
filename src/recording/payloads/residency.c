#include "recording/payloads/residency.h"

#include "base/units.h"
#include "machine/meminfo/capacity.h"

/*
 * A range is one segment of the recorder's map, so it spans many segments only in a very different
 * map.
 */
#define SEGMENTS_IN_PLACE_MAX 256

static bool is_wanted(uint32_t type, uint32_t wanted)
{
	return wanted == RESIDENCY_ANY_TYPE || type == wanted;
}

uint64_t residency_mapped_bytes(const struct residency *residency, uint32_t type)
{
	uint64_t bytes = 0;

	vec_foreach(range, &residency->ranges)
		if (is_wanted(range->type, type))
			bytes = add_saturating(bytes, range->bytes);
	return bytes;
}

uint64_t residency_unmapped_bytes(const struct residency *residency, uint32_t type)
{
	uint64_t bytes = 0;

	vec_foreach(charge, &residency->charges)
		if (is_wanted(charge->type, type))
			bytes = add_saturating(bytes, residency_charge_unmapped(charge));
	return bytes;
}

uint64_t residency_bytes(const struct residency *residency, uint32_t type)
{
	return add_saturating(residency_mapped_bytes(residency, type),
			      residency_unmapped_bytes(residency, type));
}

uint64_t residency_process_bytes(const struct residency *residency,
				 const struct residency_process *process, uint32_t type)
{
	uint64_t bytes = 0;

	residency_foreach_mapping(mapping, residency, process)
		residency_foreach_amount(amount, residency, mapping)
			if (is_wanted(residency_range(residency, amount)->type, type))
				bytes = add_saturating(bytes, amount->process_bytes);
	return bytes;
}

uint64_t residency_mapping_bytes(const struct residency *residency,
				 const struct residency_mapping *mapping, uint32_t type)
{
	uint64_t bytes = 0;

	residency_foreach_amount(amount, residency, mapping)
		if (is_wanted(residency_range(residency, amount)->type, type))
			bytes = add_saturating(bytes, amount->bytes);
	return bytes;
}

static void classify_range(struct residency_range *range, const struct memory_map *map)
{
	/*
	 * Address 0 is a segment of its own, meaning "unknown", so the first page is looked up by
	 * its second byte.
	 */
	size_t first = memory_map_index(map, MAX_OF(range->start, 1));
	size_t last = memory_map_index(map, range->end);
	const struct memory_segment *segments = map->segments.items;

	if (last > first + SEGMENTS_IN_PLACE_MAX)
		first = last = SEGMENT_UNTRANSLATED;
	range->type = segments[first].class.type;
	range->mode = segments[first].class.mode;
	range->node = segments[first].node;
	for (size_t i = first + 1; i <= last; i++) {
		if (segments[i].class.type != range->type)
			range->type = MEMORY_UNKNOWN;
		if (segments[i].class.mode != range->mode)
			range->mode = MEMORY_MODE_NONE;
		if (segments[i].node != range->node)
			range->node = -1;
	}
	range->role = range->type == MEMORY_UNKNOWN ? ROLE_UNKNOWN : role_of(&segments[last].class);
}

void residency_classify(struct residency *residency, const struct memory_map *map)
{
	vec_foreach(range, &residency->ranges)
		classify_range(range, map);
	vec_foreach(charge, &residency->charges)
		charge->type = capacity_node_type(map, charge->node);
}

void residency_caveats(const struct residency *residency, struct notes *notes)
{
	uint64_t unknown = residency_bytes(residency, MEMORY_UNKNOWN);

	if (!residency->has_target)
		return;
	if (residency->denied_processes)
		notes_add(
			notes, NOTE_WARNING, "processes_denied",
			"Processes left out of the resident bytes because they may not be read: %u. Run as root, or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH.",
			residency->denied_processes);
	if (residency->ended_processes)
		notes_add(
			notes, NOTE_INFO, "processes_ended",
			"Processes left out of the resident bytes because they ended during the scan: %u.",
			residency->ended_processes);
	if (residency->unscanned_bytes)
		notes_add(
			notes, NOTE_WARNING, "devdax_unscanned",
			"The resident bytes leave out %s of devdax mappings in 1 GiB pages, which pagemap cannot show.",
			format_size(residency->unscanned_bytes).text);
	if (residency->sampling_error_bytes)
		notes_add(
			notes, NOTE_INFO, "residency_sampled",
			"The resident bytes of large mappings are estimated from a sample of their page tables. The total and each type are within %s, at 95%% confidence. 'memtype usage --scan-limit' reads more.",
			format_size(residency->sampling_error_bytes).text);
	if (residency->is_cgroup && !residency->charges.count)
		notes_add(
			notes, NOTE_WARNING, "cgroup_cache_unknown",
			"The resident bytes leave out the cgroup's unmapped page cache, which needs cgroup v2's memory.numa_stat: enable the memory controller in its parent's cgroup.subtree_control.");
	if (unknown)
		notes_add(
			notes, NOTE_WARNING, "resident_type_unknown",
			"The type of %s of resident memory is unknown: it is in no range of the map, or was counted for a node or range that has several types.",
			format_size(unknown).text);
	if (!residency->is_cgroup)
		notes_add(
			notes, NOTE_INFO, "resident_means_mapped",
			"Resident means mapped and present. Files that are only read or written through the page cache are left out; a cgroup as the target includes them.");
}

void residency_free(struct residency *residency)
{
	memory_stats_free(&residency->machine);
	vec_free(&residency->ranges);
	vec_free(&residency->processes);
	vec_free(&residency->mappings);
	vec_free(&residency->amounts);
	vec_free(&residency->files);
	vec_free(&residency->charges);
	names_free(&residency->names);
	*residency = (struct residency){ 0 };
}
