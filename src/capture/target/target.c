/* Finds what is to be measured. */
#include "capture/target/target.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "machine/proc/namespaces.h"
#include "machine/proc/process.h"

enum target_kind target_options_kind(const struct target_options *options)
{
	if (options->pids.count || options->tids.count)
		return TARGET_PROCESSES;
	if (options->cgroup)
		return TARGET_CGROUP;
	if (options->cpus.count)
		return TARGET_CPUS;
	if (options->all_cpus)
		return TARGET_MACHINE;
	return options->command ? TARGET_COMMAND : TARGET_UNKNOWN;
}

static int check_options(const struct target_options *options, struct error *err)
{
	if (options->pids.count && (options->all_cpus || options->cgroup))
		return error_usage(err, "-p cannot be combined with -a or -G: choose one target");
	if (options->tids.count && (options->pids.count || options->all_cpus || options->cgroup))
		return error_usage(err,
				   "-t cannot be combined with -p, -a or -G: choose one target");
	if (options->more_cgroups.count && !options->takes_many_cgroups)
		return error_usage(
			err,
			"one cgroup applies to all events: run memtype once for each cgroup, or record several with --plan");
	if (options->tree && !options->pids.count)
		return error_usage(
			err,
			"--tree is for -p: add -p PIDS. A command's descendants are always included");
	if (options->user && !options->command)
		return error_usage(err, "--user is for a command: add -- COMMAND");
	if (target_options_kind(options) == TARGET_UNKNOWN)
		return error_usage(
			err, "name what to measure: -- COMMAND, -p PIDS, -G CGROUP, -C CPUS or -a");
	return 0;
}

static int find_cpus(struct target *target, const struct idlist *online, struct error *err)
{
	const struct idlist *wanted = target->options->cpus.count ? &target->options->cpus : online;

	vec_foreach(cpu, wanted) {
		if (!idlist_has(online, *cpu))
			return error_set(
				err, ENODEV,
				"CPU %d is not online; /sys/devices/system/cpu/online lists those that are",
				*cpu);
		if (idlist_add(&target->cpus, *cpu))
			return -ENOMEM;
	}
	return 0;
}

static int explain_missing(const struct target *target, int id, struct error *err)
{
	struct idlist outer = { 0 };
	struct buffer text = { 0 };

	if (!pid_namespace_find_inner(target->root, id, &outer))
		idlist_format(&outer, &text);
	if (text.size)
		error_format(
			err, false,
			"there is no process %d here, but that is what %s %.100s is called inside its container: give the number that it has here",
			id, outer.count > 1 ? "each of the processes" : "process", text.data);
	else
		error_format(
			err, false, "there is no process %d%s", id,
			pid_namespace_is_initial()
				? ""
				: " in this PID namespace; for a process of the host, run memtype there (docker run --pid=host)");
	vec_free(&outer);
	buffer_free(&text);
	return -ESRCH;
}

/* A thread's id stands for its whole process. */
static int add_process(struct target *target, int id, struct error *err)
{
	struct process_status status;
	int ret = process_status_read(&status, target->root, id);

	if (ret)
		return ret == -ENOMEM ? ret : explain_missing(target, id, err);
	return idlist_add(&target->pids, status.pid);
}

static int add_tree_and_threads(struct target *target)
{
	bool was_command = target_options_kind(target->options) == TARGET_COMMAND;
	int ret = target->options->tree || (was_command && target->started)
			  ? process_tree_extend(&target->pids, target->root)
			  : 0;

	vec_foreach(pid, &target->pids)
		ret = ret ? ret : process_list_threads(&target->threads, target->root, *pid);
	return ret;
}

static int find_processes(struct target *target, struct error *err)
{
	const struct target_options *options = target->options;
	int ret = 0;

	if (target->kind == TARGET_PROCESSES && pid_namespace_is_foreign(target->root))
		return error_set(err, EINVAL, FOREIGN_PROC_MESSAGE);
	vec_foreach(id, options->tids.count ? &options->tids : &options->pids)
		ret = ret ? ret : add_process(target, *id, err);
	vec_foreach(tid, &options->tids)
		ret = ret ? ret : idlist_add(&target->threads, *tid);
	return ret || options->tids.count ? ret : add_tree_and_threads(target);
}

int target_find_new_tasks(struct target *target)
{
	struct idlist known = target->threads;
	bool has_new = false;
	int ret;

	if (target->kind != TARGET_PROCESSES || target->options->tids.count ||
	    target->options->no_inherit)
		return 0;
	target->threads = (struct idlist){ 0 };
	ret = add_tree_and_threads(target);
	vec_foreach(tid, &target->threads)
		has_new |= !idlist_has(&known, *tid);
	vec_free(&known);
	return ret ? ret : has_new;
}

static int find_cgroup(struct target *target, const char *name, struct error *err)
{
	struct cgroup_folder *folder = vec_push(&target->cgroups);

	return folder ? cgroup_find(target->root, name, folder->path, err) : -ENOMEM;
}

int target_open_cgroup(const struct target *target)
{
	return sysroot_open(target->root, O_RDONLY | O_DIRECTORY, "%s", target->cgroup_path);
}

