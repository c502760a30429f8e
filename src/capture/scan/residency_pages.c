/* Counts the pages of one mapping, a run of consecutive frames at a time. */
#include "capture/scan/residency_scanner.h"

#include <math.h>

#include "machine/map/dax.h"
#include "machine/pages/pagemap.h"

#define PAGEMAP_GUARD (UINT64_C(1) << 58) /* marked as swapped, though nothing is */

/* Pages of one mapping that are in one segment, and all anonymous or all not. */
struct batch {
	uint64_t first_frame, frame_count; /* of the segment */
	size_t segment;
	uint64_t file_bit;
	uint64_t pages;
	struct new_frames fresh;
};

struct page_counter {
	struct residency_scanner *scanner;
	struct residency_mapping mapping;
	struct batch batch;
	uint64_t fresh_bytes; /* that this window added to the target's total, before weighting */
	bool has_seen_flags;
};

int scanner_range(struct residency_scanner *scanner, size_t segment)
{
	const struct memory_segment *range = &scanner->request->map->segments.items[segment];
	struct residency *residency = scanner->residency;

	if (!scanner->range_numbers[segment]) {
		if (vec_append(&residency->ranges, (struct residency_range){ .start = range->start,
									     .end = range->end }))
			return -ENOMEM;
		scanner->range_numbers[segment] = (uint32_t)residency->ranges.count;
	}
	return (int)scanner->range_numbers[segment] - 1;
}

static int end_batch(struct page_counter *counter)
{
	struct residency_scanner *scanner = counter->scanner;
	struct residency *residency = scanner->residency;
	const struct batch *batch = &counter->batch;
	uint64_t bytes_each = scanner->walk.weight << scanner->walk.page_shift;
	size_t at = counter->mapping.first_amount;
	struct residency_amount *amount;
	int range;

	if (!batch->pages)
		return 0;
	range = scanner_range(scanner, batch->segment);
	if (range < 0)
		return range;
	while (at < residency->amounts.count &&
	       residency->amounts.items[at].range != (uint32_t)range)
		at++;
	if (vec_extend(&residency->amounts, at + 1) ||
	    vec_extend(&scanner->anonymous_bytes, at + 1))
		return -ENOMEM;
	amount = &residency->amounts.items[at];
	amount->range = (uint32_t)range;
	amount->bytes += batch->pages * bytes_each;
	amount->process_bytes += batch->fresh.in_process * bytes_each;
	amount->total_bytes += batch->fresh.in_all * bytes_each;
	if (!batch->file_bit)
		scanner->anonymous_bytes.items[at] += batch->fresh.in_all * bytes_each;
	counter->fresh_bytes += batch->fresh.in_all << scanner->walk.page_shift;
	return 0;
}

/* A page belongs to the segment of its first byte. */
static void begin_batch(struct page_counter *counter, uint64_t entry)
{
	const struct memory_map *map = counter->scanner->request->map;
	unsigned int shift = counter->scanner->walk.page_shift;
	uint64_t frame = entry & PAGEMAP_FRAME;
	size_t segment = memory_map_index(map, frame << shift);
	uint64_t first = (map->segments.items[segment].start + (UINT64_C(1) << shift) - 1) >> shift;

	counter->batch = (struct batch){
		.first_frame = first,
		.frame_count = (map->segments.items[segment].end >> shift) - first + 1,
		.segment = segment,
		.file_bit = entry & PAGEMAP_FILE_OR_SHARED,
	};
}

/*
 * In a sampled scan, frames are scattered and would make the set large. Exclusive anonymous pages
 * cannot be met twice, so they are counted without it.
 */
static int note_frames(struct page_counter *counter, uint64_t entry, uint64_t pages)
{
	struct new_frames *fresh = &counter->batch.fresh;

	if (likely(counter->scanner->walk.weight == 1) ||
	    (entry & (PAGEMAP_EXCLUSIVE | PAGEMAP_FILE_OR_SHARED)) != PAGEMAP_EXCLUSIVE)
		return frame_set_add(&counter->scanner->frames, entry & PAGEMAP_FRAME, pages,
				     fresh);
	fresh->in_process += pages;
	fresh->in_all += pages;
	return 0;
}

static int add_run(struct page_counter *counter, uint64_t entry, uint64_t pages)
{
	struct batch *batch = &counter->batch;

	counter->scanner->walk.found += pages;
	while (pages) {
		uint64_t frame = entry & PAGEMAP_FRAME, here;

		if (unlikely(frame - batch->first_frame >= batch->frame_count ||
			     (entry & PAGEMAP_FILE_OR_SHARED) != batch->file_bit)) {
			if (end_batch(counter))
				return -ENOMEM;
			begin_batch(counter, entry);
		}
		here = MIN_OF(pages, batch->first_frame + batch->frame_count - frame);
		if (note_frames(counter, entry, here))
			return -ENOMEM;
		batch->pages += here;
		entry += here;
		pages -= here;
	}
	return 0;
}

/*
 * Looks at the flags of a run that is as long as a huge page, where they can tell something new:
 * once in each mapping, and for each shared one that could be the huge zero page.
 */
