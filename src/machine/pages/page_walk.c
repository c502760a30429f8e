#include "machine/pages/page_walk.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/units.h"

#define PATIENCE_MIN 65536	      /* pages */
#define SMAPS_RESIDENT_MAX (64 * MIB) /* smaps holds the lock for a whole mapping */
#define GROUPS_MIN 64		      /* of a sampled mapping */
#define SETTLED_GROUPS_MIN 16
#define SETTLING_PASSES 8 /* over a whole object, in which next to nothing is new */
#define NEW_PARTS 100
#define SEARCH_SHORT_NS 10000

/* The PAGEMAP_SCAN ioctl of Linux 6.7, which older headers lack. */
struct search {
	uint64_t size, flags;
	uint64_t start, end, walk_end;
	uint64_t results, results_max, pages_max;
	uint64_t inverted, all_of, any_of, reported;
};

struct search_result {
	uint64_t start, end, categories;
};

#define SEARCH_IOCTL _IOWR('f', 16, struct search)
#define SEARCH_PRESENT (1 << 3)
#define SEARCH_SWAPPED (1 << 4)

int page_walk_init(struct page_walk *walk, const struct sysroot *root)
{
	uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE);

	*walk = (struct page_walk){
		.root = root,
		.page_shift = (unsigned int)__builtin_ctzll(page_size),
		.huge_pages = MIN_OF(page_size / sizeof(uint64_t), PAGE_WINDOW_MAX),
		.entries = malloc(PAGE_WINDOW_MAX * sizeof(uint64_t)),
	};
	return walk->entries ? 0 : -ENOMEM;
}

void page_walk_free(struct page_walk *walk)
{
	free(walk->entries);
	proc_maps_free(&walk->sizes);
	hash_free(&walk->objects);
	*walk = (struct page_walk){ 0 };
}

void page_walk_begin_process(struct page_walk *walk, pid_t pid, int fd, uint64_t resident_bytes)
{
	walk->pid = pid;
	walk->fd = fd;
	walk->patience = PATIENCE_MIN + (resident_bytes >> walk->page_shift);
	walk->pacer = (struct lock_pacer){ 0 };
	walk->has_sizes = resident_bytes > SMAPS_RESIDENT_MAX;
	walk->sizes.count = 0;
}

void page_walk_begin_mapping(struct page_walk *walk, const struct proc_map *map)
{
	walk->map = map;
	walk->next = map->start >> walk->page_shift;
	walk->end = map->end >> walk->page_shift;
	walk->window = walk->huge_pages;
	walk->last_count = walk->found = walk->found_before = walk->pages_read = 0;
	walk->stride = walk->weight = 1;
	walk->sampled_start = walk->sampled_end = 0;
}

/* The number by which a page is sampled, the same in every process that has it. */
static uint64_t sampling_key(const struct page_walk *walk, uint64_t page)
{
	const struct proc_map *map = walk->map;

	if (!map->inode)
		return page;
	return page - (map->start >> walk->page_shift) + (map->offset >> walk->page_shift);
}

static bool is_settled(const struct page_walk *walk)
{
	const struct proc_map *map = walk->map;
	const uint64_t object[] = { map->inode, map->major, map->minor };

	return map->is_shared &&
	       hash_number_of(&walk->objects, object) >=
		       SETTLING_PASSES * ((map->end - map->start) >> walk->page_shift);
}

int page_walk_count_repeats(struct page_walk *walk, uint64_t pages, uint64_t new_pages)
{
	const struct proc_map *map = walk->map;
	const uint64_t object[] = { map->inode, map->major, map->minor };
	size_t *repeated; /* pages, since a process last brought much that was new */

	if (!map->is_shared || is_settled(walk))
		return 0;
	repeated = hash_number(&walk->objects, object, sizeof(object));
	if (!repeated)
		return -ENOMEM;
	*repeated = new_pages > pages / NEW_PARTS ? 0 : *repeated + pages;
	return 0;
}

void page_walk_sample(struct page_walk *walk, uint64_t stride)
{
	bool is_sparse = is_settled(walk);
	uint64_t tables = (walk->end - walk->next) / walk->huge_pages, group;
	uint64_t longest = tables / (is_sparse ? SETTLED_GROUPS_MIN : GROUPS_MIN);

	/* A power of two, so that processes whose mappings differ a little agree on it. */
	for (walk->stride = 1; (is_sparse || walk->stride < stride) && walk->stride * 2 <= longest;)
		walk->stride *= 2;
	if (walk->stride == 1)
		return;
	group = is_sparse ? 1 : walk->stride * walk->huge_pages;
	walk->sampled_start = walk->next + -sampling_key(walk, walk->next) % group;
	walk->sampled_end = walk->end - sampling_key(walk, walk->end) % group;
}

/* It is chosen half by half, so a sparser sample is a part of every denser one. */
static uint64_t table_in_group(uint64_t group, uint64_t stride)
{
	uint64_t table = group;

	for (uint64_t tables = stride; tables > 1; tables /= 2)
		table = 2 * table + (hash_mix(hash_mix(table) + tables) & 1);
	return table % stride;
}

