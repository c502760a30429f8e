/* Reads the workload's progress, CPU time, refaults and stalls. */
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "features/trial/trial.h"

/* Less than the guardian waits for us. */
#define ANSWER_TIME (8 * NS_PER_SEC)

/* In a group of its own, which a Ctrl-C does not reach and which can be ended whole. */
static int spawn_shell(const char *command, int output, pid_t *pid)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t none;
	int number;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&files);
	number = posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
	number = number ? number
			: posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null",
							   O_RDONLY, 0);
	number = number ? number
			: posix_spawn(pid, "/bin/sh", &files, &attributes,
				      (char *[]){ "sh", "-c", (char *)command, NULL }, environ);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return -number;
}

static int read_counter(struct trial *trial, double *counter)
{
	uint64_t deadline = monotonic_ns() + ANSWER_TIME;
	struct error *err = &trial->cli->err;
	char text[64] = "", *end;
	int ends[2] = { -1, -1 }, ret = pipe2(ends, O_CLOEXEC | O_NONBLOCK) ? errno_result() : 0;
	ssize_t got = -1;
	pid_t pid = 0;

	ret = ret ? ret : spawn_shell(trial->progress, ends[1], &pid);
	file_close(&ends[1]);
	for (size_t size = 0; !ret && got && target_wait(&trial->target, ends[0], deadline) &&
			      monotonic_ns() < deadline;
	     size += (size_t)MAX_OF(got, 0))
		got = read(ends[0], text + size, sizeof(text) - 1 - size);
	file_close(&ends[0]);
	if (ret)
		return error_system(err, -ret, "cannot run the --progress command");
	kill(-pid, SIGKILL);
	waitpid(pid, NULL, 0);
	if (got && monotonic_ns() < deadline)
		return trial_stop(trial,
				  trial->target.interruption ? STOP_SIGNAL : STOP_TARGET_ENDED);
	if (got)
		return error_set(err, ETIME, "the --progress command gave no answer in %s",
				 format_duration(ANSWER_TIME).text);
	*counter = strtod(text, &end);
	if (end == text || *text_trim(end) || !isfinite(*counter))
		return error_set(
			err, EINVAL,
			"the --progress command must print one number, such as the requests served so far, and it printed '%s'",
			text_trim(text));
	return 0;
}

void meter_init(struct trial *trial)
{
	struct meter *meter = &trial->meter;

	/* A command's own account would count our other children, the runs of --progress. */
	*meter = (struct meter){ { .root = trial->root,
				   .kind = trial->moves_pages ? TARGET_PROCESSES : TARGET_CGROUP,
				   .cgroup_path = trial->pinned } };
	cpu_account_init(&meter->account, &meter->accounted);
}

static int read_cpu_time(struct meter *meter, const struct trial *trial, double *seconds)
{
	struct cpu_time run = workload_cpu_time(&trial->target.workload, trial->root);
	struct idlist pids = { 0 };
	int ret = meter->account.by_process && !trial->repeats ? scope_list_processes(trial, &pids)
							       : 0;

	if (ret != -ENOMEM)
		ret = cpu_account_update(&meter->account, &pids, &(struct idlist){ 0 });
	*seconds = trial->repeats
			   ? meter->totals.cpu + (double)(run.user_ns + run.system_ns) / NS_PER_SEC
			   : (double)meter->account.target_ns / NS_PER_SEC;
	vec_free(&pids);
	return ret;
}

static void read_faults(const struct trial *trial, struct block *now)
{
	const struct slow_tier *tier = plan_tier(&trial->plan);
	double file_seconds = tier->file_seconds * (1 - tier->busy_saving);
	int64_t stall = cgroup_memory_stall_time(trial->root, trial->pinned);
	struct cgroup_memory memory;

	cgroup_memory_read(&memory, trial->root, trial->pinned);
	now->stall = stall < 0 ? NAN : (double)stall / NS_PER_SEC;
	now->refaults = (double)(memory.file_refaults + memory.anonymous_refaults);
	now->wait = (double)memory.file_refaults * file_seconds +
		    (double)memory.anonymous_refaults * fmin(tier->anonymous_seconds, file_seconds);
}

int meter_read(struct trial *trial, struct block *block)
{
	struct block now = { .stall = NAN }, last = trial->meter.totals;
	uint64_t asked = monotonic_ns();
	int ret = trial->progress ? read_counter(trial, &now.work) : 0;

	now.seconds = (double)(asked + monotonic_ns()) / 2 / NS_PER_SEC;
	ret = ret ? ret : read_cpu_time(&trial->meter, trial, &now.cpu);
	if (!trial->moves_pages)
		read_faults(trial, &now);
	if (!trial->progress)
		now.work = trial->repeats ? last.work + 1 : now.cpu;
	trial->meter.totals = now;
	/* PSI leaves out the refaults of pages that were never active. */
	*block = (struct block){
		now.seconds - last.seconds, now.work - last.work,
		now.cpu - last.cpu,	    now.refaults - last.refaults,
		now.stall - last.stall,	    fmax(now.wait - last.wait, now.stall - last.stall)
	};
	if (!ret && last.seconds > 0 && block->work < 0)
		return error_set(
			&trial->cli->err, EINVAL,
			"the counter of --progress fell from %.15g to %.15g: it must be a total, and the service must not restart",
			last.work, now.work);
	return ret;
}
