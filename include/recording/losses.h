/* What the kernel could not record, with each lost record counted once. */
#pragma once

#include "base/notes.h"
#include "recording/format/event.h"

/* Starts zeroed. */
struct losses {
	uint64_t announced; /* by LOST records, which miss the last stretch */
	uint64_t counted;   /* by the events' own counters: the same drops, and the last stretch */
	uint64_t hardware;  /* samples that the PMU could not attribute: a loss of its own */
	uint64_t throttles;
	uint64_t throttled_ns; /* summed over CPUs */
	struct hash throttled_since;
};

/* Passes over records of other types. */
int losses_add(struct losses *losses, const struct events *events, const struct record *record);
uint64_t losses_total(const struct losses *losses);
/* Says what was lost, and what to change. @samples were kept. */
void losses_caveats(const struct losses *losses, uint64_t samples, struct notes *notes);
void losses_free(struct losses *losses);
