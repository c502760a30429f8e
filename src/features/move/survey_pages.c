/*
 * Decides on each resident page. Those that belong in DRAM are looked at first, and a frame is
 * decided on once, so a shared page is listed once and never demoted for a process that leaves it
 * idle while another uses it.
 */
#include "features/move/survey_private.h"

#include <stdio.h>

#include "base/file.h"
#include "base/units.h"
#include "features/move/mover.h"
#include "features/move/page_facts.h"
#include "machine/pages/pagemap.h"

/* Neighbouring pages of one folio. */
struct page_unit {
	uint64_t start, bytes;
	uint64_t entry; /* of its first page, in pagemap */
	struct folio folio;
};

struct page_survey {
	struct surveyor *surveyor;
	bool for_dram;
	uint32_t mapping;
	VEC(struct page_unit) units; /* of the window */
	VEC(void *) addresses;
	VEC(int) nodes;
	uint64_t unit_end;	      /* of the last unit, which may reach into later windows */
	VEC(struct folio) hot_folios; /* of the units for DRAM that are only a part of one */
};

/* How many of the @count entries, up to @limit, are present and map frames in a row. */
static uint64_t count_frames_in_a_row(const uint64_t *entries, uint64_t count, uint64_t limit)
{
	const uint64_t mask = PAGEMAP_PRESENT | PAGEMAP_FRAME;
	uint64_t length = 1;

	while (length < MIN_OF(count, limit) &&
	       (entries[length] & mask) == (*entries & mask) + length)
		length++;
	return length;
}

/*
 * Asking the kernel costs a system call. A large anonymous folio is mapped whole, so it begins
 * with an even frame and its neighbour. Page cache may be mapped in any pieces.
 */
static struct folio find_folio(const struct surveyor *surveyor, const uint64_t *entries,
			       uint64_t count)
{
	uint64_t frame = *entries & PAGEMAP_FRAME, huge = surveyor->walk.huge_pages;
	bool may_be_large = *entries & PAGEMAP_FILE_OR_SHARED ||
			    (frame % 2 == 0 && count_frames_in_a_row(entries, count, 2) == 2);

	if (surveyor->page_flags_fd >= 0 && may_be_large)
		return folio_of_frame(surveyor->page_flags_fd, frame);
	if (frame % huge == 0 && count_frames_in_a_row(entries, count, huge) == huge)
		return (struct folio){ frame, huge };
	return (struct folio){ frame, 1 };
}

/* The unit at @start, whose entry is the first of the @count that the window has left. */
static struct page_unit find_unit(const struct surveyor *surveyor, uint64_t start,
				  const uint64_t *entries, uint64_t count)
{
	const struct page_walk *walk = &surveyor->walk;
	struct folio folio = find_folio(surveyor, entries, count);
	uint64_t rest = folio.first_frame + folio.pages - (*entries & PAGEMAP_FRAME);
	uint64_t length = count_frames_in_a_row(entries, count, rest);

	/* A folio that the window cuts off, as it does any 1 GiB page, goes on behind it. */
	if (length == count)
		length = MIN_OF(rest, walk->end - (start >> walk->page_shift));
	return (struct page_unit){ start, length << walk->page_shift, *entries, .folio = folio };
}

/* The ranges of the placement that overlap some addresses of one mapping. */
struct range_span {
	const struct placement_range *first, *end;
};

static struct range_span find_ranges(const struct surveyor *surveyor, size_t mapping,
				     uint64_t start, uint64_t end)
{
	const struct placement_mapping *planned = surveyor->mappings.items[mapping].planned;
	const struct placement_range *ranges =
		&surveyor->request->plan->detail.placement.ranges.items[planned->first_range];
	size_t low = array_lower_bound(ranges, planned->range_count, sizeof(*ranges), &start,
				       compare_address_to_range);
	size_t high = low;

	while (high < planned->range_count && ranges[high].start < end)
		high++;
	return (struct range_span){ &ranges[low], &ranges[high] };
}

static double overlap(const struct placement_range *range, uint64_t start, uint64_t end)
{
	return (double)(MIN_OF(range->end, end) - MAX_OF(range->start, start));
}

static struct surveyed_range *found_in(const struct surveyor *surveyor,
				       const struct placement_range *range)
{
	return &surveyor->ranges
			.items[range - surveyor->request->plan->detail.placement.ranges.items];
}

