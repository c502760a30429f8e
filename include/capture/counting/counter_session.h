/*
 * Counts events on a target. Each step leaves perf's stat records in @records, for the same
 * analysis that reads a file, and has by then written them to the file if there is one.
 */
#pragma once

#include "base/notes.h"
#include "capture/events/event_list.h"
#include "recording/format/stat_records.h"
#include "recording/writer.h"

#define COUNTER_DETAIL_MAX 3

/* One -e argument. */
struct named_events {
	const char *text;
	const char *filter; /* for its tracepoints; may be NULL */
};

struct counter_session_options {
	struct target_options target;
	VEC(struct named_events) events; /* none for the defaults */
	unsigned int detail;		 /* how many sets of cache events to add */
	enum privilege_level level;
	bool as_one_group;
	bool counts_nothing;	 /* only the times are wanted */
	uint64_t interval_ns;	 /* 0 for one round, at the end */
	uint64_t interval_limit; /* the number of intervals after which to stop; 0 for none */
	bool keeps_privileges;	 /* for a session that will follow */
	bool by_thread;		 /* with all CPUs as the target, every thread is followed */
	enum stat_aggregation aggregation; /* for readers that are not told another */
	const char *output;		   /* a path, "-", or NULL for no file */
	char *const *argv;		   /* our own command line, for the file */
};

/* It must not move. */
struct counter_session {
	const struct counter_session_options *options;
	struct host host;
	struct target target;
	struct target scope; /* what the events are opened on; it owns nothing */
	struct idlist all_threads;
	struct event_list list;
	struct events events; /* the same, as a reader of the file has them */
	struct session session;
	struct writer writer;
	struct buffer records;
	struct notes notes;
	struct cpu_time cpu_time;	 /* of a command that is the target, up to the last round */
	struct cpu_time cpu_time_before; /* what it had used when the counting began */
	uint64_t intervals;
	bool is_over; /* the last round has been read */
};

/* Gives the records that come before any round. The caller calls counter_session_close() in any
 * case. */
int counter_session_open(struct counter_session *counters,
			 const struct counter_session_options *options, const struct sysroot *root,
			 struct error *err);
/* If the command cannot be run, target.workload says so. */
int counter_session_start(struct counter_session *counters, struct error *err);
/* Waits for the next round and gives it. After the last, the file is complete. */
int counter_session_next(struct counter_session *counters, struct error *err);
/* Ends a command that still runs, and returns the exit code to pass on. */
int counter_session_close(struct counter_session *counters);

/* Loads, stores, misses and the CPU's events for each kind of memory; faults; task clock. */
int default_events_add(struct event_list *list, const struct host *host, struct error *err);

/* For counter_session.c: chooses the events and opens them. */
int counter_events_open(struct counter_session *counters, struct error *err);
