/* Measures what page tables add to a load that misses the caches. It takes about a quarter second.
 */
#pragma once

#include "recording/payloads/memory_speed.h"

#define PAGING_PROBE_BYTES                                                                         \
	(64 * MIB) /* of memory, meanwhile: more than a core's share of any cache */

/* Sets the chases and the times of a page and of a bit, as far as it can. Fails only with -ENOMEM.
 */
int paging_probe(struct memory_speed *speed);
