/* The STALLS payload: what the target's stall counters gained from @start to the payload's time. */
#pragma once

#include <stdint.h>

/* As in the payload, which later versions may lengthen. Sums are over all threads or CPUs. */
struct stall_reading {
	uint64_t start;
	uint64_t enabled_ns;
	uint64_t running_ns; /* less than enabled if the group took turns with other events */
	uint64_t cycles;
	uint64_t load_stalls;  /* cycles with no work done while a load that missed the L3 waits */
	uint64_t store_stalls; /* cycles with the store buffer full, and no load waiting */
};
