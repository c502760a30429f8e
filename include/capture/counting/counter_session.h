/*
 * Counts events on a target. Each step leaves perf's stat records in @records, for the same
 * analysis that reads a file, and has by then written them to the file if there is one.
 */
#pragma once

#include "base/notes.h"
#include "capture/events/event_list.h"
#include "recording/format/stat_records.h"
#include "recording/writer.h"

struct counting_options {
	struct target_options target;
	VEC(const char *) events; /* -e arguments; none for the defaults */
	uint64_t interval_ns;	  /* 0 for one round, at the end */
	bool by_thread;		  /* with all CPUs as the target, every thread is followed */
	enum stat_aggregation aggregation; /* for readers that are not told another */
	const char *output;		   /* a path, "-", or NULL for no file */
	char *const *argv;		   /* our own command line, for the file */
};

/* It must not move. */
struct counting {
	const struct counting_options *options;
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
	bool is_over; /* the last round has been read */
};

/* Gives the records that come before any round. The caller calls counting_close() in any case. */
int counting_open(struct counting *counting, const struct counting_options *options,
		  const struct sysroot *root, struct error *err);
/* If the command cannot be run, target.workload says so. */
int counting_start(struct counting *counting, struct error *err);
/* Waits for the next round and gives it. After the last, the file is complete. */
int counting_next(struct counting *counting, struct error *err);
/* Ends a command that still runs, and returns the exit code to pass on. */
int counting_close(struct counting *counting);

/* Loads, stores, misses and the CPU's events for each kind of memory; faults; task clock. */
int counting_add_default_events(struct event_list *list, const struct host *host,
				struct error *err);

/* For counting.c: the file, up to the first stat record; each run of records; and its end. */
int counting_file_begin(struct counting *counting, struct error *err);
int counting_file_add(struct counting *counting, struct error *err);
int counting_file_end(struct counting *counting, struct error *err);