static int open_cgroup(struct target *target, struct error *err)
{
	int ret = find_cgroup(target, target->options->cgroup, err);

	vec_foreach(name, &target->options->more_cgroups)
		ret = ret ? ret : find_cgroup(target, *name, err);
	if (ret)
		return ret;
	target->cgroup_path = target->cgroups.items[0].path;
	target->cgroup_fd = target_open_cgroup(target);
	if (target->cgroup_fd < 0)
		return error_system(err, -target->cgroup_fd, "cannot open %s", target->cgroup_path);
	return 0;
}

static int fork_command(struct target *target, struct error *err)
{
	const struct target_options *options = target->options;
	struct workload_options workload = { options->command, options->user,
					     options->stdout_to_stderr, &target->inheritance };
	int ret = workload_prepare(&target->workload, &workload, err);

	if (!ret && options->command_cgroup &&
	    (ret = cgroup_add_process(target->root, options->command_cgroup, target->workload.pid)))
		return error_system(err, -ret, "cannot put the command in %s",
				    options->command_cgroup);
	if (ret || target->kind != TARGET_COMMAND)
		return ret;
	ret = idlist_add(&target->pids, target->workload.pid);
	return ret ? ret : idlist_add(&target->threads, target->workload.pid);
}

int target_prepare(struct target *target, const struct target_options *options,
		   const struct host *host, struct error *err)
{
	int ret;

	*target = (struct target){
		.options = options,
		.root = host->root,
		.kind = target_options_kind(options),
		.cgroup_fd = -1,
		.workload = { .channel = -1, .exit_code = -1 },
		.signal_fd = -1,
		.pid_fd = -1,
	};
	if (options->inheritance)
		target->inheritance = *options->inheritance;
	else
		inheritance_read(&target->inheritance);
	ret = check_options(options, err);
	ret = ret ? ret : find_cpus(target, &host->machine.online_cpus, err);
	ret = ret ? ret : find_processes(target, err);
	if (!ret && options->cgroup)
		ret = open_cgroup(target, err);
	ret = ret ? ret : target_catch_signals(target, err);
	return ret || !options->command ? ret : fork_command(target, err);
}

int target_renew(struct target *target, const struct host *host, struct error *err)
{
	/* If a service is being restarted just now, the recorder finds its new cgroup later. */
	int cgroup_fd = target->kind == TARGET_CGROUP ? target_open_cgroup(target) : -1;

	if (cgroup_fd >= 0) {
		file_close(&target->cgroup_fd);
		target->cgroup_fd = cgroup_fd;
	}
	if (target->kind == TARGET_COMMAND)
		target->kind = TARGET_PROCESSES;
	file_close(&target->pid_fd);
	target->pids_ended = target->cpus.count = 0;
	if (target_find_new_tasks(target) < 0)
		return -ENOMEM;
	return find_cpus(target, &host->machine.online_cpus, err);
}

void target_free(struct target *target)
{
	if (!target->options)
		return;
	workload_free(&target->workload);
	target_release_signals(target);
	file_close(&target->cgroup_fd);
	file_close(&target->pid_fd);
	vec_free(&target->cpus);
	vec_free(&target->pids);
	vec_free(&target->threads);
	vec_free(&target->cgroups);
}

/* Our own options are left out too, since some, such as --pre, take a command line. */
char *const *target_options_words(const struct target_options *options, char *const *argv,
				  char *brief[TARGET_BRIEF_WORDS])
{
	if (!argv || options->saves_arguments)
		return argv;
	brief[0] = argv[0];
	brief[1] = argv[1];
	brief[2] = options->command ? "--" : NULL;
	brief[3] = options->command ? options->command[0] : NULL;
	brief[4] = NULL;
	return brief;
}

void target_options_free(struct target_options *options)
{
	vec_free(&options->cpus);
	vec_free(&options->pids);
	vec_free(&options->tids);
	vec_free(&options->more_cgroups);
}

void target_begin_session(const struct target *target, struct session *session)
{
	struct buffer words = { 0 }; /* the command line, the pids, the cgroup or the CPUs */

	*session = (struct session){
		.version = MEMTYPE_VERSION,
		.target = target->kind,
		.recorder_pid = getpid(),
		.wall_time = (uint64_t)time(NULL),
		.start = monotonic_ns(),
	};
	if (target_options_kind(target->options) == TARGET_COMMAND)
		for (char *const *word = target->options->command;
		     *word && (!words.size || target->options->saves_arguments); word++)
			buffer_printf(&words, "%s%s", words.size ? " " : "", *word);
	else if (target->kind == TARGET_CGROUP)
		buffer_add_string(&words, target->options->cgroup);
	else if (target->options->tids.count)
		idlist_format(&target->options->tids, &words);
	else
		idlist_format(target->kind == TARGET_PROCESSES ? &target->options->pids
							       : &target->cpus,
			      &words);
	vec_foreach(name, &target->options->more_cgroups)
		buffer_printf(&words, ",%s", *name);
	string_copy(session->target_text, sizeof(session->target_text), buffer_string(&words));
	buffer_free(&words);
}
