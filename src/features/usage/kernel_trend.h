/*
 * Whether kernel memory grows, from readings of the kernel's counters. Caches come and go, so a
 * verdict rests on the floor: the lowest reading in each of six stretches of the watch.
 */
#pragma once

#include "machine/meminfo/capacity.h"

#define WATCH_READINGS_MAX 4096 /* beyond it every other one is dropped */
#define WATCH_STRETCHES 6
#define WATCH_TREND_MIN_NS (5 * NS_PER_SEC)
#define WATCH_LEVEL_MIN_NS (30 * NS_PER_SEC)

enum watch_verdict {
	WATCH_TOO_BRIEF, /* for any verdict, or for how much it swings */
	WATCH_LEVEL,
	WATCH_GROWING,
	WATCH_SHRINKING,
};

enum watch_counter {
	WATCH_KERNEL, /* the sum of the next four */
	WATCH_SLAB_RECLAIMABLE,
	WATCH_SLAB_UNRECLAIMABLE,
	WATCH_PAGE_TABLES,
	WATCH_KERNEL_STACKS,
	WATCH_VMALLOC,
	WATCH_PER_CPU,
	WATCH_OTHER,
	WATCH_COUNTERS,
};

struct watch_trend {
	enum watch_verdict verdict;
	uint64_t first, last;
	double per_second;  /* of the floor; NAN unless it is growing or shrinking */
	uint64_t tolerance; /* a level floor stays within this */
};

struct watch_reading {
	uint64_t time; /* since the first */
	struct memory_counters machine;
	struct memory_counters *types; /* beside the watch's; all zeros where unknown */
};

/* Starts zeroed. */
struct watch {
	VEC(uint32_t) types; /* that had counters of their own at the start */
	VEC(struct watch_reading) readings;
	uint64_t started;
	uint64_t taken;
	unsigned int thinned; /* how often half of the readings were dropped */
};

int watch_add(struct watch *watch, uint64_t time, const struct memory_stats *stats,
	      const struct memory_map *map);
void watch_free(struct watch *watch);

/* For watch_trend(), in place of an index of @watch->types. */
#define WATCH_MACHINE SIZE_MAX

/* Needs a reading. */
struct watch_trend watch_trend(const struct watch *watch, enum watch_counter counter, size_t type);

static inline uint64_t watch_duration(const struct watch *watch)
{
	return watch->readings.count ? vec_last(&watch->readings)->time : 0;
}

const char *watch_verdict_name(enum watch_verdict verdict);
const char *watch_counter_name(enum watch_counter counter);
