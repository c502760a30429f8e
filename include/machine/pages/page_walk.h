/*
 * Reads the pagemap of a mapping in windows, and steps over what is empty, so that the cost follows
 * resident memory and not address space. It takes the process's mmap lock only in short slices.
 *
 * A walk can sample. The mapping is then cut into groups of @stride page tables, and one table of
 * each group stands for all. The choice depends only on the address, or on the offset for a file,
 * so processes that share pages have the same ones sampled.
 *
 * Hundreds of processes may map one pool. It is settled once it has been read several times over
 * with next to nothing new, and is then sampled sparsely, whatever the stride. What is new after
 * that still counts, by its weight.
 */
#pragma once

#include "base/hash.h"
#include "machine/pages/lock_pacer.h"
#include "machine/proc/maps.h"

#define PAGE_WINDOW_MAX 16384 /* entries */

/* Starts zeroed. */
struct page_walk {
	const struct sysroot *root;
	unsigned int page_shift;
	uint64_t huge_pages;  /* how many pages one page table maps */
	uint64_t *entries;    /* the window */
	bool cannot_search;   /* the kernel has no PAGEMAP_SCAN */
	uint64_t exact_pages; /* if not 0: what is left of a mapping after so many is sampled */
	struct hash objects;  /* that are shared */

	/* Of the process. */
	pid_t pid;
	int fd;
	struct lock_pacer pacer;
	uint64_t patience; /* empty pages that it is cheaper to read than to ask smaps about */
	bool has_sizes;
	struct proc_maps sizes; /* from smaps */

	/* Of the mapping. */
	const struct proc_map *map;
	uint64_t next, end; /* virtual page numbers */
	uint64_t window;
	uint64_t last_count;
	uint64_t pages_read;
	uint64_t stride;
	uint64_t sampled_start, sampled_end; /* the whole groups; what is around them is all read */
	uint64_t weight;		     /* pages that each entry of the window stands for */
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
 * Samples the rest of the mapping, so that about one part in @stride is read. A small mapping gets
 * a shorter stride, or none.
 */
void page_walk_sample(struct page_walk *walk, uint64_t stride);

/*
 * After a mapping: how many pages it had, and how many of them no earlier one did. Without these
 * calls, nothing is ever settled. Returns 0 or -ENOMEM.
 */
int page_walk_count_repeats(struct page_walk *walk, uint64_t pages, uint64_t new_pages);

/*
 * Fills @walk->entries, and returns how many there are: 0 at the end of the mapping or of the
 * process, or a negative errno. No window ends inside a transparent huge page.
 */
ssize_t page_walk_next(struct page_walk *walk);
