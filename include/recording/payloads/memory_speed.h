/* The MEMORY_SPEED payload: each node's measured latency, and the size of the CPU's last cache. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

struct node_latency {
	int node;
	uint64_t ns; /* of a load that misses every cache, from the nearest CPU */
};

/* Starts zeroed. */
struct memory_speed {
	VEC(struct node_latency) nodes;
	uint64_t cache_bytes; /* 0 if unknown */
};

void memory_speed_encode(const struct memory_speed *speed, struct buffer *json);
/* Replaces what @speed holds. Returns 0, -ENOMEM or -EBADMSG. */
int memory_speed_decode(struct memory_speed *speed, const void *json, size_t size);

/* 0 if that node was not measured. */
uint64_t memory_speed_latency(const struct memory_speed *speed, int node);
