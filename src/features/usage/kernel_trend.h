/*
 * Whether kernel memory grows, from readings of the kernel's counters. Caches come and go, so a
 * verdict rests on the floor: the lowest reading in each of six stretches of the watch.
 */
#pragma once

#include "machine/meminfo/capacity.h"

#define KERNEL_TREND_READINGS_MAX 4096 /* beyond it every other one is dropped */
#define KERNEL_TREND_STRETCHES 6
#define KERNEL_TREND_TREND_MIN_NS (5 * NS_PER_SEC)
#define KERNEL_TREND_LEVEL_MIN_NS (30 * NS_PER_SEC)

enum kernel_trend_verdict {
	KERNEL_TREND_TOO_BRIEF, /* for any verdict, or for how much it swings */
	KERNEL_TREND_LEVEL,
	KERNEL_TREND_GROWING,
	KERNEL_TREND_SHRINKING,
};

enum kernel_trend_counter {
	KERNEL_TREND_KERNEL, /* the sum of the next four */
	KERNEL_TREND_SLAB_RECLAIMABLE,
	KERNEL_TREND_SLAB_UNRECLAIMABLE,
	KERNEL_TREND_PAGE_TABLES,
	KERNEL_TREND_KERNEL_STACKS,
	KERNEL_TREND_VMALLOC,
	KERNEL_TREND_PER_CPU,
	KERNEL_TREND_OTHER,   /* used, and not in KERNEL; the two above are mostly within it */
	KERNEL_TREND_ALL,     /* the sum of KERNEL and OTHER */
	KERNEL_TREND_BALLOON, /* from here on, the holders of OTHER */
	KERNEL_TREND_ZSWAP,
	KERNEL_TREND_ZRAM,
	KERNEL_TREND_ZFS_CACHE,
	KERNEL_TREND_SOCKET_BUFFERS,
	KERNEL_TREND_COUNTERS,
};

/* data/kernel_trends.def fills these, and explains them. */
extern const struct kernel_trend_spec {
	const char *name;
	enum memory_stat stat;
	const char *title, *in_sentence, *advice;
} kernel_trend_specs[KERNEL_TREND_COUNTERS];

struct kernel_trend {
	enum kernel_trend_verdict verdict;
	uint64_t first, last;
	double per_second;  /* of the floor; NAN unless it is growing or shrinking */
	uint64_t tolerance; /* a level floor stays within this */
};

struct kernel_reading {
	uint64_t time; /* since the first */
	struct memory_counters machine;
	int64_t dying_cgroups;
	struct memory_counters *types; /* for each of the history's types; zeros if unknown */
};

/* Starts zeroed. */
struct kernel_history {
	VEC(uint32_t) types; /* that had counters of their own at the start */
	VEC(struct kernel_reading) readings;
	uint64_t started;
	uint64_t taken;
	unsigned int thinned; /* how often half of the readings were dropped */
};

int kernel_history_add(struct kernel_history *history, uint64_t time,
		       const struct memory_stats *stats, const struct memory_map *map);
void kernel_history_free(struct kernel_history *history);

/* For kernel_trend(), in place of an index of @history->types. */
#define KERNEL_TREND_MACHINE SIZE_MAX

/* Needs a reading. */
struct kernel_trend kernel_trend(const struct kernel_history *history,
				 enum kernel_trend_counter counter, size_t type);

uint64_t kernel_trend_value(const struct memory_counters *values,
			    enum kernel_trend_counter counter);

/* What the watch says about the machine. */
struct kernel_verdict {
	struct kernel_trend trends[KERNEL_TREND_COUNTERS];
	/* The trend that decides: of all kernel memory, or else of a part that grows alone. */
	enum kernel_trend_counter decisive;
	enum kernel_trend_counter main_part; /* that moved furthest in its direction */
	uint64_t hidden_per_hour;	     /* the growth that a level verdict may have missed */
	bool dying_cgroups_pile_up;
};

/* Needs a reading. */
struct kernel_verdict kernel_verdict(const struct kernel_history *history);

static inline uint64_t kernel_history_duration(const struct kernel_history *history)
{
	return history->readings.count ? vec_last(&history->readings)->time : 0;
}
