/* What the hardware says about an access, from the kernel's fields or from IBS's own registers. */
#pragma once

#include "machine/access.h"
#include "recording/format/sample.h"

/* Bits of an ibs_op config. */
#define IBS_MISSES_ONLY (UINT64_C(1) << 16)
#define IBS_COUNT_OPS (UINT64_C(1) << 19)

/* What served an access, nearest first. The address tells the type of memory better than these. */
enum served_by {
	SERVED_BY_L1,
	SERVED_BY_FILL_BUFFER, /* the line was on its way for an earlier miss */
	SERVED_BY_L2,
	SERVED_BY_L3,
	SERVED_BY_OTHER_CACHE,
	SERVED_BEYOND_L1, /* all that older Intel cores tell of a store */
	SERVED_BEYOND_L2, /* all that IBS tells of a store */
	SERVED_BY_LOCAL_RAM,
	SERVED_BY_REMOTE_RAM,
	SERVED_BY_SLOW_MEMORY, /* Intel calls CXL persistent memory */
	SERVED_UNCACHED,
	SERVED_UNKNOWN,
	SERVED_LEVELS,
};

static inline bool served_by_cache(enum served_by level)
{
	return level <= SERVED_BY_OTHER_CACHE;
}

const char *served_by_name(enum served_by level);

struct data_source {
	bool is_load;
	bool is_store;
	enum served_by served_by;
	uint32_t latency; /* in core cycles; 0 if unknown */
	uint64_t virtual_address;
	uint64_t physical_address;
};

/* @is_ibs allows for Linux before 6.1, where all of this is only in the raw data. */
struct data_source data_source_of(const struct sample *sample, bool is_ibs);

/* IBS tags ops of every kind. Whether this one is an @access. */
bool data_source_is(const struct data_source *source, enum access access);
