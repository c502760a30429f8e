/* Starts a measurement, and finds out when it is over. */
#include "capture/target/target.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/kernel_abi.h"
#include "base/units.h"
#include "machine/proc/process.h"

#define LIVENESS_INTERVAL (200 * NS_PER_MS) /* for kernels without pidfds */
#define SILENT_WAIT (250 * NS_PER_MS)
#define TERMINATE_GRACE (10 * NS_PER_SEC)

sigset_t target_stop_signals(void)
{
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	return signals;
}

int target_catch_signals(struct target *target, struct error *err)
{
	sigset_t signals = target_stop_signals();

	sigaddset(&signals, SIGCHLD);
	signal(SIGCHLD, SIG_DFL); /* if it were ignored, the command's status would be too */
	target->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (target->signal_fd < 0)
		return error_system(err, errno, "cannot catch signals");
	pthread_sigmask(SIG_BLOCK, &signals, &target->old_signal_mask);
	return 0;
}

static void take_signals(struct target *target)
{
	struct signalfd_siginfo info;

	while (read(target->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		target->interruption = (int)info.ssi_signo;
		target->signal_was_shared = info.ssi_code == SI_KERNEL;
	}
}

void target_release_signals(struct target *target)
{
	if (target->signal_fd < 0)
		return;
	take_signals(target);
	file_close(&target->signal_fd);
	pthread_sigmask(SIG_SETMASK, &target->old_signal_mask, NULL);
}

int target_start(struct target *target, struct error *err)
{
	target->started = monotonic_ns();
	if (target->first_started)
		return 0;
	target->first_started = target->started;
	return target->workload.pid ? workload_start(&target->workload, err) : 0;
}

/* One process is watched at a time: all must end, so the order does not matter. */
static bool processes_have_ended(struct target *target)
{
	for (; target->pids_ended < target->pids.count; target->pids_ended++) {
		int pid = target->pids.items[target->pids_ended];
		struct pollfd ended = { .events = POLLIN };

		if (target->pid_fd < 0)
			target->pid_fd = (int)syscall(SYS_pidfd_open, pid, 0);
		ended.fd = target->pid_fd;
		if (ended.fd >= 0 ? poll(&ended, 1, 0) <= 0 : kill(pid, 0) == 0 || errno != ESRCH)
			return false;
		file_close(&target->pid_fd);
	}
	return true;
}

static bool threads_have_ended(const struct target *target)
{
	vec_foreach(tid, &target->options->tids)
		if (sysroot_exists(target->root, "/proc/%d", *tid))
			return false;
	return target->options->tids.count;
}

static uint64_t end_time(const struct target *target)
{
	uint64_t duration = target->options->duration_ns;

	return duration
		       ? add_saturating(target->first_started + target->options->delay_ns, duration)
		       : UINT64_MAX;
}

static bool is_over(struct target *target)
{
	take_signals(target);
	return (target->options->command && workload_has_ended(&target->workload)) ||
	       target->interruption || monotonic_ns() >= end_time(target) ||
	       (target->kind == TARGET_PROCESSES && processes_have_ended(target)) ||
	       threads_have_ended(target);
}

enum end_reason target_end_reason(const struct target *target)
{
	if (target->interruption)
		return END_SIGNAL;
	return monotonic_ns() >= end_time(target) ? END_DURATION : END_TARGET_ENDED;
}

/* Returns whether @fd is readable. */
static bool sleep_until(const struct target *target, int fd, uint64_t deadline)
{
	struct pollfd watched[] = { { fd, POLLIN, 0 },
				    { target->signal_fd, POLLIN, 0 },
				    { target->pid_fd, POLLIN, 0 } };
	struct timespec timeout = timespec_from_ns(excess_over(deadline, monotonic_ns()));

	return ppoll(watched, ARRAY_SIZE(watched), &timeout, NULL) > 0 && watched[0].revents;
}

bool target_wait(struct target *target, int fd, uint64_t deadline)
{
	bool is_due = false;

	while (!is_over(target)) {
		uint64_t until = MIN_OF(deadline, end_time(target));

		if (is_due)
			return true;
		if ((target->kind == TARGET_PROCESSES && target->pid_fd < 0) ||
		    target->options->tids.count)
			until = MIN_OF(until, monotonic_ns() + LIVENESS_INTERVAL);
		is_due = sleep_until(target, fd, until) || monotonic_ns() >= deadline;
	}
	return false;
}

void target_say(const struct target_options *options, const char *format, ...)
{
	char text[512];
	va_list args;

	if (!options->say)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	options->say(options->say_context, text);
}

/* Waits until the command has ended, the deadline has come, or we are interrupted anew. */
static bool command_ends_by(struct target *target, uint64_t deadline)
{
	int earlier = target->interruption;

	target->interruption = 0;
	while (!workload_has_ended(&target->workload) && !target->interruption &&
	       monotonic_ns() < deadline) {
		sleep_until(target, -1, deadline);
		take_signals(target);
	}
	if (!target->interruption)
		target->interruption = earlier;
	return !target->workload.pid;
}

/* One Ctrl-C can arrive twice, as through timeout(1), so signals mean nothing new just yet. */
static bool command_ends_at_once(struct target *target)
{
	uint64_t deadline = monotonic_ns() + SILENT_WAIT;

	while (!command_ends_by(target, deadline))
		if (monotonic_ns() >= deadline)
			return false;
	return true;
}

/* A script's background jobs start with SIGINT ignored. Such a command would never end by it. */
static bool command_cannot_hear(const struct target *target, int signal)
{
	struct process_status status;

	if (!sigismember(&target->inheritance.ignored, signal) || target->signal_was_shared)
		return false;
	process_status_read(&status, target->root, target->workload.pid);
	return status.ignored_signals >> (signal - 1) & 1;
}

static bool command_ends_by_interruption(struct target *target)
{
	const struct workload *workload = &target->workload;
	int signal = target->interruption;

	if (command_cannot_hear(target, signal) ||
	    (!target->signal_was_shared && workload_signal(workload, signal)))
		return false;
	if (command_ends_at_once(target))
		return true;
	target_say(target->options,
		   "waiting for %s (pid %d) to shut down; press Ctrl-C again to send it SIGTERM",
		   workload->name, workload->pid);
	return command_ends_by(target, UINT64_MAX);
}

static bool command_ends_by_termination(struct target *target)
{
	const struct workload *workload = &target->workload;

	if (workload_signal(workload, SIGTERM))
		return false;
	if (command_ends_at_once(target))
		return true;
	target_say(target->options,
		   "sent SIGTERM to %s (pid %d), and waiting up to %d seconds for it to end",
		   workload->name, workload->pid, (int)(TERMINATE_GRACE / NS_PER_SEC));
	return command_ends_by(target, monotonic_ns() + TERMINATE_GRACE);
}

/* It is never killed: a database may need its time, and its data matters more than our exit. */
int target_finish(struct target *target)
{
	struct workload *workload = &target->workload;
	bool was_interrupted = target->interruption;

	if (!target->options->command || !target->started || workload_has_ended(workload))
		return MAX_OF(workload->exit_code, 0);
	file_close(&target->pid_fd);
	if (was_interrupted && command_ends_by_interruption(target))
		return workload->exit_code;
	if (!command_ends_by_termination(target)) {
		target_say(target->options, "%s (pid %d) has not ended, and is left running",
			   workload->name, workload->pid);
		return 0;
	}
	/* Ending it when the time was up is what the user asked for, and no failure. */
	return !was_interrupted && workload->exit_code == 128 + SIGTERM ? 0 : workload->exit_code;
}