/* A unit belongs in DRAM if any part of it does. Neighbouring ranges differ in that. */
static bool is_for_this_pass(const struct page_survey *pages, const struct page_unit *unit)
{
	struct range_span span = find_ranges(pages->surveyor, pages->mapping, unit->start,
					     unit->start + unit->bytes);

	return span.first != span.end &&
	       (span.first->in_dram || span.end - span.first > 1) == pages->for_dram;
}

static int list_units(struct page_survey *pages, size_t count)
{
	struct page_walk *walk = &pages->surveyor->walk;
	uint64_t first_page = walk->next - count;

	pages->units.count = pages->addresses.count = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t start = (first_page + i) << walk->page_shift;
		struct page_unit unit;

		walk->found += !!(walk->entries[i] & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED));
		if (!(walk->entries[i] & PAGEMAP_PRESENT) || start < pages->unit_end)
			continue;
		unit = find_unit(pages->surveyor, start, &walk->entries[i], count - i);
		pages->unit_end = start + unit.bytes;
		if (is_for_this_pass(pages, &unit) &&
		    (vec_append(&pages->units, unit) ||
		     vec_append(&pages->addresses, (void *)(uintptr_t)unit.start)))
			return -ENOMEM;
	}
	return 0;
}

static void count_unit(struct page_survey *pages, const struct page_unit *unit, bool is_on_slow)
{
	uint64_t end = unit->start + unit->bytes;
	struct range_span span = find_ranges(pages->surveyor, pages->mapping, unit->start, end);

	for (const struct placement_range *range = span.first; range != span.end; range++) {
		struct surveyed_range *found = found_in(pages->surveyor, range);

		found->resident += overlap(range, unit->start, end);
		found->on_slow += is_on_slow ? overlap(range, unit->start, end) : 0;
	}
}

/* HOLDS if nothing keeps @unit from going to @tier. */
static enum hold hold_of(const struct page_survey *pages, const struct page_unit *unit,
			 enum memory_tier tier)
{
	const struct surveyed_mapping *mapping = &pages->surveyor->mappings.items[pages->mapping];
	const struct survey_request *request = pages->surveyor->request;

	if (!mapping->may_reach[tier])
		return mapping->obstacle[tier];
	if (pages->for_dram)
		return HOLDS;
	if (request->plan->is_lower_bound && !request->force)
		return HOLD_UNPROVEN;
	/* A library is mapped by programs that were not recorded, and may be hot in them. */
	if (unit->entry & PAGEMAP_FILE_OR_SHARED && !(unit->entry & PAGEMAP_EXCLUSIVE) &&
	    !mapping->live.is_shared)
		return HOLD_SHARED_FILE;
	return HOLDS;
}

/* @node is negative for pages that the kernel does not manage, such as the shared zero page. */
static int decide(struct page_survey *pages, const struct page_unit *unit, int node)
{
	struct surveyor *surveyor = pages->surveyor;
	struct survey *survey = surveyor->survey;
	const struct memory_map *map = surveyor->request->map;
	uint64_t frame = unit->entry & PAGEMAP_FRAME;
	uint64_t frames = unit->bytes >> surveyor->walk.page_shift;
	const struct memory_segment *segment =
		memory_map_find(map, frame << surveyor->walk.page_shift);
	const struct memory_class *class = &segment->class;
	bool is_dax = class->mode == MEMORY_MODE_FSDAX || class->mode == MEMORY_MODE_DEVDAX;
	struct move_process *process =
		&survey->set.processes.items[survey->set.mappings.items[pages->mapping].process];
	enum memory_tier target = pages->for_dram ? TIER_DRAM : TIER_SLOW;
	struct new_frames fresh = { 0 };
	enum hold hold;

	/* Linux 6.1 says so of a page that NUMA balancing has marked; the mover clears the mark. */
	if (node == -ENOENT && class->is_ram)
		node = segment->node;
	if (node < 0 && !is_dax)
		return 0;
	count_unit(pages, unit, is_dax || memory_map_node_tier(map, node) == TIER_SLOW);
	if (frame_set_add(&surveyor->frames, frame, frames, &fresh) ||
	    (pages->for_dram && frames < unit->folio.pages &&
	     vec_append(&pages->hot_folios, unit->folio)))
		return -ENOMEM;
	if (!fresh.in_all)
		return 0;
	if (is_dax) {
		survey->held_bytes[HOLD_DAX] += pages->for_dram ? unit->bytes : 0;
		return 0;
	}
	*(pages->for_dram ? &process->dram_bytes : &process->slow_bytes) += unit->bytes;
	survey->dram_bytes += memory_map_node_tier(map, node) == TIER_DRAM ? unit->bytes : 0;
	if (memory_map_node_tier(map, node) != (pages->for_dram ? TIER_SLOW : TIER_DRAM) ||
	    !surveyor->has_tier[target])
		return 0;
	hold = hold_of(pages, unit, target);
	if (hold != HOLDS) {
		survey->held_bytes[hold] += unit->bytes;
		return 0;
	}
	survey->shared_bytes += unit->entry & PAGEMAP_EXCLUSIVE ? 0 : unit->bytes;
	return move_set_add_run(&survey->set,
				(struct move_run){ unit->start, unit->start + unit->bytes,
						   pages->mapping, .from = node, .to = -1,
						   .is_promotion = pages->for_dram,
						   .page_bytes = unit->bytes });
}

