/*
 * Draws an even sample of the distinct frames that a service maps. It takes no lock for long, and
 * its cost hardly grows with the memory. A frame that several processes map belongs to the first.
 */
#include <linux/kernel-page-flags.h>

#include "base/file.h"
#include "capture/touch/scanner.h"
#include "machine/pages/pagemap.h"
#include "machine/proc/process.h"

/* Page table entries to read, at about 15 ns each: of one process, and of all. */
#define PROCESS_ENTRIES_MAX (UINT64_C(1) << 19)
#define ENTRIES_MAX (UINT64_C(1) << 25)
#define DEPTH_MAX 40
#define FOLIO_PAGES_MAX (UINT32_C(1) << 18)
#define FLAG(name) (UINT64_C(1) << KPF_##name)

struct frame_number {
	uint64_t frame;
	uint32_t touched_in;
	bool is_drawn;
};

/* Shared memory that an earlier process has mapped whole. */
struct whole_object {
	uint64_t inode, device, offset, size;
};

/*
 * Exactly one of each aligned 2^d keys has a depth of d or more, and which one is random. So a
 * sample is even, can be halved by raising its depth, and is the same in all who share the pages.
 */
unsigned int draw_depth(uint64_t key)
{
	unsigned int depth = 0;

	while (depth < DEPTH_MAX &&
	       (key >> depth & 1) == (hash_mix((key >> depth | 1) * 64 + depth) & 1))
		depth++;
	return depth;
}

static void keep_if(struct drawn_frames *frames, unsigned int depth)
{
	size_t kept = 0;

	vec_foreach(frame, frames)
		if (frame->depth >= depth)
			frames->items[kept++] = *frame;
	frames->count = kept;
}

int draw_add(struct draw *draw, struct drawn_frame frame)
{
	struct frame_number *known;

	if (frame.depth < draw->depth)
		return 0;
	known = hash_insert(&draw->numbers, &frame.frame);
	if (!known || known->is_drawn)
		return known ? 0 : -ENOMEM;
	known->is_drawn = true;
	frame.touched_in = known->touched_in ? known->touched_in - 1 : UINT32_MAX;
	if (vec_append(&draw->frames, frame))
		return -ENOMEM;
	while (draw->frames.count > draw->frames_max)
		keep_if(&draw->frames, ++draw->depth);
	return 0;
}

static int draw_mapping(struct touch_scan *scan, struct draw *draw, struct drawn_frame frame,
			uint64_t stride)
{
	struct page_walk *walk = &scan->walk;
	uint64_t to_key =
		walk->map->inode ? (walk->map->offset >> walk->page_shift) - walk->next : 0;
	ssize_t count;

	page_walk_sample(walk, stride);
	while ((count = page_walk_next(walk)) > 0) {
		for (ssize_t i = 0; i < count; i++) {
			uint64_t page = walk->next - (uint64_t)(count - i);

			if (!(walk->entries[i] & PAGEMAP_PRESENT))
				continue;
			walk->found += walk->weight;
			frame.frame = walk->entries[i] & PAGEMAP_FRAME;
			frame.address = page << walk->page_shift;
			frame.depth = draw_depth(page + to_key) +
				      (unsigned int)__builtin_ctzll(walk->weight);
			if (draw_add(draw, frame))
				return -ENOMEM;
		}
	}
	return (int)count;
}

static int draw_process(struct touch_scan *scan, struct watched_service *service, uint32_t index,
			uint64_t stride, struct hash *whole)
{
	struct watched_process *process = &service->processes.items[index];
	int pagemap = pagemap_open(scan->root, process->thread);
	int ret = pagemap < 0 ? pagemap : proc_maps_read(&scan->maps, scan->root, process->thread);
	struct process_status status;

	process_status_read(&status, scan->root, process->thread);
	process->anonymous_bytes = status.anonymous_bytes;
	process->mappings.count = 0;
	process->is_guest = !ret && maps_show_guest(&scan->maps);
	page_walk_begin_process(&scan->walk, process->thread, pagemap, status.resident_bytes);
	for (size_t i = 0; !ret && i < scan->maps.count; i++) {
		const struct proc_map *map = &scan->maps.items[i];
		struct touched_mapping mapping = mapping_of(map);
		struct whole_object object = { map->inode, mapping.device, map->offset,
					       map->end - map->start };

		if (map->is_shared && hash_find(whole, &object))
			continue;
		page_walk_begin_mapping(&scan->walk, map);
		ret = draw_mapping(
			scan, &service->draw,
			(struct drawn_frame){ .owner = index,
					      .mapping = (uint32_t)process->mappings.count },
			MIN_OF(stride, UINT64_C(1) << service->draw.depth));
		if (vec_append(&process->mappings, mapping))
			ret = -ENOMEM;
		if (!ret && map->is_shared &&
		    scan->walk.found >= (object.size >> scan->walk.page_shift) / 100 * 99 &&
		    !hash_insert(whole, &object))
			ret = -ENOMEM;
	}
	file_close(&pagemap);
	if (ret == -EACCES || ret == -EPERM)
		process->way = WAY_DENIED;
	return ret == -ENOMEM ? ret : 0;
}

