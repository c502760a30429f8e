/*
 * What one recording shows of a workload's use of memory, as plain figures: for each service and
 * each stretch of time, what was held, what was not seen, how often pages were used, and where the
 * waits went. Samples alone are weaker evidence of the same type: one stretch, with no readings.
 *
 * Times are in seconds of the service's own CPU time, which a busy machine leaves alone, less what
 * measuring cost it. A wait is a share of that time, as it would be with all memory in DRAM.
 */
#pragma once

#include "base/line.h"

/* Every figure of a plan has three edges. NEED_LOW settles each doubt in favour of less DRAM. */
enum edge {
	NEED_LOW,
	NEED_ESTIMATE,
	NEED_HIGH,
	EDGES,
};

/* A pool is memory whose pages are judged together. */
enum pool_kind {
	POOL_PRIVATE,
	POOL_SHARED,
	POOL_HUGE,	  /* in transparent huge pages or large folios */
	POOL_MAPPED_FILE, /* this and the next can go back to their disk */
	POOL_CACHE,	  /* of files that are read and not mapped */
	POOL_UNTRACKED,	  /* only samples tell of its use: hugetlb, or too large for clear_refs */
	POOLS,
};

/* What stays in DRAM whatever the curve says. */
enum pinned_kind {
	PINNED_CODE, /* instruction fetches are not sampled */
	PINNED_LOCKED,
	PINNED_UNSEEN,
	PINNED_KINDS,
};

/* A reading of the accessed bits, @seconds after they were cleared. */
struct touch_point {
	double seconds;
	double bytes;	     /* that have been touched */
	double visits;	     /* that touched them first, without the first touches of new memory */
	double span_seconds; /* on the wall clock */
	double waits_left; /* the share of the waits that is for other pages; NAN if not measured */
};

/* By rising time. No figure falls. */
struct touch_series {
	struct touch_point *items;
	size_t count;
	size_t capacity;
};

struct pool_use {
	double held_bytes;
	double wait[EDGES];
	struct touch_series touched;
	double unread_share; /* of the waits, in processes that no reading saw */

	/*
	 * The share of the waits that a fixed placement of each size leaves outside. An empty edge
	 * is the same as the estimate. If the pool's size is unknown, the lines do not reach 0.
	 */
	struct line sampled[EDGES];
	double samples;
	double sampled_bytes; /* of the pages that have samples */
	double spread_bytes;  /* that the waits for the other pages are spread over, at least */
	double cached_bytes;  /* of those that are sampled so often that they must be cache hits */
};

struct stretch {
	uint32_t number;     /* the same in all services */
	uint64_t start, end; /* on the samples' clock */
	double cpu_seconds;
	double draws; /* independent samples of that time; INFINITY if the edges have the noise */
	double stream_share; /* of the waits, in loops that go through memory in order */
	double laps;	     /* that those streams made through their memory */
	double blind_share;  /* of the time, in a kernel whose waits could not be examined */
	double pinned_bytes[PINNED_KINDS];
	struct pool_use pools[POOLS];
};

struct cached_file {
	const char *name;
	uint64_t cached_bytes, read_bytes;
	bool is_unseen;
};

struct cached_files {
	struct cached_file *items;
	size_t count;
	size_t capacity;
};

struct service_evidence {
	const char *name;
	VEC(struct stretch) stretches;
	struct touch_series longest[POOLS]; /* the round with the most CPU time */
	bool is_thin;			    /* it hardly ran, so all that it holds is unseen */
	double cpu_seconds;
	double wait_share;   /* over all stretches; NAN if not measured */
	double stream_share; /* of the waits, over all stretches */
	double shared_bytes; /* that it holds, and an earlier service does too */
	double common_share; /* of the memory that it was sampled in, where those were too */
	double kernel_bytes;
	struct cached_files files; /* borrowed, like the name */
};

struct evidence {
	VEC(struct service_evidence) services;
	bool is_timed; /* else waits are only shares of the samples, and tell no slowdown */

	/* Seconds for a random load from small pages, by the bytes that such loads range over. */
	struct line chase;
	bool waits_include_walks; /* of the page tables */
	bool is_virtual;
	double cache_bytes; /* of the CPU's last level; 0 if unknown */
	double page_read_seconds,
		page_stream_seconds; /* for one core to read 4 KiB: alone, in a stream */
};

static inline double stretch_held_bytes(const struct stretch *stretch)
{
	double bytes = 0;

	for (size_t kind = 0; kind < PINNED_KINDS; kind++)
		bytes += stretch->pinned_bytes[kind];
	for (size_t pool = 0; pool < POOLS; pool++)
		bytes += stretch->pools[pool].held_bytes;
	return bytes;
}

void evidence_free(struct evidence *evidence);
