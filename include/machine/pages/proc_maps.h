/* The lines of /proc/PID/maps, which also head the entries of smaps. */
#pragma once

#include <sys/types.h>

#include "machine/sysroot.h"

struct proc_map {
	uint64_t start;
	uint64_t end; /* exclusive */
	uint64_t offset;
	uint64_t inode; /* 0 for anonymous memory */
	uint32_t major, minor;
	int protection; /* PROT_READ, PROT_WRITE and PROT_EXEC */
	bool is_shared;
	const char *name; /* a path, "[heap]" and the like, or "" */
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
 * Replaces what @maps holds. A kernel thread or a zombie has none; a process that is gone gives
 * -ENOENT or -ESRCH.
 */
int proc_maps_read(struct proc_maps *maps, const struct sysroot *root, pid_t pid);
/* The mapping that holds @address, or NULL. */
const struct proc_map *proc_maps_find(const struct proc_maps *maps, uint64_t address);
void proc_maps_free(struct proc_maps *maps);