/* A frame that is drawn again keeps the time of its last touch. */
static int restart(struct draw *draw)
{
	hash_free(&draw->numbers);
	draw->numbers = HASH_INIT(struct frame_number, sizeof(uint64_t));
	vec_foreach(frame, &draw->frames) {
		struct frame_number *known = hash_insert(&draw->numbers, &frame->frame);

		if (!known)
			return -ENOMEM;
		known->touched_in = frame->touched_in + 1;
	}
	draw->frames.count = draw->depth = 0;
	return 0;
}

int draw_processes(struct touch_scan *scan, struct watched_service *service)
{
	struct hash whole = HASH_INIT(struct whole_object, sizeof(struct whole_object));
	uint64_t largest = 0, all = 0;
	int ret = restart(&service->draw);

	vec_foreach(process, &service->processes) {
		struct process_status status;

		if (process->way != WAY_DRAWN ||
		    process_status_read(&status, scan->root, process->thread))
			continue;
		largest = MAX_OF(largest, status.resident_bytes >> scan->walk.page_shift);
		all += status.resident_bytes >> scan->walk.page_shift;
	}
	while (largest >> service->draw.depth > service->draw.frames_max)
		service->draw.depth++;
	for (uint32_t i = 0; !ret && i < service->processes.count; i++)
		if (service->processes.items[i].way == WAY_DRAWN)
			ret = draw_process(scan, service, i,
					   MAX_OF(largest / PROCESS_ENTRIES_MAX, all / ENTRIES_MAX),
					   &whole);
	hash_free(&whole);
	return ret;
}

static uint64_t flags_of(const struct touch_scan *scan, uint64_t frame)
{
	uint64_t flags = FLAG(NOPAGE);

	return file_read_at(scan->page_flags, &flags, sizeof(flags), frame * sizeof(flags)) < 0
		       ? 0
		       : flags;
}

/* A folio is aligned to its size. */
uint64_t frame_describe(const struct touch_scan *scan, struct drawn_frame *frame)
{
	uint64_t flags;

	for (frame->head = frame->frame;
	     (flags = flags_of(scan, frame->head)) & FLAG(COMPOUND_TAIL) && frame->head;)
		frame->head &= frame->head - 1;
	for (frame->folio_pages = 1;
	     flags & FLAG(COMPOUND_HEAD) && frame->folio_pages < FOLIO_PAGES_MAX &&
	     flags_of(scan, frame->head + frame->folio_pages) & FLAG(COMPOUND_TAIL);)
		frame->folio_pages *= 2;
	return flags;
}

/* Not the zero page, DAX, a device's memory, or what MADV_FREE has given back. */
static bool is_held(uint64_t flags)
{
	const uint64_t reserved = UINT64_C(1) << 32;

	if (flags & (FLAG(ZERO_PAGE) | FLAG(NOPAGE)) || (flags & reserved && !(flags & FLAG(HUGE))))
		return false;
	return (flags & (FLAG(ANON) | FLAG(SWAPBACKED) | FLAG(HUGE))) != FLAG(ANON);
}

void draw_finish(const struct touch_scan *scan, struct watched_service *service)
{
	struct draw *draw = &service->draw;
	uint64_t bytes = UINT64_C(1) << (draw->depth + scan->walk.page_shift), flags = 0;
	struct drawn_frame last = { 0 };
	size_t kept = 0;

	vec_foreach(frame, &draw->frames) {
		struct touched_mapping *mapping = mapping_of_frame(service, frame);

		frame->head = last.head;
		frame->folio_pages = last.folio_pages;
		if (frame->frame - last.head >= last.folio_pages)
			flags = frame_describe(scan, frame);
		last = *frame;
		if (!is_held(flags))
			continue;
		/* Nothing is known of its past, so it counts as touched until now. */
		frame->touched_in = MIN_OF(frame->touched_in, scan->round - 1);
		draw->frames.items[kept++] = *frame;
		mapping->own_bytes = mapping->resident_bytes += bytes;
		mapping->huge_bytes +=
			(uint64_t)frame->folio_pages << scan->walk.page_shift >= 2 * MIB ? bytes
											 : 0;
		mapping->flags |= flags & FLAG(UNEVICTABLE) ? TOUCH_LOCKED : 0;
		mapping->flags |= flags & FLAG(HUGE) ? TOUCH_UNTRACKED : 0;
	}
	draw->frames.count = kept;
}
