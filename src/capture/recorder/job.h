/*
 * What a recorder does beside copying the rings to the file: each job has a file in capture/jobs.
 * Callbacks may be NULL. They return 0, or a negative errno that ends the recording.
 */
#pragma once

#include "capture/recorder/members.h"
#include "capture/recorder/recorder.h"
#include "recording/format/features.h"
#include "recording/format/payload.h"

#define JOB_DROP 1 /* from sample() or record(): it stays out of the file */
#define JOB_IDLE 1 /* from prepare(): the job has no work in this recording */

/* The part of a recorder that jobs see. */
struct recorder {
	const struct record_options *options;
	struct host host;
	struct target target;
	struct event_list events;
	struct events written; /* to decode the batch by, once all jobs have started */
	struct measurements measurements;
	size_t tracking_event; /* the index of the one with COMM, FORK, EXIT, MMAP2 and CGROUP */
	uint64_t ring_bytes;   /* wished for on each CPU; prepare() may raise it */
	struct error *err;     /* for failures in any callback but run() */
	uint64_t samples, kernel_samples; /* written so far, those that jobs made included */

	uint64_t describing_ns; /* the CPU time that it took to list the target's first mappings */
	uint64_t hurry_until;	/* a job wants the rings drained often until then; atomic */
	/* The time of the earliest tick whose samples are not in the batch yet, or UINT64_MAX. */
	uint64_t oldest_unwritten;

	bool may_filter;	/* events may run on whole CPUs; see capture_event.is_filtered */
	bool is_filtering;	/* some do. This and the next two are set before start() */
	struct members members; /* of a command, of processes, or of a cgroup that is filtered */
	struct idlist left_out; /* the descendants that -p without --tree does not cover */
	struct event_list *counters;	  /* a job's own events on the target, if it has any */
	struct event_list stall_counters; /* likewise; empty unless they fit beside the events */

	struct touch_scan *touch_scan; /* for a plan; it lasts from one file to the next */

	struct recorder_private *core;
};

/* Each callback is called stage by stage. No job may depend on another of its own stage. */
enum job_stage {
	JOB_DROPS_RECORDS = -4, /* that no other job may see */
	JOB_SETS_RATES,		/* and shrinks the rings, which later jobs may enlarge */
	JOB_COUNTS_SAMPLES,	/* before another job takes them away */
	JOB_REWRITES_SAMPLES,	/* and settles the fields that they have in the file */
	JOB_ORDINARY,		/* the default */
	JOB_STARTS_LAST,	/* so that what it measures leaves out the others' slow starts */
};

struct recorder_job {
	enum job_stage stage;
	/* The state is a zeroed struct that begins with a pointer to the recorder. */
	size_t state_size; /* 0 to get the recorder itself */

	/*
	 * The target and the sampled events are known, but nothing is open. A job may add events,
	 * which event_prepare_sampling() then gets with their own rate. After JOB_IDLE no other
	 * callback is called, not even free().
	 */
	int (*prepare)(struct recorder *recorder, void *state);
	/*
	 * The events are open and disabled, and all privileges are still there. Payloads posted now
	 * come before the first sample, however large, and are followed by the records put in @out.
	 */
	int (*start)(void *state, struct buffer *out);

	/*
	 * These four run on the thread that drains the rings, so they must not block. Records come
	 * ring by ring, not in time order; a sample's event->index is its place in
	 * recorder->events. Whole records appended to @out go into the file before the one at hand.
	 * sample() sees only the samples of private events, and of those with a file_sample_type.
	 */
	int (*sample)(void *state, const struct sample *sample, struct buffer *out);
	int (*record)(void *state, const struct record *record, const struct origin *origin,
		      struct buffer *out);
	int (*end_pass)(void *state, struct buffer *out); /* after each pass over the rings */
	/* Called before the passes so far are written. A map posted now is written before them. */
	int (*end_batch)(void *state, struct buffer *out);

	/* On a thread of its own, from the target's start until recorder_sleep() says to end. */
	int (*run)(void *state, struct error *err);
	/* Ends a run() that waits in some other way. It may be called more than once. */
	void (*stop)(void *state);

	/* The events are disabled and drained, and run() has returned. */
	int (*finish)(void *state, struct buffer *out);
	void (*free)(void *state); /* what the state holds */

	/* PRIVILEGE() bits for run(). After start(), the other callbacks can count on none. */
	uint64_t run_privileges;
};

/* NULL if @event is part of none. */
static inline const struct measurement *recorder_measurement(const struct recorder *recorder,
							     const struct capture_event *event)
{
	return event->measurement == NO_MEASUREMENT
		       ? NULL
		       : &recorder->measurements.items[event->measurement];
}

/* These three may be called from any thread. Running out of memory in them ends the recording. */
void recorder_post(struct recorder *recorder, enum payload_kind kind, uint64_t time,
		   struct buffer *data); /* frees @data */
void recorder_note(struct recorder *recorder, enum note_level level, const char *code,
		   const char *format, ...) PRINTF_LIKE(4, 5);
/* Returns false, early, once the recording is ending. With 0 it only asks. */
bool recorder_sleep(struct recorder *recorder, uint64_t ns);
/*
 * The same between two polls of the target's processes: for @least_ns, and longer if they are so
 * many that the job would take over 0.1% of a CPU. @woke keeps its CPU time, and starts at 0.
 */
bool recorder_rest(struct recorder *recorder, uint64_t least_ns, uint64_t *woke);

/* These too may be called from any thread, from start() on. They return 0 or -ENOMEM. */
/* Adds the processes that the target has now; for CPUs, all but us. A few may just have ended. */
int recorder_list_pids(struct recorder *recorder, struct idlist *pids);
/* Takes over whole side-band records, stamped with about the present time, for the next pass. */
void recorder_post_records(struct recorder *recorder, struct buffer *records);
/* Records the threads and mappings that @pids have now, as of @time. Needs PRIVILEGES_PAGEMAP. */
int recorder_describe_processes(struct recorder *recorder, const struct idlist *pids,
				uint64_t time);
/* Makes @pids members from @time on, and describes those that were not. */
int recorder_add_members(struct recorder *recorder, const struct idlist *pids, uint64_t time);

/* Opens all events anew on another cgroup. For one thread only, which needs CAP_PERFMON. */
int recorder_move_to_cgroup(struct recorder *recorder, int cgroup_fd);

/* The id for record_add_origin() in a side-band record that a job makes up. From start() on. */
uint64_t recorder_tracking_id(const struct recorder *recorder);

extern const struct recorder_job sample_rate_job, guest_time_job, map_changes_job,
	kernel_symbols_job, timer_job, kmem_job, mapping_storms_job, remap_job, allocations_job,
	page_cache_job, processes_job, members_job, cgroup_job, cgroup_names_job, cpu_time_job,
	event_totals_job, residency_job, stalls_job, tiering_job, working_set_job, review_job,
	tick_rate_job;
