/*
 * Samples of one event that lie one after another and have one size, as most of a file's do.
 * Their fields are read as columns, so a loop over them has no call or branch for each field.
 */
#pragma once

#include "recording/format/sample.h"

/* A field that the event lacks has a stride of 0, and stands on its default. */
struct sample_column {
	const uint8_t *first;
	size_t stride;
};

struct sample_run {
	struct sample first;
	size_t count;
};

static inline struct sample_column sample_run_column(const struct sample_run *run,
						     const uint8_t *part, uint8_t offset,
						     const uint64_t *fallback)
{
	if (offset == FIELD_ABSENT)
		return (struct sample_column){ (const uint8_t *)fallback, 0 };
	return (struct sample_column){ part + offset, run->first.record->size };
}

static inline uint64_t column_at(struct sample_column column, size_t index)
{
	return load_u64(column.first + index * column.stride);
}

#define DEFINE_COLUMN(name, field, part, absent)                                                   \
	static inline struct sample_column name(const struct sample_run *run)                      \
	{                                                                                          \
		static const uint64_t fallback = absent;                                           \
		return sample_run_column(run, run->first.part, run->first.event->layout.field,     \
					 &fallback);                                               \
	}

DEFINE_COLUMN(sample_run_times, time, record->body, 0)
DEFINE_COLUMN(sample_run_cpus, cpu, record->body, UINT32_MAX) /* in the low half */
DEFINE_COLUMN(sample_run_threads, tid, record->body, 0)	      /* the pid and the tid together */
DEFINE_COLUMN(sample_run_phys_addrs, phys_addr, tail, 0)
DEFINE_COLUMN(sample_run_page_sizes, data_page_size, tail, 0)

static inline struct sample_column sample_run_periods(const struct sample_run *run)
{
	const struct event *event = run->first.event;

	return sample_run_column(run, run->first.record->body, event->layout.period,
				 &event->fixed_period);
}

/* For what the columns do not give. Only samples with no field of varying length make runs. */
static inline struct sample sample_run_at(const struct sample_run *run, size_t index)
{
	size_t offset = index * run->first.record->size;

	if (!index)
		return run->first;
	return (struct sample){
		.event = run->first.event,
		.record = (const struct record *)((const uint8_t *)run->first.record + offset),
		.middle = run->first.middle + offset,
		.tail = run->first.tail + offset,
	};
}
