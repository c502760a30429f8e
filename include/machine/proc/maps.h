/* A process's mappings, from /proc/PID/maps, or with their sizes from /proc/PID/smaps. */
#pragma once

#include <sys/types.h>

#include "machine/sysroot.h"

/* In bytes. A DAX mapping shows nothing resident, and hugetlb pages count only as hugetlb. */
struct proc_map_sizes {
	uint64_t resident;
	uint64_t proportional; /* each page divided among the processes that map it */
	uint64_t exclusive;    /* that no other process maps */
	uint64_t referenced;   /* whose accessed bit is set */
	uint64_t lazy_free;    /* resident, but given back with MADV_FREE and not written since */
	uint64_t locked;       /* proportional, too */
	uint64_t huge;	       /* resident in transparent huge pages, of any kind of memory */
	uint64_t hugetlb_private, hugetlb_shared;
	uint64_t swapped;
};

struct proc_map {
	uint64_t start;
	uint64_t end; /* exclusive */
	uint64_t offset;
	uint64_t inode; /* 0 for anonymous memory */
	uint32_t major, minor;
	int protection; /* PROT_READ, PROT_WRITE and PROT_EXEC */
	bool is_shared;
	const char *name; /* a path, "[heap]" and the like, or "" */

	struct proc_map_sizes sizes; /* from smaps only */
};

/* Starts zeroed, and may be used for one process after another. */
struct proc_maps {
	struct proc_map *items;
	size_t count;
	size_t capacity;
	struct buffer text; /* the names point into it */
};

/* False unless @line, which has no newline, is a mapping's. The name points into it. */
bool proc_map_parse(struct proc_map *map, const char *line);

/*
 * Replaces what @maps holds. A thread without memory has none (see process_live_thread()), and a
 * process that is gone gives -ENOENT or -ESRCH.
 */
int proc_maps_read(struct proc_maps *maps, const struct sysroot *root, pid_t pid);
/* The kernel walks the page tables of each mapping for this, and holds the mmap lock meanwhile. */
int proc_maps_read_sizes(struct proc_maps *maps, const struct sysroot *root, pid_t pid);
/* The mapping that holds @address, or NULL. */
const struct proc_map *proc_maps_find(const struct proc_maps *maps, uint64_t address);
void proc_maps_free(struct proc_maps *maps);

/* The length of a mapping's name, less the " (deleted)" that the kernel puts after a removed file.
 */
size_t mapping_path_length(const char *name);
/* For people: a file without its folder, and any other name whole. */
const char *mapping_short_name(const char *name);
