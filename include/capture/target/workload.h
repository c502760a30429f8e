/* A command that is forked early, so that events can be opened on it, and runs when told to. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "base/error.h"

struct workload {
	pid_t pid; /* 0 if there is none, or once it has been reaped */
	int channel;
	const char *name;
	int exit_code;	    /* as a shell would give it; -1 until it has ended */
	bool could_not_run; /* so the exit code is 126 or 127 */
};

struct workload_options {
	char *const *argv;
	const char *user;      /* NULL to stay who we are */
	bool stdout_to_stderr; /* standard output is taken by data */
	const sigset_t *signal_mask;
};

int workload_prepare(struct workload *workload, const struct workload_options *options,
		     struct error *err);
/* If the exec fails, so does this, and the exit code is 126 or 127. */
int workload_start(struct workload *workload, struct error *err);
/* Reaps it if it has ended, and says whether it has. */
bool workload_has_ended(struct workload *workload);
int workload_signal(const struct workload *workload, int signal);
/* One that was never started ends without running. */
void workload_free(struct workload *workload);
