/* The COUNTERS payload: how many of the sampled events there had been at some moment. */
#pragma once

#include "recording/format/measurement.h"
#include "recording/format/payload.h"

enum counter_reading_flags {
	/* From a counter that does not sample, and so goes on while sampling is throttled. */
	READING_SEPARATE = 1 << 0,
};

/* Totals since the start, summed over threads. */
struct counter_reading {
	uint64_t id; /* any id of the sampled event */
	int32_t cpu; /* -1 for any */
	uint32_t flags;
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

struct counter_readings {
	bool is_final; /* the events had been stopped for good */
	uint32_t count;
	uint32_t entry_size;
	const char *entries;
};

/* Whether the value of its events is the number of the accesses that it samples. */
bool measurement_is_counted(const struct measurement *measurement);

void counter_readings_begin(struct buffer *out, bool is_final);
void counter_readings_add(struct buffer *out, const struct counter_reading *reading);

/* @readings then points into @payload. Returns 0 or -EBADMSG. */
int counter_readings_decode(struct counter_readings *readings, const struct payload *payload);
struct counter_reading counter_readings_at(const struct counter_readings *readings, size_t index);