static int survey_window(struct page_survey *pages, size_t count)
{
	struct surveyor *surveyor = pages->surveyor;
	int ret = list_units(pages, count);
	char text[80];

	ret = ret ? ret : vec_extend(&pages->nodes, pages->units.count);
	if (ret || !pages->units.count)
		return ret;
	ret = pages_locate(surveyor->walk.pid, -1, pages->units.count, pages->addresses.items,
			   pages->nodes.items);
	for (size_t i = 0; !ret && i < pages->units.count; i++) {
		ret = decide(pages, &pages->units.items[i], pages->nodes.items[i]);
		surveyor->seen_bytes += pages->units.items[i].bytes;
	}
	snprintf(text, sizeof(text), "finding the pages: %s",
		 format_size(surveyor->seen_bytes).text);
	progress_show(&surveyor->request->progress, text);
	return ret;
}

static int survey_mapping(struct page_survey *pages)
{
	struct surveyor *surveyor = pages->surveyor;
	const struct surveyed_mapping *mapping = &surveyor->mappings.items[pages->mapping];
	struct range_span span = find_ranges(surveyor, pages->mapping, 0, UINT64_MAX);
	ssize_t got = 0;
	int ret = 0;

	if (span.first == span.end ||
	    (span.end - span.first == 1 && span.first->in_dram != pages->for_dram))
		return 0;
	pages->unit_end = 0;
	page_walk_begin_mapping(&surveyor->walk, &mapping->live);
	while (!ret && (got = page_walk_next(&surveyor->walk)) > 0)
		ret = survey_window(pages, (size_t)got);
	return ret ? ret : (int)MIN_OF(got, 0);
}

/* A process that ends meanwhile is left to the mover, which checks before every batch. */
int survey_pages(struct surveyor *surveyor, bool for_dram)
{
	const struct move_set *set = &surveyor->survey->set;
	struct page_survey pages = { surveyor, for_dram };
	int fd = -1, pid = 0, ret = 0;

	for (; !ret && pages.mapping < set->mappings.count; pages.mapping++) {
		int owner = set->processes.items[set->mappings.items[pages.mapping].process].pid;

		if (owner != pid) {
			file_close(&fd);
			pid = owner;
			fd = pagemap_open(surveyor->request->root, pid);
			page_walk_begin_process(&surveyor->walk, pid, fd, 0);
		}
		ret = fd < 0 ? fd : survey_mapping(&pages);
		if (ret == -ESRCH || ret == -ENOENT)
			ret = 0;
	}
	/* Demoting any other part of these folios would take the hot part along. */
	vec_foreach(folio, &pages.hot_folios)
		ret = ret ? ret
			  : frame_set_add(&surveyor->frames, folio->first_frame, folio->pages,
					  &(struct new_frames){ 0 });
	file_close(&fd);
	vec_free(&pages.hot_folios);
	vec_free(&pages.units);
	vec_free(&pages.addresses);
	vec_free(&pages.nodes);
	if (!ret || ret == -ENOMEM)
		return ret;
	return mover_explain_refusal(surveyor->err, ret == -EACCES ? -EPERM : ret, pid);
}

/* The samples of a range are taken to fall evenly on its resident pages. */
void survey_weigh(struct surveyor *surveyor)
{
	const struct placement *placement = &surveyor->request->plan->detail.placement;
	struct survey *survey = surveyor->survey;

	vec_foreach(range, &placement->ranges) {
		const struct surveyed_range *found = found_in(surveyor, range);

		survey->slow_share += range->share * found->on_slow / MAX_OF(found->resident, 1);
	}
	vec_foreach(run, &survey->set.runs) {
		struct range_span span = find_ranges(surveyor, run->mapping, run->start, run->end);

		for (const struct placement_range *range = span.first; range != span.end; range++)
			run->share += range->share * overlap(range, run->start, run->end) /
				      found_in(surveyor, range)->resident;
	}
}
