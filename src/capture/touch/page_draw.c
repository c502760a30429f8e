/*
 * Draws an even sample of the distinct frames that a service maps. It takes no lock for long, and
 * its cost hardly grows with the memory. A frame that several processes map belongs to the first.
 */
#include "base/file.h"
#include "capture/touch/scanner.h"
#include "machine/pages/pagemap.h"

/* Page table entries to read, at about 15 ns each: of one process, and of all. */
#define PROCESS_ENTRIES_MAX (UINT64_C(1) << 19)
#define ENTRIES_MAX (UINT64_C(1) << 25)
#define DEPTH_MAX 40
#define UNSALTED_PROCESSES 8
#define KPF_RESERVED 32 /* the kernel's public header lacks it */

struct frame_number {
	uint64_t key;
	uint32_t touched_in, span_ms;
	bool was_drawn, is_drawn;
};

/* Shared memory that one process has mapped whole, so that the others add nothing. */
struct whole_object {
	uint64_t inode, device, offset, size;
	const struct touched_mapping *read; /* by smaps, while no drawn process has its bytes */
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

void draw_deepen(struct draw *draw, unsigned int depth)
{
	size_t kept = 0;

	if (depth <= draw->depth)
		return;
	draw->depth = depth;
	vec_foreach(frame, &draw->frames)
		if (frame->depth >= depth)
			draw->frames.items[kept++] = *frame;
	draw->frames.count = kept;
}

/* A file that is both mapped and open is drawn twice, and page_cache.c takes one off the other. */
static struct frame_number *number_of(struct draw *draw, const struct drawn_frame *frame)
{
	return hash_insert(&draw->numbers,
			   &(uint64_t){ 2 * frame->frame + (frame->owner == CACHE_OWNER) });
}

int draw_add(struct draw *draw, struct drawn_frame frame)
{
	struct frame_number *known;

	if (frame.depth < draw->depth)
		return 0;
	known = number_of(draw, &frame);
	if (!known || known->is_drawn)
		return known ? 1 : -ENOMEM;
	known->is_drawn = true;
	frame.touched_in = known->was_drawn ? known->touched_in : UINT32_MAX;
	frame.span_ms = known->span_ms;
	if (vec_append(&draw->frames, frame))
		return -ENOMEM;
	while (draw->frames.count > draw->frames_max)
		draw_deepen(draw, draw->depth + 1);
	return 0;
}

/*
 * Workers have their own pages at the same addresses, and by those the sample would take a page of
 * all or of none. The first processes go by addresses alone, so that a fork leaves their sample.
 */
static uint64_t salt_of(const struct page_walk *walk, const struct drawn_frame *frame,
			uint64_t entry)
{
	bool is_own = (entry & (PAGEMAP_EXCLUSIVE | PAGEMAP_FILE_OR_SHARED)) == PAGEMAP_EXCLUSIVE;

	return is_own && frame->owner >= UNSALTED_PROCESSES ? (uint64_t)walk->pid << 36 : 0;
}

static int draw_mapping(struct page_walk *walk, struct draw *draw, struct drawn_frame frame,
			struct touched_mapping *mapping)
{
	uint64_t to_key =
		walk->map->inode ? (walk->map->offset >> walk->page_shift) - walk->next : 0;
	ssize_t count;

