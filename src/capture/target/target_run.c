/* Starts a measurement, and finds out when it is over. */
#include "capture/target/target.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/kernel_abi.h"
#include "base/units.h"

#define LIVENESS_INTERVAL (200 * NS_PER_MS) /* for kernels without pidfds */
#define INTERRUPT_GRACE NS_PER_SEC
#define TERMINATE_GRACE (10 * NS_PER_SEC)

int target_catch_signals(struct target *target, struct error *err)
{
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGCHLD);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as by nohup */
		sigaddset(&signals, SIGHUP);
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

static uint64_t end_time(const struct target *target)
{
	uint64_t duration = target->options->duration_ns;

	return duration ? add_saturating(target->started, duration) : UINT64_MAX;
}

static bool is_over(struct target *target)
{
	take_signals(target);
	return (target->options->command && workload_has_ended(&target->workload)) ||
	       target->interruption || monotonic_ns() >= end_time(target) ||
	       (target->kind == TARGET_PROCESSES && processes_have_ended(target));
}

/* Returns whether @fd is readable. */
static bool sleep_until(const struct target *target, int fd, uint64_t deadline)
{
	struct pollfd watched[] = { { fd, POLLIN, 0 },
				    { target->signal_fd, POLLIN, 0 },
				    { target->pid_fd, POLLIN, 0 } };
	uint64_t now = monotonic_ns(), left = deadline > now ? deadline - now : 0;
	struct timespec timeout = { (time_t)(left / NS_PER_SEC), (long)(left % NS_PER_SEC) };

	return ppoll(watched, ARRAY_SIZE(watched), &timeout, NULL) > 0 && watched[0].revents;
}

bool target_wait(struct target *target, int fd, uint64_t deadline)
{
	bool is_due = false;

	while (!is_over(target)) {
		uint64_t until = MIN_OF(deadline, end_time(target));

		if (is_due)
			return true;
		if (target->kind == TARGET_PROCESSES && target->pid_fd < 0)
			until = MIN_OF(until, monotonic_ns() + LIVENESS_INTERVAL);
		is_due = sleep_until(target, fd, until) || monotonic_ns() >= deadline;
	}
	return false;
}

static bool command_ends_within(struct target *target, uint64_t grace)
{
	uint64_t deadline = monotonic_ns() + grace;

	file_close(&target->pid_fd);
	while (!workload_has_ended(&target->workload) && monotonic_ns() < deadline) {
		sleep_until(target, -1, deadline);
		take_signals(target);
	}
	return !target->workload.pid;
}

/* It is never killed: a database may need its time, and its data matters more than our exit. */
int target_finish(struct target *target)
{
	struct workload *workload = &target->workload;
	int interruption = target->interruption;

	if (!target->options->command || !target->started || workload_has_ended(workload))
		return MAX_OF(workload->exit_code, 0);
	if (interruption && interruption != SIGTERM) {
		if (!target->signal_was_shared)
			workload_signal(workload, interruption);
		if (command_ends_within(target, INTERRUPT_GRACE))
			return workload->exit_code;
	}
	if (workload_signal(workload, SIGTERM) || !command_ends_within(target, TERMINATE_GRACE))
		return 0;
	/* Ending it when the time was up is what the user asked for, and no failure. */
	return !interruption && workload->exit_code == 128 + SIGTERM ? 0 : workload->exit_code;
}
