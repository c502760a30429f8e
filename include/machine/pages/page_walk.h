/*
 * Reads the pagemap of a mapping in windows, and steps over what is empty, so that the cost follows
 * resident memory and not address space.
 */
#pragma once

#include "machine/pages/proc_maps.h"

#define PAGE_WINDOW_MAX 16384 /* entries */

struct smaps_size {
	uint64_t start, end;
	uint64_t bytes; /* resident or swapped */
};

/* Starts zeroed. */
struct page_walk {
	const struct sysroot *root;
	unsigned int page_shift;
	uint64_t huge_pages; /* how many pages one page table maps */
	uint64_t *entries;   /* the window */
	bool cannot_search;  /* the kernel has no PAGEMAP_SCAN */

	/* Of the process. */
	pid_t pid;
	int fd;
	uint64_t patience; /* empty pages that it is cheaper to read than to ask smaps about */
	bool has_sizes;
	VEC(struct smaps_size) sizes;

	/* Of the mapping. */
	const struct proc_map *map;
	uint64_t next, end; /* virtual page numbers */
	uint64_t window;
	uint64_t last_count;
	uint64_t found; /* pages resident or swapped so far, which the caller counts */
	uint64_t found_before;
};

/* The caller calls page_walk_free() even on failure. */
int page_walk_init(struct page_walk *walk, const struct sysroot *root);
void page_walk_free(struct page_walk *walk);

/* @fd is the pagemap of @pid, and stays the caller's. @resident_bytes need only be rough. */
void page_walk_begin_process(struct page_walk *walk, pid_t pid, int fd, uint64_t resident_bytes);
void page_walk_begin_mapping(struct page_walk *walk, const struct proc_map *map);

/*
 * Fills @walk->entries, and returns how many there are: 0 at the end of the mapping or of the
 * process, or a negative errno. No window ends inside a transparent huge page.
 */
ssize_t page_walk_next(struct page_walk *walk);
