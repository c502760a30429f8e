/*
 * The kernel's own tiering: how it is set, and how many pages it has moved between tiers. The
 * counters are of the whole machine, since boot. Reading them is cheap and needs no privileges.
 */
#pragma once

#include "machine/sysroot.h"

#define TIERING_UNKNOWN (-1) /* this kernel has no such setting or counter */

/* Bits of the sysctl kernel.numa_balancing. */
#define NUMA_BALANCING_SOCKETS 1
#define NUMA_BALANCING_TIERS 2

/* These numbers are part of the recording format: add to the end. */
enum tiering_counter {
	TIERING_PROMOTED,    /* pages moved up from a slow tier; Linux 5.18 */
	TIERING_DEMOTED,     /* pages that reclaim moved down to a slow tier; Linux 5.15 */
	TIERING_CANDIDATES,  /* pages found hot enough to promote; Linux 6.1 */
	TIERING_BALANCED,    /* all pages that NUMA balancing moved, promotions included */
	TIERING_HINT_FAULTS, /* the faults by which it finds pages in use */
	TIERING_COUNTERS,
};

struct tiering {
	int numa_balancing;
	int demotion_enabled;
	int promote_limit_mbs; /* for each node */
	int zone_reclaim_mode;
	int64_t counters[TIERING_COUNTERS]; /* a huge page counts as its base pages */
};

/* What the kernel does not offer is TIERING_UNKNOWN, so the only failure is -ENOMEM. */
int tiering_read(struct tiering *tiering, const struct sysroot *root);

/* How far a counter rose between two readings, or TIERING_UNKNOWN. */
int64_t tiering_increase(const struct tiering *before, const struct tiering *after,
			 enum tiering_counter counter);

/* For payloads. Decoding returns 0 or -EBADMSG. */
void tiering_encode(const struct tiering *tiering, struct buffer *out);
int tiering_decode(struct tiering *tiering, struct cursor *cursor);
