/*
 * With thousands of processes, each step down a tree of mappings misses the cache. Walking the
 * trees for many samples in step lets those misses overlap, and the real look-ups then hit.
 */
#pragma once

#include "model/processes.h"
#include "recording/format/sample_run.h"

#define RANGE_PREFETCH_SAMPLES 64
#define RANGE_PREFETCH_PROCESSES_LEAST 512 /* fewer stay in the cache */

/* For the samples of @run from @first on, and at most RANGE_PREFETCH_SAMPLES of them. */
void range_prefetch(const struct processes *processes, const struct sample_run *run, size_t first);
