/*
 * The TOUCHES payload, and WORKING_SET, which it extends: how much of each mapping has been touched
 * since the accessed bits were last cleared. The readings from one clearing on form a round.
 */
#pragma once

#include "base/vec.h"
#include "recording/format/payload.h"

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
	TOUCH_UNTRACKED = 1 << 2, /* its bits were not read, and only samples tell of its use */
	TOUCH_UNSEEN = 1 << 3,	  /* nothing tells of its use */
	TOUCH_LOCKED = 1 << 4,
	TOUCH_FILE = 1 << 5,  /* the kernel can drop its pages, and read them from a disk again */
	TOUCH_CACHE = 1 << 6, /* a file that is read and not mapped; @start is its name */
	TOUCH_GUEST = 1 << 7, /* a virtual machine's, whose waits no timer tick shows */
	TOUCH_ELSEWHERE = 1 << 8, /* it has more pages, which an earlier process counts */
	/* Of the processes with this flag on an object, those that were read stand for the rest. */
	TOUCH_SAMPLED = 1 << 9,
};

/* A process's small mappings that were not touched are summed in one entry with no addresses. */
struct touched_mapping {
	uint64_t start, end;
	uint64_t offset, inode; /* 0 for anonymous memory */
	uint32_t device;
	uint32_t flags;
	uint64_t resident_bytes; /* less what was given back with MADV_FREE */
	uint64_t own_bytes;	 /* with each page divided among the processes that map it */
	uint64_t huge_bytes;	 /* in huge pages, which are touched as a whole */
	uint64_t touched_bytes;
	uint64_t visits; /* that touched those bytes first: to pages of any size, or reads */
};

struct touched_process {
	uint32_t pid;		/* 0 for the page cache of its service */
	uint32_t mapping_count; /* its mappings follow those of the process before it */
	uint64_t span_ns;	/* since its bits were cleared */
	uint64_t cpu_ns;	/* that it has used since then */
};

struct touched_service {
	uint32_t name;		/* a cgroup's path, or else a program's name */
	uint32_t process_count; /* its processes follow those of the service before it */
	/* Pages that it had waited for before this round, and how many it has touched again. */
	uint32_t waits_watched, waits_touched;
	uint64_t started;      /* of a program, in nanoseconds since boot; 0 for a cgroup */
	uint64_t kernel_bytes; /* page tables and slab, which count against a cgroup's limit */
};

enum reading_flags {
	READING_LONG = 1 << 0,	    /* of other pages, watched for long beside the rounds */
	READING_DISTURBED = 1 << 1, /* reclaim has cleared bits in this round */
};

/* Starts zeroed. */
struct working_set_reading {
	uint32_t round; /* from 0 */
	enum touch_method method;
	uint32_t flags;
	VEC(struct touched_service) services;
	VEC(struct touched_process) processes;
	VEC(struct touched_mapping) mappings;
	struct buffer names; /* one after another; entries have their offsets */
};

const char *touch_method_name(enum touch_method method);

/* Returns the offset of the copy. */
uint32_t working_set_add_name(struct working_set_reading *reading, const char *name);
void working_set_clear(struct working_set_reading *reading);

void working_set_encode(const struct working_set_reading *reading, struct buffer *out);
/* Replaces what @reading holds with a payload of either kind. Returns 0, -ENOMEM or -EBADMSG. */
int working_set_decode(struct working_set_reading *reading, const struct payload *payload);
void working_set_reading_free(struct working_set_reading *reading);

/* The WATCHED_PAGES payload is an array of these: the pages of a sample that were touched. */
struct watched_page {
	uint64_t address;
	uint32_t pid;
	uint32_t span_ms; /* of the first reading that found it touched */
};
