/* Watches a random sample of a workload's frames through the kernel's page_idle bitmap. */
#pragma once

#include "machine/pages/page_walk.h"
#include "recording/payloads/working_set.h"

struct idle_pages {
	int bitmap; /* negative if the kernel has none */
	int page_flags;
	struct page_walk walk;
	uint64_t one_in; /* of the frames is watched */
	uint64_t salt;
	VEC(uint64_t) frames;
};

/* Returns 0 or -ENOMEM. The caller calls idle_pages_free() even on failure. */
int idle_pages_init(struct idle_pages *idle, const struct sysroot *root);
void idle_pages_free(struct idle_pages *idle);

/* Forgets the sample, and makes ready to draw one from this much memory. */
void idle_pages_restart(struct idle_pages *idle, uint64_t resident_bytes);

/* Appends to @idle->frames those drawn from one mapping, and marks them idle. */
int idle_pages_mark(struct idle_pages *idle, pid_t pid, int pagemap,
		    const struct touched_mapping *mapping);

/* The share of these entries of @idle->frames that are no longer idle; 1 if there are none. */
double idle_pages_touched(const struct idle_pages *idle, size_t first, size_t count);
