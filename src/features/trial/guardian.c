/*
 * A second process, which backs out when memory grows too near to the limit, or when memtype is
 * suspended or killed. Its own session and name keep a kill of memtype's group, or by name, off it.
 */
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "features/trial/trial.h"

#define WATCH_MS 20
#define SILENCE_MAX (10 * NS_PER_SEC)

static void watch(const struct trial *trial)
{
	struct changes *changes = trial->changes;
	uint64_t deadline = changes->deadline;

	if (deadline && monotonic_ns() > deadline && changes->alarm != STOP_UNATTENDED) {
		changes->alarm = STOP_UNATTENDED;
		trial_undo(trial, &(double){ 0 });
	} else if (deadline && !trial->moves_pages && limit_is_too_tight(trial)) {
		/* memtype may be lowering it just now, so the OOM killer is left to that. */
		changes->alarm = changes->alarm ? changes->alarm : STOP_MEMORY_GREW;
		limit_lift(trial);
	}
}

static _Noreturn void guard(const struct trial *trial, int fd)
{
	int null = open("/dev/null", O_RDWR);
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "trial-guardian");
	for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
		dup2(null, standard);
	while (poll(&(struct pollfd){ fd, POLLIN }, 1, WATCH_MS) <= 0)
		watch(trial);
	if (trial_undo(trial, &(double){ 0 }) && trial->changes->has_journal)
		unlink(trial->journal);
	/* A command's cgroup can go only after its last process, which may outlive memtype. */
	if (scope_remove(trial) && !fork())
		while (scope_remove(trial))
			sleep(1);
	_exit(0);
}

int guardian_start(struct trial *trial)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) || (trial->guardian = fork()) < 0)
		return error_system(&trial->cli->err, errno,
				    "cannot start the process that guards the trial");
	close(ends[!trial->guardian]);
	if (!trial->guardian)
		guard(trial, ends[0]);
	trial->guardian_fd = ends[1];
	return 0;
}

int guardian_check(struct trial *trial)
{
	if (trial->changes->alarm)
		return trial_stop(trial, trial->changes->alarm);
	if (poll(&(struct pollfd){ trial->guardian_fd }, 1, 0) > 0)
		return error_set(&trial->cli->err, ECHILD,
				 "the process that guards the trial has ended");
	trial->changes->deadline = monotonic_ns() + SILENCE_MAX;
	return 0;
}

void guardian_end(struct trial *trial)
{
	if (trial->guardian > 0) {
		close(trial->guardian_fd);
		waitpid(trial->guardian, NULL, 0);
	}
	scope_remove(trial);
}
