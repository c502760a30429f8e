/* Measures what page tables add to a load that misses the caches. It takes about 0.1 s. */
#pragma once

#include "recording/payloads/memory_speed.h"

/* Refines the chases and the times of a page and a bit, if it can. Fails only with -ENOMEM. */
int paging_probe(struct memory_speed *speed);
