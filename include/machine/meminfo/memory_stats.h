/* The kernel's own memory counters, in bytes, for each node and for the machine. Cheap to read. */
#pragma once

#include "base/error.h"
#include "machine/sysroot.h"

/* These numbers are part of the recording format: add to the end. */
enum memory_stat {
	MEMSTAT_TOTAL, /* what the page allocator manages: online memory less boot reservations */
	MEMSTAT_FREE,

	/* Parts of the used memory, which do not overlap. */
	MEMSTAT_ANONYMOUS,
	MEMSTAT_PAGE_CACHE, /* of files and block devices; no shmem and no swap cache */
	MEMSTAT_SHMEM,
	MEMSTAT_HUGETLB, /* the pools of all page sizes, in use or not */
	MEMSTAT_SLAB_RECLAIMABLE,
	MEMSTAT_SLAB_UNRECLAIMABLE,
	MEMSTAT_PAGE_TABLES, /* KVM's and the IOMMU's too */
	MEMSTAT_KERNEL_STACKS,

	/* These overlap the parts. */
	MEMSTAT_HUGETLB_FREE,
	MEMSTAT_LOCKED,
	MEMSTAT_UNEVICTABLE, /* locked memory, ramfs and the like */
	MEMSTAT_VMALLOC,     /* only for the machine, like the next; may include the stacks */
	MEMSTAT_PER_CPU,

	/*
	 * Holders of what memory_counters_other() gives, only for the machine. The last two also
	 * hold some slab. Older recordings have none of them.
	 */
	MEMSTAT_BALLOON, /* given back to a hypervisor; 0 if the driver takes it off the total */
	MEMSTAT_ZSWAP,	 /* compressed, like the next */
	MEMSTAT_ZRAM,
	MEMSTAT_ZFS_CACHE,	/* the ARC */
	MEMSTAT_SOCKET_BUFFERS, /* of TCP and UDP */
	MEMSTATS,
};

#define MEMSTAT_FIRST_HOLDER MEMSTAT_BALLOON

struct memory_counters {
	int node; /* -1 if they are not of one node */
	uint64_t bytes[MEMSTATS];
	uint32_t
		known_holders; /* bit N: the kernel tells holder N. It is not saved in recordings */

	/* From memory_stats_read_with_zones(), else 0. They are not saved in recordings. */
	uint64_t zone_free;  /* with the free pages that CPUs keep, which MEMSTAT_FREE leaves out */
	uint64_t zone_error; /* how far that may be off */
};

/* Starts zeroed. */
struct memory_stats {
	struct memory_counters machine;
	VEC(struct memory_counters) nodes; /* by rising id; node 0 alone without NUMA */
	int64_t dying_cgroups; /* removed, but not yet freed; -1 if unknown, as in recordings */
};

/* Replaces what @stats holds. Needs no privileges. */
int memory_stats_read(struct memory_stats *stats, const struct sysroot *root, struct error *err);
/*
 * The same for where small changes matter, with the free pages that CPUs keep: those swing by up
 * to gigabytes. It briefly takes each zone's lock.
 */
int memory_stats_read_with_zones(struct memory_stats *stats, const struct sysroot *root,
				 uint64_t page_size, struct error *err);
/* The part of memory_stats_read() that reads the holders. @meminfo is the text of that file. */
int memory_stats_read_holders(struct memory_stats *stats, const struct sysroot *root,
			      const char *meminfo, struct error *err);
void memory_stats_free(struct memory_stats *stats);

/* NULL if there is no such node. */
const struct memory_counters *memory_stats_node(const struct memory_stats *stats, int node);

/* The name in JSON and metrics, without a unit: "slab_reclaimable". */
const char *memory_stat_name(enum memory_stat stat);
const char *memory_stat_title(enum memory_stat stat);

void memory_counters_add(struct memory_counters *sum, const struct memory_counters *more);
uint64_t memory_counters_used(const struct memory_counters *counters);
/* Slab, page tables and stacks. */
uint64_t memory_counters_kernel(const struct memory_counters *counters);
/* Used, and in none of the parts: drivers, socket buffers, vmalloc, free pages that CPUs keep. */
uint64_t memory_counters_other(const struct memory_counters *counters);
/* The same without those free pages, if the zones were read. */
uint64_t memory_counters_unnamed(const struct memory_counters *counters);

/* For payloads. Decoding replaces what @stats holds, and returns 0, -ENOMEM or -EBADMSG. */
void memory_stats_encode(const struct memory_stats *stats, struct buffer *out);
int memory_stats_decode(struct memory_stats *stats, struct cursor *cursor);

/* From @first to @last, both included. */
uint64_t memory_counters_sum(const struct memory_counters *counters, enum memory_stat first,
			     enum memory_stat last);
