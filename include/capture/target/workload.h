/* A command that is forked early, so that events can be opened on it, and runs when told to. */
#pragma once

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/error.h"
#include "machine/sysroot.h"

/* What our own caller gave us, which a command gets too, whatever we have changed since. */
struct inheritance {
	sigset_t blocked;
	sigset_t ignored;
	struct rlimit limits[RLIM_NLIMITS];
};

/* Of a command and of the children that it has waited for. */
struct cpu_time {
	bool is_known;
	uint64_t user_ns;
	uint64_t system_ns;
};

struct workload {
	pid_t pid; /* 0 if there is none, or once it has been reaped */
	int channel;
	const char *name;
	int exit_code;		  /* as a shell would give it; -1 until it has ended */
	bool could_not_run;	  /* so the exit code is 126 or 127 */
	struct cpu_time cpu_time; /* once it has ended */
};

struct workload_options {
	char *const *argv;
	const char *user;      /* NULL to stay who we are */
	bool stdout_to_stderr; /* standard output is taken by data */
	const struct inheritance *inheritance;
};

void inheritance_read(struct inheritance *inheritance);

int workload_prepare(struct workload *workload, const struct workload_options *options,
		     struct error *err);
/* If the exec fails, so does this, and the exit code is 126 or 127. */
int workload_start(struct workload *workload, struct error *err);
/* Reaps it if it has ended, and says whether it has. */
bool workload_has_ended(struct workload *workload);
/* So far. While it runs, the kernel gives it in whole clock ticks. */
struct cpu_time workload_cpu_time(const struct workload *workload, const struct sysroot *root);
int workload_signal(const struct workload *workload, int signal);
/* One that was never started ends without running. */
void workload_free(struct workload *workload);
