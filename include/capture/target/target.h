/* What is measured, and for how long: until it ends, the duration is over, or a signal comes. */
#pragma once

#include <limits.h>

#include "capture/host.h"
#include "capture/target/workload.h"
#include "machine/cgroup.h"
#include "recording/payloads/session.h"

#define FOREIGN_PROC_MESSAGE                                                                       \
	"the /proc in use belongs to another PID namespace, where the same numbers mean other processes: run memtype in that namespace (docker run --pid=host, or nsenter --pid), or use this namespace's own /proc"

/* With CPUs, processes, threads or a cgroup, a command only sets the length of the measurement, as
 * in perf. */
struct target_options {
	bool all_cpus;
	struct idlist cpus;
	struct idlist pids;
	bool tree;	    /* also the descendants that @pids have already */
	struct idlist tids; /* single threads, in place of @pids */
	const char *cgroup;
	VEC(const char *) more_cgroups; /* only for a plan, to which each is a service */
	bool takes_many_cgroups;
	char *const *command;	    /* NULL for none */
	const char *command_cgroup; /* the folder of a cgroup to run it in; may be NULL */
	bool saves_arguments; /* they may hold secrets, and are otherwise in no file or result */
	const char *user;
	uint64_t duration_ns; /* 0 for no limit */
	uint64_t delay_ns; /* before the duration; the caller enables the events when it is over */
	bool no_inherit;   /* leave out the threads and processes that are started later */
	bool stdout_to_stderr;
	const struct inheritance *inheritance; /* for the command; NULL for our state at the time */
	/* Tells the user why we are waiting for the command. May be NULL. */
	void (*say)(void *context, const char *text);
	void *say_context;
};

/* TARGET_UNKNOWN if they name none. Threads count as processes, and -C narrows -p or -G. */
enum target_kind target_options_kind(const struct target_options *options);

/*
 * Whether the target is there already, so that a command only sets the length of the measurement.
 */
static inline bool target_options_name_running(const struct target_options *options)
{
	return target_options_kind(options) > TARGET_COMMAND;
}

/*
 * The command line to save in a file: all of our own, @argv, or else the names of memtype, of its
 * command and of the program. Those are put in @brief.
 */
#define TARGET_BRIEF_WORDS 5
char *const *target_options_words(const struct target_options *options, char *const *argv,
				  char *brief[TARGET_BRIEF_WORDS]);

void target_options_free(struct target_options *options);

struct cgroup_folder {
	char path[PATH_MAX]; /* below the sysroot */
};

struct target {
	const struct target_options *options;
	const struct sysroot *root;
	enum target_kind kind;
	struct idlist cpus;    /* to measure on */
	struct idlist pids;    /* of a command, or of processes with their tree if asked */
	struct idlist threads; /* of those, as they were when it was prepared */
	VEC(struct cgroup_folder) cgroups;
	const char *cgroup_path; /* that of the first */
	int cgroup_fd;
	struct workload workload;
	uint64_t started;	/* monotonic */
	uint64_t first_started; /* before any target_renew() */
	int interruption;	/* the signal that asked us to stop, or 0 */
	bool signal_was_shared; /* the terminal sent it to the command too */
	int signal_fd;
	size_t pids_ended; /* the first so many are known to be gone */
	int pid_fd;	   /* of the next one */
	sigset_t old_signal_mask;
	struct inheritance inheritance;
};

/*
 * Checks the options, finds the CPUs, threads or cgroup, and forks the command. From here to
 * target_free(), SIGINT, SIGTERM and SIGHUP end the measurement and not the program; so call it
 * before starting threads. The caller calls target_free() even on failure.
 */
int target_prepare(struct target *target, const struct target_options *options,
		   const struct host *host, struct error *err);

/*
 * Lists the threads of processes again, and their descendants if those were asked for. Returns 1 if
 * there is a new one, 0 if not, or -ENOMEM.
 */
int target_find_new_tasks(struct target *target);

/*
 * Prepares a started target to be measured anew, from the processes in @target->pids. A command
 * counts as running processes from then on. target_start() comes next; the duration goes on.
 */
int target_renew(struct target *target, const struct host *host, struct error *err);

/* A descriptor of the folder that is now at @cgroup_path, or a negative errno. */
int target_open_cgroup(const struct target *target);

/* Lets the command run, and starts the duration. */
int target_start(struct target *target, struct error *err);

/*
 * Sleeps until @fd is readable (-1 for none), the monotonic @deadline has come, or the measurement
 * is over. Returns false once it is over.
 */
bool target_wait(struct target *target, int fd, uint64_t deadline);

/*
 * Asks a command that still runs to end. After an interruption it waits until the command has
 * ended, or until a second one insists. Returns the exit code to pass on: the command's, else 0.
 */
int target_finish(struct target *target);
void target_free(struct target *target);

/* Why target_wait() has returned false. */
enum end_reason target_end_reason(const struct target *target);

/* Tells the user, if @options has a way to. */
void target_say(const struct target_options *options, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool target_is_tasks(const struct target *target)
{
	return target_kind_is_tasks(target->kind);
}

static inline bool target_is_whole_cpus(const struct target *target)
{
	return target->kind == TARGET_MACHINE || target->kind == TARGET_CPUS;
}

/* The kernel follows one cgroup at most, so the processes of several are picked out like tasks. */
static inline bool target_is_one_cgroup(const struct target *target)
{
	return target->kind == TARGET_CGROUP && target->cgroups.count <= 1;
}

/* Fills in all that a recording of @target says of itself at its start. */
void target_begin_session(const struct target *target, struct session *session);

/* SIGINT, SIGTERM and, unless it is ignored as under nohup, SIGHUP. */
sigset_t target_stop_signals(void);

/* For target_prepare() and target_free(). */
int target_catch_signals(struct target *target, struct error *err);
void target_release_signals(struct target *target);
