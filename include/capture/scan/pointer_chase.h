/*
 * A chain of dependent loads, each of which misses every cache. Its speed is the latency of the
 * memory that it lies in, and nearly all of its time is spent waiting for one instruction.
 */
#pragma once

#include "base/macros.h"

#define CHASE_ANY_NODE (-1)

struct pointer_chase {
	char *memory;
};

/* Returns 0, -ENOTSUP off x86-64, or why no memory could be had on @node. */
int pointer_chase_init(struct pointer_chase *chase, int node);
void pointer_chase_free(struct pointer_chase *chase);

/* Takes one line in each @stride bytes out of all caches. False if this CPU offers no way to. */
bool flush_from_caches(const char *memory, size_t bytes, size_t stride);
/* Takes the chain out of the caches, which makes ready for one run. */
void pointer_chase_flush(const struct pointer_chase *chase);

/* Goes round once, and returns the address of the instruction after the load. */
uint64_t pointer_chase_run(const struct pointer_chase *chase);

/* Nanoseconds for one load from @node, or 0: the median of a few runs, of about 10 ms in all. */
uint64_t pointer_chase_latency(int node);
