#include "capture/target/workload.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "machine/privilege.h"
#include "machine/proc/process.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNAL_BASE 128

/* What the child tells us, once when it is ready and again if its exec fails. */
struct outcome {
	enum {
		STEP_DONE,
		STEP_USER,
		STEP_EXEC
	} failed_step;
	int number;
};

void inheritance_read(struct inheritance *inheritance)
{
	pthread_sigmask(SIG_SETMASK, NULL, &inheritance->blocked);
	sigemptyset(&inheritance->ignored);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigaddset(&inheritance->ignored, number);
	}
	for (unsigned int resource = 0; resource < RLIM_NLIMITS; resource++)
		getrlimit(resource, &inheritance->limits[resource]);
}

/* Just before the exec, since until then the child needs our descriptors and blocked signals. */
static void restore_inheritance(const struct inheritance *inheritance)
{
	for (unsigned int resource = 0; resource < RLIM_NLIMITS; resource++)
		setrlimit(resource, &inheritance->limits[resource]);
	for (int number = 1; number < NSIG; number++)
		signal(number, sigismember(&inheritance->ignored, number) == 1 ? SIG_IGN : SIG_DFL);
	sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
}

static int become(const struct passwd *user)
{
	if (initgroups(user->pw_name, user->pw_gid) ||
	    setresgid(user->pw_gid, user->pw_gid, user->pw_gid) ||
	    setresuid(user->pw_uid, user->pw_uid, user->pw_uid) ||
	    setenv("HOME", user->pw_dir, 1) || setenv("USER", user->pw_name, 1) ||
	    setenv("LOGNAME", user->pw_name, 1))
		return errno_result();
	return 0;
}

static int check_executable(const char *path)
{
	struct stat status;

	if (access(path, X_OK) || stat(path, &status))
		return errno;
	return S_ISREG(status.st_mode) ? 0 : EACCES;
}

/* Finds a mistyped command before the previous recording is renamed to make room. */
static int look_for(const char *name)
{
	const char *folders = getenv("PATH");
	int number = ENOENT;

	if (strchr(name, '/'))
		return check_executable(name);
	while (folders && number) {
		int length = (int)strcspn(folders, ":"), found;
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%.*s%s%s", length, folders, length ? "/" : "", name);
		found = check_executable(path);
		if (!found || (found == EACCES && access(path, F_OK) == 0))
			number = found;
		folders = folders[length] ? folders + length + 1 : NULL;
	}
	return getenv("PATH") ? number : 0;
}

static _Noreturn void run_child(const struct workload_options *options, const struct passwd *user,
				int channel)
{
	struct outcome outcome = { STEP_USER, user ? -become(user) : 0 };
	char go;

	if (!outcome.number)
		outcome.number = -privilege_disinherit();
	if (!outcome.number)
		outcome = (struct outcome){ STEP_EXEC, look_for(options->argv[0]) };
	if (!outcome.number) {
		if (options->stdout_to_stderr)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		if (file_write(channel, &(struct outcome){ STEP_DONE, 0 }, sizeof(outcome)) ||
		    file_read(channel, &go, 1) != 1)
			_exit(EXIT_CANNOT_RUN);
		restore_inheritance(options->inheritance);
		execvp(options->argv[0], options->argv);
		outcome.number = errno;
	}
	file_write(channel, &outcome, sizeof(outcome));
	_exit(EXIT_CANNOT_RUN);
}

static void reap(struct workload *workload, int flags)
{
	struct cpu_times times;
	struct rusage usage;
	int status;

	if (!workload->pid || wait4(workload->pid, &status, flags, &usage) != workload->pid)
		return;
	times = cpu_times_of(&usage);
	workload->cpu_time = (struct cpu_time){ true, times.user_ns, times.system_ns };
	workload->pid = 0;
	workload->exit_code =
		WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static int hear_outcome(struct workload *workload, struct error *err)
{
	struct outcome outcome = { STEP_DONE, 0 };

	/* A successful exec closes the channel without writing to it. */
	if (file_read(workload->channel, &outcome, sizeof(outcome)) != sizeof(outcome) ||
	    outcome.failed_step == STEP_DONE)
		return 0;
	reap(workload, 0);
	workload->exit_code = -1;
	if (outcome.failed_step == STEP_USER && outcome.number == EPERM)
		return privilege_explain(err, PRIVILEGE(CAP_SETUID) | PRIVILEGE(CAP_SETGID),
					 "--user");
	if (outcome.failed_step == STEP_USER)
		return error_system(err, outcome.number,
				    "cannot give up privileges for the command");
	workload->exit_code = outcome.number == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	workload->could_not_run = true;
	return error_system(err, outcome.number, "cannot run %s", workload->name);
}

static const struct passwd *find_user(const char *name)
{
	const struct passwd *user = getpwnam(name);
	uint64_t id;

	return user || parse_u64(name, &id) || id > UINT32_MAX ? user : getpwuid((uid_t)id);
}

int workload_prepare(struct workload *workload, const struct workload_options *options,
		     struct error *err)
{
	const struct passwd *user = options->user ? find_user(options->user) : NULL;
	int ends[2];
	pid_t pid;

	*workload = (struct workload){ .channel = -1, .name = options->argv[0], .exit_code = -1 };
	if (options->user && !user)
		return error_usage(err, "--user: there is no user '%s'", options->user);
	if (user && getuid() != 0)
		return error_set(err, EPERM,
				 "--user is for root: run it with sudo, or leave --user out");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_system(err, errno, "cannot start %s", workload->name);
	pid = fork();
	if (pid == 0) {
		close(ends[0]);
		run_child(options, user, ends[1]);
	}
	workload->channel = ends[0];
	workload->pid = MAX_OF(pid, 0);
	close(ends[1]);
	return pid < 0 ? error_system(err, errno, "cannot start %s", workload->name)
		       : hear_outcome(workload, err);
}

int workload_start(struct workload *workload, struct error *err)
{
	int ret = send(workload->channel, "", 1, MSG_NOSIGNAL) == 1
			  ? hear_outcome(workload, err)
			  : error_system(err, errno, "%s ended before it could be started",
					 workload->name);

	file_close(&workload->channel);
	return ret;
}

bool workload_has_ended(struct workload *workload)
{
	reap(workload, WNOHANG);
	return !workload->pid;
}

struct cpu_time workload_cpu_time(const struct workload *workload, const struct sysroot *root)
{
	struct process_stat stat;

	if (!workload->pid)
		return workload->cpu_time;
	if (process_stat_read(&stat, root, workload->pid))
		return (struct cpu_time){ 0 };
	return (struct cpu_time){ true, stat.own.user_ns + stat.reaped.user_ns,
				  stat.own.system_ns + stat.reaped.system_ns };
}

int workload_signal(const struct workload *workload, int signal)
{
	if (kill(workload->pid, signal) == 0)
		return 0;
	/* It runs as another user. */
	if (errno == EPERM && !privilege_raise(CAP_KILL) && kill(workload->pid, signal) == 0)
		return 0;
	return errno_result();
}

void workload_free(struct workload *workload)
{
	if (workload->channel < 0)
		return;
	file_close(&workload->channel);
	reap(workload, 0);
}
