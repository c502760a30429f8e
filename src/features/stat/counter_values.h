/*
 * Counter values from perf's stat records, live or saved: by interval and in all, in total and by
 * CPU, core, die, socket, node or thread. Readings count only once their round has ended.
 */
#pragma once

#include "base/error.h"
#include "base/notes.h"
#include "machine/machine.h"
#include "recording/format/event.h"
#include "recording/format/stat_records.h"

/* Of events, CPUs and threads taken together. */
#define COUNTER_SLOTS_MAX (UINT32_C(1) << 20)
#define CORE_KINDS 2 /* of a hybrid CPU */

enum grouping {
	GROUP_AS_RECORDED, /* becomes one of the others at the first reading */
	GROUP_TOTAL,
	GROUP_CPU,
	GROUP_CORE,
	GROUP_DIE,
	GROUP_SOCKET,
	GROUP_NODE,
	GROUP_THREAD,
};

enum count_status {
	COUNT_EXACT,
	COUNT_PARTIAL, /* it ran for a part of the time, and was not to be scaled */
	COUNT_SCALED,  /* it ran for a part of the time, and is an estimate */
	COUNT_NOT_COUNTED,
	COUNT_NOT_SUPPORTED,
};

/* An event, or the same event on both kinds of core or on each PMU of a family. */
struct counter {
	char name[160];
	struct stat_unit unit;
	bool is_clock; /* it counts nanoseconds */
	bool is_hardware;
	bool is_one_core_kind;
	bool is_supported;
};

struct count {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

struct count_row {
	uint64_t order; /* of the rows; it comes first for compare_u64() */
	const struct counter *counter;
	/* The CPU, socket, node or thread id, or the rank of a core or die; -1 for a total. */
	int group_id;
	struct machine_cpu topology; /* of one of its CPUs; set for a core or die */
	const char *thread;	     /* its name, or NULL */
	uint32_t cpus;		     /* how many were added up */
	enum count_status status;
	uint64_t value; /* scaled */
	struct count raw;
	bool has_gap;	  /* somewhere it waited and never ran, and nothing is added for that */
	bool is_confined; /* to some CPUs: taking turns looks like being elsewhere */
	bool has_spread;  /* it is the mean of several runs */
	double spread;	  /* the standard error of that mean, as a fraction of it */
};

struct count_rows {
	VEC(struct count_row);
};

/* One counter on one CPU or thread. */
struct count_slot {
	uint32_t counter;
	int32_t cpu;
	uint32_t thread;
	bool in_round;
	struct count read[CORE_KINDS];	  /* in the round under way */
	struct count settled[CORE_KINDS]; /* as of the last whole round */
};

struct counter_values {
	/* The caller zeroes it all and sets these. */
	const struct events *events;
	const struct machine *machine;
	enum grouping grouping;
	bool hides_idle_threads;
	bool is_unscaled;
	/* Called at the end of each interval, with @rows filled for it. May be NULL. */
	int (*show_interval)(void *context, const struct counter_values *values);
	void *context;
	struct error *err;

	VEC(struct counter) counters;
	struct stat_config config;
	uint64_t rounds;
	uint64_t elapsed_ns; /* up to the last round */
	uint64_t round_ns;   /* the length of that round */
	bool is_damaged;
	struct count_rows rows;	  /* by the grouping; once finished, for all of the time */
	struct count_rows totals; /* after counter_values_finish(): one for each counter */
	struct notes notes;

	/* For the analysis alone. */
	VEC(struct stat_unit) units; /* by event */
	VEC(uint32_t) parts;	     /* by event: its counter * CORE_KINDS + its kind of core */
	VEC(struct stat_thread) threads;
	struct idlist cpus; /* of the file's map */
	bool is_on_any_cpu;
	bool numbers_cpus_by_place; /* in that map, as perf did up to version 5.16 */
	VEC(struct count_slot) slots;
	struct hash slot_numbers;
	VEC(uint32_t) round_slots;
	VEC(struct machine_cpu) sorted_cpus; /* by socket, die and core */
};

/* "total", "cpu", "core" and so on. */
const char *grouping_name(enum grouping grouping);

/* Whether a row adds up several CPUs. */
static inline bool grouping_joins_cpus(enum grouping grouping)
{
	return grouping > GROUP_CPU && grouping < GROUP_THREAD;
}

/* Passes over records of other types. */
int counter_values_add_record(struct counter_values *values, const struct record *record);
/* The same for a run of whole records. */
int counter_values_add_records(struct counter_values *values, const struct buffer *records);
int counter_values_finish(struct counter_values *values);
void counter_values_free(struct counter_values *values);

/*
 * The nanoseconds that a clock among @rows counted for the same CPUs or thread as @row, or 0 if no
 * clock was counted.
 */
uint64_t count_rows_clock_ns(const struct count_rows *rows, const struct count_row *row,
			     const struct counter_values *values);

/* For counter_values.c. The first fills @rows for the round under way, or for all. */
int counter_values_fill(const struct counter_values *values, enum grouping grouping, bool of_round,
			struct count_rows *rows);
int counter_values_sort_cpus(struct counter_values *values);
/* -1 if it is not known. @grouping is one of CPUs. */
int counter_values_group_of_cpu(const struct counter_values *values, enum grouping grouping,
				int cpu);
int counter_values_refuse_size(struct error *err);
