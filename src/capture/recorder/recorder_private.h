/* The parts of a recorder that its own files share. Jobs use job.h. */
#pragma once

#include "capture/recorder/job.h"
#include "capture/recorder/record_filter.h"
#include "capture/recorder/record_rewrite.h"
#include "capture/recorder/rings.h"
#include "capture/recorder/series.h"
#include "capture/recorder/write_queue.h"
#include "recording/losses.h"

enum phase {
	PHASE_PREPARING,
	PHASE_RECORDING,
	PHASE_ENDING
};

struct running_job {
	const struct recorder_job *job;
	void *state;
	struct recorder *recorder;
	pthread_t thread;
	bool has_thread;
	int result; /* of run() */
	struct error err;
};

struct recorder_private {
	struct record_result *result;
	struct series *series;
	struct session session;
	uint64_t cpu_ns_before;	 /* that the process had taken when this file was begun */
	uint64_t features_bytes; /* that are going to follow the records */
	struct events opened;	 /* to decode records by; in the order of recorder->events */
	struct rings rings;
	struct record_rewriter rewriter;
	struct record_filter filter;
	uint64_t forgot_at; /* when ended members were last dropped */
	struct writer writer;
	struct write_queue queue;
	struct buffer drained; /* a ring's records, from the first that is no plain sample */
	struct batch batch;
	struct losses losses;
	size_t round_start;  /* in the batch's records */
	uint64_t round_time; /* when the last round ended */
	bool round_is_open;  /* records have been written since the last FINISHED_ROUND */

	VEC(struct running_job) jobs;

	/* What follows is shared with the jobs' threads. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	enum phase phase;
	atomic_bool job_ends_it;     /* by failing, or by having enough */
	char status[80];	     /* the last review's words for the progress line */
	struct payload_queue urgent; /* maps, which must come before the samples that need them */
	struct payload_queue payloads;
	struct buffer posted_records;
	pthread_mutex_t renewal_lock; /* see capture_event */
};

/* recorder_events.c: adds the sampled events, the tracking event and the measurements. */
int recorder_add_events(struct recorder *recorder);
/* Opens all events, the jobs' too, and their rings. */
int recorder_open_events(struct recorder *recorder);

/* recorder_attach.c: finds out whether events may be filtered, before they are chosen. */
int recorder_prepare_attach(struct recorder *recorder);
/* Opens all events, each on the target or on whole CPUs. */
int recorder_attach(struct recorder *recorder);
/* Once the rings are open: starts to follow forks, and lists the processes that exist. */
int recorder_find_members(struct recorder *recorder);

/* recorder_drain.c: one pass over the rings, into the batch. */
int recorder_drain(struct recorder *recorder);
/* After the last pass: lets the jobs finish, and counts the samples that they still add. */
int recorder_drain_jobs(struct recorder *recorder);

/* recorder_file.c: saves the formats of the tracepoints, once all events have been added. */
int recorder_add_formats(struct recorder *recorder);
/* Creates the file, and writes all that comes before the first sample. */
int recorder_begin_file(struct recorder *recorder, const struct buffer *first_records);
/* Whether the jobs have made all their samples from before the last round ended. */
bool recorder_may_end_round(struct recorder *recorder);
/* Before a pass that is added to the batch. */
void recorder_end_long_round(struct recorder *recorder);
/* Ends the previous round, and hands the batch to the write queue. */
int recorder_write_pass(struct recorder *recorder);
bool recorder_has_payloads(struct recorder *recorder);
int recorder_finish_file(struct recorder *recorder);

/* recorder_limits.c: why the file should end with the batch at hand, or END_UNKNOWN. */
enum end_reason recorder_check_limits(struct recorder *recorder);
/* Before the last batch is written: cuts it to what fits, and notes a limit that was reached. */
void recorder_keep_to_limits(struct recorder *recorder);

/* Calls a callback of each job that has it, until one returns other than 0. */
#define CALL_JOBS(recorder, callback, ...)                                                         \
	({                                                                                         \
		int result = 0;                                                                    \
		vec_foreach(running, &(recorder)->core->jobs)                                      \
			if (!result && running->job->callback)                                     \
				result = running->job->callback(running->state, __VA_ARGS__);      \
		result;                                                                            \
	})

/* recorder_jobs.c: *@state is NULL for an idle job. Else job_free() follows, even on failure. */
int job_prepare(const struct recorder_job *job, struct recorder *recorder, void **state);
void job_free(const struct recorder_job *job, void *state);
/* The same for every job. */
int jobs_prepare(struct recorder *recorder);
void jobs_free(struct recorder *recorder);

/* Starts the threads, which wait out PHASE_PREPARING, and gives up what is no longer needed. */
int jobs_spawn_and_drop_privileges(struct recorder *recorder);
void jobs_enter_phase(struct recorder_private *core, enum phase phase);
/* Stops the threads, and returns the first failure among them. */
int jobs_join(struct recorder *recorder);
