/* Finds new data mappings by reading /proc/PID/maps again and again. */
#pragma once

#include "base/idlist.h"
#include "machine/proc/maps.h"
#include "recording/format/sideband.h"

/* Starts zeroed. The caller frees @known. */
struct maps_poll {
	bool takes_files;    /* else only anonymous memory, heaps included */
	VEC(uint64_t) known; /* a digest of each mapping of the last poll, sorted */
};

/* Appends an MMAP2 record, under @event_id, for each mapping that the last poll did not see. */
int maps_poll(struct maps_poll *poll, const struct sysroot *root, const struct idlist *pids,
	      uint64_t event_id, struct buffer *out);

/* What the kernel would have recorded for @map, less the build id. */
struct mmap_record mmap_record_of(int pid, const struct proc_map *map);
