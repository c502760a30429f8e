/* What the parts of a trial share. Functions that fail leave their message in the cli. */
#pragma once

#include <stdatomic.h>

#include "base/units.h"
#include "capture/target/cpu_account.h"
#include "features/move/survey.h"
#include "machine/cgroup_memory.h"

#define STEPS_MAX 10
#define BLOCKS_MAX 20
#define PHASE_WINDOWS_MAX 6 /* a phase that never settles ends after so many measuring times */
#define SIZE(bytes) format_size(round_saturating(bytes)).text
#define STRAY_CACHE_ADVICE                                                                         \
	"Page cache is charged to the cgroup that read it first. To have the service read a file anew, run: dd if=FILE iflag=nocache count=0"

enum stop {
	STOP_NONE,
	STOP_SLOWDOWN,
	STOP_MEMORY_GREW,
	STOP_LIMIT_CHANGED,
	STOP_TARGET_ENDED,
	STOP_SIGNAL,
	STOP_UNATTENDED,
	STOP_FAILED,
};

/* The workload's figures over a short time or one run. Times are in seconds. */
struct block {
	double seconds;
	double work; /* by the counter, or in runs; with neither, its CPU time */
	double cpu, refaults;
	double stall; /* NAN without PSI */
	double wait;  /* for its refaults: at the tier's latency, or @stall if that is longer */
};

/* The time before the steps, one step, or the time after them. It keeps its latest blocks. */
struct phase {
	double dram_bytes, limit_bytes; /* these three are only a step's */
	struct slowdown forecast;
	struct block blocks[BLOCKS_MAX];
	size_t count;
	bool is_settled;
	bool is_cut_short; /* its one block is a run that had not ended */
};

/* What has been changed, in memory that the guardian shares. Each is noted before it is done. */
struct changes {
	_Atomic int64_t limits[2]; /* the last that was set, and the one being set */
	atomic_bool stopped_killer, has_journal;
	_Atomic uint64_t deadline; /* for memtype's next sign of life; 0 while nothing is changed */
	_Atomic enum stop alarm;   /* why the guardian has backed out */
};

struct meter {
	struct target accounted;
	struct cpu_account account;
	struct block totals;
};

struct trial {
	struct cli *cli;
	const struct sysroot *root;
	struct plan_request request;
	const char *progress, *journal;
	uint64_t step_count, step_ns;
	double stop_above;
	bool applies, moves_pages;
	bool repeats; /* a command, whose run time is the measure */

	struct host host;
	struct target_options target_options;
	struct target target;
	char folder[PATH_MAX];	/* of its memory cgroup */
	char pinned[32];	/* the same by a descriptor, which a new cgroup there has not */
	char shelter[PATH_MAX]; /* a cgroup that memtype has moved itself to, or "" */
	int64_t old_limit;	/* -1 for "max" */
	unsigned int timeouts;	/* in lowering it, less the successes since */
	bool is_v1, had_stopped_killer;
	struct changes *changes;
	int guardian, guardian_fd;

	struct plan plan;
	struct survey survey;
	size_t next_run;
	double sent_bytes, pages_left; /* to the slow node so far, and the bytes that are not */
	double peak_bytes, peak_floor; /* of what the cgroup held, and of what it cannot give up */
	double stray_bytes;	       /* that were not where the plan has them */

	double limit;  /* on the slowdown, for the plan to hold */
	size_t window; /* the blocks in a measurement */
	struct phase before, steps[STEPS_MAX], after;
	struct phase *step, *last_step; /* the one in force, and the last that was; or NULL */
	struct meter meter;
	enum stop stopped;
	bool has_begun, is_descending, is_restored;
};

static inline int trial_stop(struct trial *trial, enum stop reason)
{
	trial->stopped = trial->stopped ? trial->stopped : reason;
	return -ECANCELED;
}

static inline bool trial_has_progress(const struct trial *trial)
{
	return trial->progress || trial->repeats;
}

/* scope.c: the target's cgroup. */
int scope_claim(struct trial *trial);
int scope_list_processes(const struct trial *trial, struct idlist *pids);
/* Removes the cgroups that a command needed. Returns -EBUSY while it has processes. */
int scope_remove(const struct trial *trial);

/* foreign_cache.c: the bytes of its open files that other cgroups are charged for. */
int foreign_cache_measure(const struct trial *trial, double *bytes);

/* limit.c, and pages.c for a node. A squeeze goes a little way, and returns 1 if there is more. */
int limit_open(struct trial *trial);
void limit_note_peaks(struct trial *trial);
int limit_lay_out(struct trial *trial);
int limit_squeeze(struct trial *trial, const struct phase *step);
bool limit_is_ours(const struct trial *trial);
bool limit_is_too_tight(const struct trial *trial);
bool limit_lift(const struct trial *trial);
bool limit_restore(const struct trial *trial);
int pages_lay_out(struct trial *trial);
int pages_squeeze(struct trial *trial, const struct phase *step);
bool pages_restore(const struct trial *trial, double *returned_bytes);

static inline bool trial_undo(const struct trial *trial, double *returned_bytes)
{
	return trial->moves_pages ? pages_restore(trial, returned_bytes) : limit_restore(trial);
}

/* guardian.c */
int guardian_start(struct trial *trial);
/* Tells it that we are alive, and stops the trial if it has backed out or ended. */
int guardian_check(struct trial *trial);
void guardian_end(struct trial *trial);

/* meter.c */
void meter_init(struct trial *trial);
/* What has happened since the last reading. */
int meter_read(struct trial *trial, struct block *block);

/* steps.c */
int steps_start_command(struct trial *trial);
int steps_run(struct trial *trial);

/* figures.c. Work takes time by the clock, or else only while it runs or waits for memory. */
enum clock {
	CLOCK_ELAPSED,
	CLOCK_BUSY,
};

struct block blocks_add_up(const struct block *blocks, size_t count);
/* The fewest of the last @count blocks that are slower than --stop-above; 0 if they are not. */
size_t blocks_past_stop(const struct trial *trial, const struct block *blocks, size_t count);
bool phase_is_level(const struct phase *phase);
bool phase_has_recovered(const struct trial *trial, const struct phase *last_step);
struct slowdown step_slowdown(const struct trial *trial, const struct phase *step,
			      enum clock clock);

/* verdict.c */
struct verdict {
	const struct phase *step;      /* the lowest that was measured */
	const struct phase *safe_step; /* the lowest that is within the limit, or NULL */
	bool fails;
	const char *doubt; /* why it neither fails nor holds, or NULL */
};

struct verdict verdict_of(const struct trial *trial);
bool verdict_has_strays(const struct trial *trial);

/* view_trial.c. The first is for a trial that has ended early. */
const char *view_stop_reason(enum stop stop);
void view_trial(struct doc *doc, const struct trial *trial);
