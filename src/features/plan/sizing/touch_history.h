/* Sorts the mappings of each reading of the accessed bits into pools, counting shared pages once.
 */
#pragma once

#include "base/hash.h"
#include "features/plan/sizing/pool.h"
#include "recording/payloads/working_set.h"

enum pool_number {
	POOL_SMALL_PAGES,
	POOL_HUGE_PAGES,
	POOL_HUGETLB,
	POOL_CODE,	 /* it is not in the curve: what runs stays in DRAM */
	POOL_PAGE_CACHE, /* a cgroup's, which nobody maps */
	POOL_FIRST_SHARED,
	POOLS_MAX = 40, /* further shared objects are taken for private memory */
};

struct pooled_range {
	uint64_t start, end;
	uint64_t origin; /* the address that offset 0 of a shared object has here; else 0 */
	enum pool_number pool;
	double touched_share; /* within its latest span */
};

/* One reading, as a whole. */
struct touch_total {
	double seconds, cpu_seconds;
	double unshared_bytes;
	uint32_t round;
};

struct touch_history {
	struct pool pools[POOLS_MAX];
	size_t pool_count;
	VEC(struct touch_total) totals;
	enum touch_method method;
	double code_bytes; /* the most that was touched within a round */

	struct hash shared; /* the pool of each shared object that has one */
	struct pooled_range shared_ranges[POOLS_MAX];
	struct hash processes; /* their ranges, as last read */
	double resident_bytes; /* of the reading with the most, which the pools' sizes are from */
	size_t round_starts[POOLS_MAX];
};

void touch_history_init(struct touch_history *history);
void touch_history_free(struct touch_history *history);

/* Returns 0 or -ENOMEM. */
int touch_history_add(struct touch_history *history, const struct working_set_reading *reading);

/*
 * The range of @pid that had @address when it was last read, or NULL. A process that was never read
 * is taken to have shared objects where the others do, as a forked one has.
 */
const struct pooled_range *touch_history_find(const struct touch_history *history, uint32_t pid,
					      uint64_t address);