	while ((count = page_walk_next(walk)) > 0) {
		for (ssize_t i = 0; i < count; i++) {
			uint64_t page = walk->next - (uint64_t)(count - i);
			int ret;

			if (!(walk->entries[i] & PAGEMAP_PRESENT))
				continue;
			walk->found += walk->weight;
			frame.frame = walk->entries[i] & PAGEMAP_FRAME;
			frame.address = page << walk->page_shift;
			frame.depth = draw_depth(page + to_key +
						 salt_of(walk, &frame, walk->entries[i])) +
				      (unsigned int)__builtin_ctzll(walk->weight);
			/* Without CAP_SYS_ADMIN, every frame reads as 0. */
			ret = frame.frame ? draw_add(draw, frame) : -EPERM;
			if (ret < 0)
				return ret;
			mapping->flags |= ret ? TOUCH_ELSEWHERE : 0;
		}
	}
	return (int)count;
}

static struct whole_object object_of(const struct touched_mapping *mapping)
{
	return (struct whole_object){ mapping->inode, mapping->device, mapping->offset,
				      mapping->end - mapping->start };
}

/* @read is what smaps says of it, or NULL if its frames were drawn. */
static int note_if_whole(struct hash *whole, const struct touched_mapping *mapping, uint64_t bytes,
			 const struct touched_mapping *read)
{
	struct whole_object key = object_of(mapping), *object;

	if (!(mapping->flags & TOUCH_SHARED) || bytes < key.size / 100 * WHOLE_PERCENT)
		return 0;
	object = hash_insert(whole, &key);
	if (object)
		object->read = read;
	return object ? 0 : -ENOMEM;
}

/* The busiest of a pool's processes are read by smaps, and one of them may map all of it. */
static int ask_readers(struct touch_scan *scan, struct watched_service *service, struct hash *whole)
{
	int ret = 0;

	vec_foreach(process, &service->processes) {
		if (ret || process->role != SHARER_BUSY)
			continue;
		ret = smaps_read(scan, service, process);
		vec_foreach(mapping, &process->mappings)
			ret = ret ? ret
				  : note_if_whole(whole, mapping, mapping->resident_bytes, mapping);
	}
	return ret;
}

/* The first to map what a reader has whole gets its size, as if the frames had been drawn. */
static struct touched_mapping take_whole(struct touched_mapping mapping,
					 struct whole_object *object)
{
	mapping.flags |= TOUCH_ELSEWHERE;
	if (!object->read)
		return mapping;
	mapping.flags |= object->read->flags & (TOUCH_UNTRACKED | TOUCH_LOCKED);
	mapping.resident_bytes = mapping.own_bytes = object->read->resident_bytes;
	mapping.huge_bytes = object->read->huge_bytes;
	object->read = NULL;
	return mapping;
}

static int draw_process(struct touch_scan *scan, struct watched_service *service, uint32_t index,
			uint64_t stride, struct hash *whole)
{
	struct watched_process *process = &service->processes.items[index];
	struct page_walk *walk = &scan->walk;
	int pagemap = pagemap_open(scan->root, process->thread);
	int ret = pagemap < 0 ? pagemap : proc_maps_read(&scan->maps, scan->root, process->thread);

	process->is_guest = !ret && maps_show_guest(&scan->maps);
	page_walk_begin_process(walk, process->thread, pagemap, process->status.resident_bytes);
	for (uint32_t i = 0; !ret && i < scan->maps.count; i++) {
		const struct proc_map *map = &scan->maps.items[i];
		struct touched_mapping mapping = mapping_of(map);
		struct whole_object key = object_of(&mapping), *object = hash_find(whole, &key);

		if (map->is_shared && object) {
			ret = vec_append(&process->mappings, take_whole(mapping, object));
			continue;
		}
		page_walk_begin_mapping(walk, map);
		page_walk_sample(walk, MIN_OF(stride, UINT64_C(1) << service->draw.depth));
		ret = draw_mapping(walk, &service->draw,
				   (struct drawn_frame){ .owner = index, .mapping = i }, &mapping);
		if (vec_append(&process->mappings, mapping))
			ret = -ENOMEM;
		ret = ret ? ret
			  : note_if_whole(whole, &mapping, walk->found << walk->page_shift, NULL);
	}
	file_close(&pagemap);
	if (ret == -EACCES || ret == -EPERM)
		process->way = WAY_DENIED;
	return ret == -ENOMEM ? ret : 0;
}

/*
 * A frame that is drawn again keeps the time of its last touch. A lower depth would bring frames
 * that have none, so the depth stays unless the sample has become too small.
 */
static int restart(struct draw *draw)
{
	hash_free(&draw->numbers);
	draw->numbers = HASH_INIT(struct frame_number, sizeof(uint64_t));
	vec_foreach(frame, &draw->frames) {
		struct frame_number *known = number_of(draw, frame);

		if (!known)
			return -ENOMEM;
		*known = (struct frame_number){ known->key, frame->touched_in, frame->span_ms,
						true };
	}
	if (draw->frames.count < draw->frames_max / 4)
		draw->depth = 0;
	draw->frames.count = 0;
	return 0;
}

int draw_processes(struct touch_scan *scan, struct watched_service *service)
{
	struct hash whole = HASH_INIT(struct whole_object, offsetof(struct whole_object, read));
	uint64_t largest = 0, all = 0, stride;
	int ret = restart(&service->draw);

	vec_foreach(process, &service->processes) {
		if (process->way != WAY_DRAWN)
			continue;
		process->mappings.count = process->has_lazy_frames = 0;
		largest = MAX_OF(largest, process->status.resident_bytes >> scan->walk.page_shift);
		all += process->status.resident_bytes >> scan->walk.page_shift;
	}
	while (largest >> service->draw.depth > service->draw.frames_max)
		service->draw.depth++;
	stride = MAX_OF(largest / PROCESS_ENTRIES_MAX, all / ENTRIES_MAX);
	ret = ret ? ret : ask_readers(scan, service, &whole);
	for (uint32_t i = 0; !ret && i < service->processes.count; i++)
		if (service->processes.items[i].way == WAY_DRAWN &&
		    service->processes.items[i].status.resident_bytes)
			ret = draw_process(scan, service, i, stride, &whole);
	hash_free(&whole);
	return ret;
}

uint64_t frame_describe(const struct touch_scan *scan, struct drawn_frame *frame)
{
	uint64_t flags = frame_flags(scan->page_flags, frame->frame, 0);
	struct folio folio = { frame->frame, 1 };

	if (flags & (FRAME_FLAG(COMPOUND_HEAD) | FRAME_FLAG(COMPOUND_TAIL)))
		folio = folio_of_frame(scan->page_flags, frame->frame);
	frame->head = folio.first_frame;
	frame->folio_pages = (uint32_t)folio.pages;
	return frame->head == frame->frame ? flags : frame_flags(scan->page_flags, frame->head, 0);
}

/* Not the zero page, DAX, or a device's memory. */
static bool is_held(uint64_t flags)
{
	return flags & FRAME_FLAG(HUGE) ||
	       !(flags & (FRAME_FLAG(ZERO_PAGE) | FRAME_FLAG(NOPAGE) | FRAME_FLAG(RESERVED)));
}

/* A page keeps this look when it is written to again, and is then in use like any other. */
static bool looks_lazily_freed(uint64_t flags)
{
	return (flags & (FRAME_FLAG(ANON) | FRAME_FLAG(SWAPBACKED) | FRAME_FLAG(HUGE))) ==
	       FRAME_FLAG(ANON);
}

void draw_finish(const struct touch_scan *scan, struct watched_service *service)
{
	struct draw *draw = &service->draw;
	uint64_t bytes = UINT64_C(1) << (draw->depth + scan->walk.page_shift), flags = 0;
	struct drawn_frame last = { 0 };
	size_t kept = 0;

	vec_sort(&draw->frames, compare_u64);
	vec_foreach(frame, &draw->frames) {
		struct touched_mapping *mapping = mapping_of_frame(service, frame);

		frame->head = last.head;
		frame->folio_pages = last.folio_pages;
		if (frame->frame - last.head >= last.folio_pages)
			flags = frame_describe(scan, frame);
		last = *frame;
		if (!is_held(flags))
			continue;
		frame->touched_in = MIN_OF(frame->touched_in, scan->round);
		draw->frames.items[kept++] = *frame;
		mapping->own_bytes = mapping->resident_bytes += bytes;
		if ((uint64_t)frame->folio_pages << scan->walk.page_shift >= 2 * MIB)
			mapping->huge_bytes += bytes;
		mapping->flags |= flags & FRAME_FLAG(UNEVICTABLE) ? TOUCH_LOCKED : 0;
		mapping->flags |= flags & FRAME_FLAG(HUGE) ? TOUCH_UNTRACKED : 0;
		if (looks_lazily_freed(flags) && frame->owner != CACHE_OWNER)
			service->processes.items[frame->owner].has_lazy_frames = true;
	}
	draw->frames.count = kept;
}
