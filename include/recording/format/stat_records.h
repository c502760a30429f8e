/*
 * perf's records of counter values. A file of them has a map of threads, a map of CPUs and a
 * configuration, and then rounds: a reading of every counter, and a record that ends the round.
 */
#pragma once

#include "base/idlist.h"
#include "recording/format/record.h"

/* The values that mean the same to every version of perf. */
enum stat_aggregation {
	STAT_BY_CPU = 0,
	STAT_IN_TOTAL = 1,
	STAT_BY_SOCKET = 2,
};

struct stat_config {
	uint64_t aggregation;
	uint64_t interval_ms; /* 0 if there is just one round */
};

/* As in the record. */
struct stat_thread {
	int64_t tid; /* -1 for any */
	char name[16];
};

#define STAT_THREADS_PER_RECORD ((RECORD_SIZE_MAX - 16) / sizeof(struct stat_thread))

/* As in the record. The last three are totals since the start. */
struct stat_reading {
	uint64_t id;
	int32_t cpu;	 /* -1 for any */
	uint32_t thread; /* an index into the map of threads */
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/* What an event's value times @scale is in. */
struct stat_unit {
	char name[32];
	double scale;
};

/* Whether it needs one of a PMU's few counters, and so may have to take turns. */
static inline bool attr_is_hardware(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
	       attr->type != PERF_TYPE_BREAKPOINT;
}

/* Threads that do not fit one record go on in another, which only memtype understands. */
void stat_add_threads(struct buffer *out, const struct stat_thread *threads, size_t count);
/* NULL stands for "any CPU". */
void stat_add_cpus(struct buffer *out, const struct idlist *cpus);
void stat_add_config(struct buffer *out, struct stat_config config);
void stat_add_name(struct buffer *out, uint64_t id, const char *name);
void stat_add_unit(struct buffer *out, uint64_t id, const struct stat_unit *unit);
void stat_add_reading(struct buffer *out, const struct stat_reading *reading);
void stat_add_round(struct buffer *out, bool is_interval, uint64_t elapsed_ns);

/* These return false for a record that is too short. */
bool stat_take_config(const struct record *record, struct stat_config *config);
bool stat_take_reading(const struct record *record, struct stat_reading *reading);
bool stat_take_round(const struct record *record, bool *is_interval, uint64_t *elapsed_ns);
/*
 * Adds the CPUs of a list or a mask to the empty @cpus, and sets *@is_any if the map is "any CPU"
 * alone. A range, which only later versions of perf write, adds none. Returns 0, -ENOMEM or
 * -EBADMSG.
 */
int stat_take_cpus(const struct record *record, struct idlist *cpus, bool *is_any);
/* Gives the bytes of *@count threads, which need not be aligned. */
bool stat_take_threads(const struct record *record, const void **threads, size_t *count);

/* The event that an EVENT_UPDATE record is about; and what it says of that event's @unit. */
uint64_t stat_update_id(const struct record *record);
void stat_update_unit(const struct record *record, struct stat_unit *unit);
