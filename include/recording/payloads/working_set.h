/*
 * The WORKING_SET payload: how much of each mapping has been touched, by loads or by stores, since
 * the accessed bits were last cleared. The readings between one clearing and the next form a round.
 */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

enum touch_method {
	/* Page tables' bits. Each process tells only of its own touches of a shared page. */
	TOUCH_CLEAR_REFS,
	/* A sample of frames. A shared page counts as touched in all if any has touched it. */
	TOUCH_PAGE_IDLE,
	TOUCH_METHODS,
};

enum touch_flags {
	TOUCH_SHARED = 1 << 0, /* MAP_SHARED */
	TOUCH_CODE = 1 << 1,
	TOUCH_UNTRACKED = 1 << 2, /* hugetlb, for which neither method works */
};

/* A process's small mappings are summed in one entry with no addresses, which comes last. */
struct touched_mapping {
	uint64_t start, end;
	uint64_t offset, inode; /* 0 for anonymous memory */
	uint32_t device;
	uint32_t flags;
	uint64_t resident_bytes;
	uint64_t own_bytes;  /* with each page divided among the processes that map it */
	uint64_t huge_bytes; /* in transparent huge pages, which are touched as a whole */
	uint64_t touched_bytes;
};

struct touched_process {
	uint32_t pid;
	uint32_t mapping_count; /* its mappings follow those of the process before it */
	uint64_t span_ns;	/* since its bits were cleared */
	uint64_t cpu_ns;	/* that it has used since then */
};

/* Starts zeroed. */
struct working_set_reading {
	uint32_t round; /* from 0 */
	enum touch_method method;
	VEC(struct touched_process) processes;
	VEC(struct touched_mapping) mappings;
};

const char *touch_method_name(enum touch_method method);

void working_set_encode(const struct working_set_reading *reading, struct buffer *out);
/* Replaces what @reading holds. Returns 0, -ENOMEM or -EBADMSG. */
int working_set_decode(struct working_set_reading *reading, const void *data, size_t size);
void working_set_reading_free(struct working_set_reading *reading);
