/* What the hardware says about an access, from the kernel's fields or from IBS's own registers. */
#pragma once

#include "machine/access.h"
#include "recording/format/sample.h"

/* Bits of an ibs_op config. */
#define IBS_MISSES_ONLY (UINT64_C(1) << 16)
#define IBS_COUNT_OPS (UINT64_C(1) << 19)

/* What served an access, nearest first. The address tells the type of memory better than these. */
enum served_by {
#define SERVED_BY(enumerator, ...) enumerator,
#include "served_by.def"
#undef SERVED_BY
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
