/* The MEMORY_SPEED payload: what memory and its stand-ins cost on the recorded machine. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

/* Of a load that misses every cache. */
struct node_latency {
	int node;
	uint64_t ns;	    /* from the node's own socket */
	uint64_t remote_ns; /* from another socket */
};

/* Of a random load from so many bytes of small pages, the walk of the page tables included. */
struct chase_latency {
	uint64_t bytes, ns;
};

/*
 * A drive, or a virtual one's host, answers later after a rest. A service that its reads make 5%
 * slower lets it rest for this many times as long as each takes.
 */
#define DISK_REST_FACTOR 20

/* One probe of paging lasts a few milliseconds, and on a shared host it can be off by half. */
#define PAGING_PROBES 5
#define CHASE_SPANS 3

enum probed_figure {
	PROBED_READ,
	PROBED_STREAM,
	PROBED_BIT,
	PROBED_CHASES,
	PROBED_FIGURES = PROBED_CHASES + CHASE_SPANS,
};

/* Starts zeroed. A figure that is 0 was not measured. */
struct memory_speed {
	VEC(struct node_latency) nodes;
	VEC(struct chase_latency) chases; /* by rising size */
	uint64_t cache_bytes;		  /* of the CPU's last level */
	uint64_t page_read_ns;		  /* for one core to read 4 KiB that no cache has */
	uint64_t page_stream_ns;	  /* the same, among pages that are read in order */
	uint64_t bit_setting_ns;	  /* added to an access that sets a page's accessed bit */
	uint64_t disk_read_ns;		  /* of 4 KiB, at random, after such a rest */
	uint64_t disk_busy_read_ns;	  /* the same, after a rest as long as a read */
	uint64_t disk_bytes_per_second;	  /* of one reader */
	uint64_t swap_bytes;
	uint64_t zswapped_bytes, zswap_bytes; /* what zswap holds, before and after compression */

	/* The probes of paging so far, of which the figures are the medians. Not saved. */
	uint64_t probed[PROBED_FIGURES][PAGING_PROBES];
	size_t probes;
};

void memory_speed_encode(const struct memory_speed *speed, struct buffer *json);
/* Replaces what @speed holds. Returns 0, -ENOMEM or -EBADMSG. */
int memory_speed_decode(struct memory_speed *speed, const void *json, size_t size);
void memory_speed_free(struct memory_speed *speed);

/* All zero if that node was not measured. */
struct node_latency memory_speed_of_node(const struct memory_speed *speed, int node);