/* Moves on to the next page table that is in the sample, and returns where that ends. */
static uint64_t seek_sampled(struct page_walk *walk)
{
	uint64_t group = walk->stride * walk->huge_pages;

	while (walk->next < walk->sampled_end) {
		uint64_t key = sampling_key(walk, walk->next), start = walk->next - key % group;
		uint64_t table =
			start + table_in_group(key / group, walk->stride) * walk->huge_pages;

		if (walk->next < table + walk->huge_pages) {
			walk->next = MAX_OF(walk->next, table);
			return MIN_OF(table + walk->huge_pages, walk->end);
		}
		walk->next = start + group;
	}
	return 0;
}

/* Sets the start and the weight of the next window, and returns its end. */
static uint64_t place_window(struct page_walk *walk)
{
	uint64_t end = walk->next >= walk->sampled_start ? seek_sampled(walk) : 0;

	walk->weight = end ? walk->stride : 1;
	if (end)
		return end;
	end = walk->next < walk->sampled_start ? walk->sampled_start : walk->end;
	return MIN_OF(walk->next + walk->window - walk->next % walk->huge_pages, end);
}

/* Returns 1 and moves to the first page there is before @end; or returns 0 and moves to @end. */
static int search_until(struct page_walk *walk, uint64_t end)
{
	struct search_result result = { 0 };
	struct search search = {
		.size = sizeof(search),
		.start = walk->next << walk->page_shift,
		.end = end << walk->page_shift,
		.results = (uintptr_t)&result,
		.results_max = 1,
		.pages_max = 1, /* asking for more would walk dense memory twice */
		.any_of = SEARCH_PRESENT | SEARCH_SWAPPED,
		.reported = SEARCH_PRESENT | SEARCH_SWAPPED,
	};
	int found = ioctl(walk->fd, SEARCH_IOCTL, &search);

	if (found < 0)
		return errno_result();
	walk->next = found ? MAX_OF(walk->next, result.start >> walk->page_shift) : end;
	return found;
}

/*
 * Moves on to the next page that there is. The kernel holds the lock for a whole search, which is
 * quick where there are no page tables and slow where they are empty, so the reach adapts.
 */
static bool search_ahead(struct page_walk *walk)
{
	uint64_t least = 4 * walk->huge_pages, reach = least;
	int found = 0;

	while (!found && walk->next < walk->end) {
		uint64_t started = monotonic_ns(), took;

		found = search_until(walk, MIN_OF(walk->next + reach, walk->end));
		took = monotonic_ns() - started;
		reach = took < SEARCH_SHORT_NS ? reach + reach / 4 : MAX_OF(reach / 4, least);
		lock_pacer_count(&walk->pacer, took);
	}
	walk->cannot_search = found == -ENOTTY;
	if (found >= 0)
		walk->window = walk->huge_pages;
	return found >= 0;
}

/*
 * Ends an anonymous mapping once all that smaps knows of has been found. For files that would be
 * wrong: smaps shows nothing resident in a DAX mapping.
 */
static int stop_if_all_found(struct page_walk *walk)
{
	const struct proc_map *sized;

	if (walk->map->inode || walk->map->name[0] == '/')
		return 0;
	walk->patience -= MIN_OF(walk->patience, walk->last_count);
	if (!walk->has_sizes && !walk->patience) {
		/* A process that is gone has no sizes, which only means that nothing is skipped. */
		walk->has_sizes = true;
		if (proc_maps_read_sizes(&walk->sizes, walk->root, walk->pid) == -ENOMEM)
			return -ENOMEM;
	}
	sized = proc_maps_find(&walk->sizes, walk->map->start);
	if (sized && sized->start == walk->map->start && sized->end == walk->map->end &&
	    (sized->sizes.resident + sized->sizes.swapped) >> walk->page_shift <= walk->found)
		walk->next = walk->end;
	return 0;
}

ssize_t page_walk_next(struct page_walk *walk)
{
	bool was_empty = walk->last_count && walk->found == walk->found_before;
	uint64_t end;
	ssize_t got;

	if (was_empty && walk->next < walk->end && (walk->cannot_search || !search_ahead(walk)) &&
	    stop_if_all_found(walk))
		return -ENOMEM;
	if (walk->exact_pages && walk->pages_read >= walk->exact_pages && walk->stride == 1)
		page_walk_sample(walk, (walk->end - walk->next) / walk->exact_pages);
	end = place_window(walk);
	if (walk->next >= walk->end)
		return 0;
	got = lock_pacer_read(&walk->pacer, walk->fd, walk->next, walk->entries, end - walk->next);
	if (got <= 0)
		return got;
	walk->next += (uint64_t)got;
	walk->last_count = (uint64_t)got;
	walk->pages_read += (uint64_t)got;
	walk->found_before = walk->found;
	walk->window = MIN_OF(walk->window * 2, PAGE_WINDOW_MAX);
	return got;
}
