#include "machine/pages/page_walk.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "machine/pages/pagemap.h"

#define PATIENCE_MIN 65536 /* pages */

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
	vec_free(&walk->sizes);
	*walk = (struct page_walk){ 0 };
}

void page_walk_begin_process(struct page_walk *walk, pid_t pid, int fd, uint64_t resident_bytes)
{
	walk->pid = pid;
	walk->fd = fd;
	walk->patience = PATIENCE_MIN + (resident_bytes >> walk->page_shift);
	walk->has_sizes = false;
	walk->sizes.count = 0;
}

void page_walk_begin_mapping(struct page_walk *walk, const struct proc_map *map)
{
	walk->map = map;
	walk->next = map->start >> walk->page_shift;
	walk->end = map->end >> walk->page_shift;
	walk->window = walk->huge_pages;
	walk->last_count = walk->found = walk->found_before = 0;
}

/* Moves on to the next page that there is. Asking for more would walk dense memory twice. */
static bool search_ahead(struct page_walk *walk)
{
	struct search_result result = { 0 };
	struct search search = {
		.size = sizeof(search),
		.start = walk->next << walk->page_shift,
		.end = walk->end << walk->page_shift,
		.results = (uintptr_t)&result,
		.results_max = 1,
		.pages_max = 1,
		.any_of = SEARCH_PRESENT | SEARCH_SWAPPED,
		.reported = SEARCH_PRESENT | SEARCH_SWAPPED,
	};
	int found = ioctl(walk->fd, SEARCH_IOCTL, &search);

	if (found < 0) {
		walk->cannot_search = errno == ENOTTY;
		return false;
	}
	walk->next = found ? MAX_OF(walk->next, result.start >> walk->page_shift) : walk->end;
	walk->window = walk->huge_pages;
	return true;
}

/* A process that is gone has no sizes, which only means that nothing is skipped. */
static int read_sizes(struct page_walk *walk)
{
	struct buffer text = { 0 };
	int ret = sysroot_read(walk->root, &text, "/proc/%d/smaps", walk->pid);
	struct lines lines = { text.data };
	struct proc_map map;
	char *line;

	walk->has_sizes = true;
	while (!ret && text.size && (line = lines_next(&lines))) {
		bool is_size = string_starts(line, "Rss:") || string_starts(line, "Swap:");

		if (is_size && walk->sizes.count)
			vec_last(&walk->sizes)->bytes += (uint64_t)labelled_number(line, ":") * KIB;
		else if (proc_map_parse(&map, line))
			ret = vec_append(&walk->sizes,
					 (struct smaps_size){ map.start, map.end, 0 });
	}
	buffer_free(&text);
	return ret == -ENOMEM ? ret : 0;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct smaps_size *)a)->start,
		       ((const struct smaps_size *)b)->start);
}

/*
 * Ends an anonymous mapping once all that smaps knows of has been found. For files that would be
 * wrong: smaps shows nothing resident in a DAX mapping.
 */
static int stop_if_all_found(struct page_walk *walk)
{
	const struct smaps_size wanted = { walk->map->start }, *size = NULL;

	if (walk->map->inode || walk->map->name[0] == '/')
		return 0;
	walk->patience -= MIN_OF(walk->patience, walk->last_count);
	if (!walk->has_sizes && !walk->patience && read_sizes(walk))
		return -ENOMEM;
	if (walk->sizes.count)
		size = bsearch(&wanted, walk->sizes.items, walk->sizes.count, sizeof(wanted),
			       compare_starts);
	if (size && size->end == walk->map->end && size->bytes >> walk->page_shift <= walk->found)
		walk->next = walk->end;
	return 0;
}

ssize_t page_walk_next(struct page_walk *walk)
{
	bool was_empty = walk->last_count && walk->found == walk->found_before;
	uint64_t count;
	ssize_t got;

	if (was_empty && walk->next < walk->end && (walk->cannot_search || !search_ahead(walk)) &&
	    stop_if_all_found(walk))
		return -ENOMEM;
	if (walk->next >= walk->end)
		return 0;
	count = MIN_OF(walk->window - walk->next % walk->huge_pages, walk->end - walk->next);
	got = pagemap_read(walk->fd, walk->next, walk->entries, count);
	if (got <= 0)
		return got;
	walk->next += (uint64_t)got;
	walk->last_count = (uint64_t)got;
	walk->found_before = walk->found;
	walk->window = MIN_OF(walk->window * 2, PAGE_WINDOW_MAX);
	return got;
}