static void inspect_huge_run(struct page_counter *counter, uint64_t entry)
{
	struct residency_scanner *scanner = counter->scanner;
	uint64_t frame = entry & PAGEMAP_FRAME, flags;
	bool may_be_zero = scanner->huge_zero_frame == NO_FRAME && !(entry & PAGEMAP_EXCLUSIVE) &&
			   !counter->mapping.is_hugetlb;

	if (scanner->page_flags_fd < 0 || (counter->has_seen_flags && !may_be_zero))
		return;
	if (!memory_map_find(scanner->request->map, frame << scanner->walk.page_shift)
		     ->class.is_ram)
		return;
	counter->has_seen_flags = true;
	flags = frame_flags(scanner->page_flags_fd, frame, 0);
	counter->mapping.is_hugetlb |= flags >> KPF_HUGE & 1;
	if (flags >> KPF_ZERO_PAGE & 1)
		scanner->huge_zero_frame = frame;
}

/* Without swap in use, such an entry is only a marker, or a page on its way to another node. */
static void add_swapped(struct page_counter *counter, uint64_t entry)
{
	struct residency_scanner *scanner = counter->scanner;

	if (!scanner->process_has_swap || entry & PAGEMAP_GUARD)
		return;
	counter->mapping.swapped_bytes += scanner->walk.weight << scanner->walk.page_shift;
	scanner->walk.found++;
}

static size_t run_length(const uint64_t *entries, size_t limit)
{
	size_t length = 1;

	while (length < limit && entries[length] == entries[0] + length)
		length++;
	return length;
}

static int count_window(struct page_counter *counter, const uint64_t *entries, size_t count)
{
	struct residency_scanner *scanner = counter->scanner;
	uint64_t huge_pages = scanner->walk.huge_pages;
	uint64_t frame_max = UINT64_MAX >> scanner->walk.page_shift;

	counter->batch = (struct batch){ 0 };
	counter->fresh_bytes = 0;
	for (size_t at = 0, length; at < count; at += length) {
		uint64_t entry = entries[at], frame = entry & PAGEMAP_FRAME, limit;

		length = 1;
		if (!(entry & PAGEMAP_PRESENT)) {
			if (unlikely(entry & PAGEMAP_SWAPPED))
				add_swapped(counter, entry);
			continue;
		}
		if (frame == scanner->zero_frame || unlikely(frame >= frame_max))
			continue;
		limit = MIN_OF(count - at, huge_pages - (frame & (huge_pages - 1)));
		length = run_length(entries + at, limit);
		if (length == huge_pages)
			inspect_huge_run(counter, entry);
		if (frame != scanner->huge_zero_frame && add_run(counter, entry, length))
			return -ENOMEM;
	}
	return end_batch(counter);
}

/*
 * A sampled window is a page table that stands for its weight of them. The variance is Horvitz and
 * Thompson's for independent draws, which is more than that of one draw from each group.
 */
static int count_pages(struct page_counter *counter, const struct proc_map *map)
{
	struct residency_scanner *scanner = counter->scanner;
	const struct residency_request *request = scanner->request;
	struct page_walk *walk = &scanner->walk;
	ssize_t count;

	page_walk_begin_mapping(walk, map);
	page_walk_sample(walk, scanner->stride);
	while ((count = page_walk_next(walk)) > 0) {
		double weight = (double)walk->weight;

		if (count_window(counter, walk->entries, (size_t)count))
			return -ENOMEM;
		scanner->total_variance +=
			pow((double)counter->fresh_bytes, 2) * weight * (weight - 1);
		scanner->found_bytes += (walk->found - walk->found_before) * walk->weight
					<< walk->page_shift;
		if (request->goes_on && !request->goes_on(request->context, scanner->found_bytes))
			return -ECANCELED;
	}
	return (int)count;
}

/* A sample in which nothing was new may still have missed a page table that is. */
static int count_repeats(struct residency_scanner *scanner, const struct residency_mapping *mapping)
{
	struct page_walk *walk = &scanner->walk;
	double group_bytes = (double)(walk->stride * walk->huge_pages << walk->page_shift);
	uint64_t bytes = 0, new_bytes = 0;

	residency_foreach_amount(amount, scanner->residency, mapping) {
		bytes += amount->bytes;
		new_bytes += amount->total_bytes;
	}
	if (walk->stride > 1 && scanner->total_variance == 0)
		scanner->total_variance = group_bytes * group_bytes;
	return page_walk_count_repeats(walk, bytes >> walk->page_shift,
				       new_bytes >> walk->page_shift);
}

int scanner_add_mapping(struct residency_scanner *scanner, const struct proc_map *map)
{
	struct residency *residency = scanner->residency;
	struct page_counter counter = { scanner };
	struct residency_mapping *mapping = &counter.mapping;
	int ret;

	/* Reading pagemap would unmap devdax pages of 1 GiB, and show a hole. */
	if (dax_page_size(scanner->request->root, map->name) >= GIB) {
		residency->unscanned_bytes += map->end - map->start;
		return 0;
	}
	*mapping = (struct residency_mapping){
		.start = map->start,
		.end = map->end,
		.is_shared = map->is_shared,
		.first_amount = residency->amounts.count,
	};
	ret = count_pages(&counter, map);
	mapping->amount_count = residency->amounts.count - mapping->first_amount;
	if (!ret && scanner->request->samples_pools)
		ret = count_repeats(scanner, mapping);
	if (ret || (!mapping->amount_count && !mapping->swapped_bytes))
		return ret;
	mapping->name = names_add(&residency->names, *map->name ? map->name : "[anon]");
	if (!mapping->name || vec_append(&residency->mappings, *mapping))
		return -ENOMEM;
	vec_last(&residency->processes)->mapping_count++;
	return 0;
}
