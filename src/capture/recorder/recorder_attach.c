/*
 * Decides, for each event, whether the kernel follows the target with it, or whether it runs on
 * whole CPUs and the recorder picks out the target's records.
 *
 * An event on a task begins a whole period afresh in every thread, so short jobs get no samples. On
 * a CPU it has no such bias. An event that samples every occurrence has none anywhere, and would
 * slow all other processes down, so it stays on the tasks while that is cheap and misses nobody.
 *
 * The kernel starts and stops the events of a task or cgroup at each context switch. A plan has so
 * many that they would slow a server, and lengthen the CPU time that its forecast is a share of.
 */
#include "capture/recorder/recorder_private.h"

#include "machine/proc/namespaces.h"
#include "machine/proc/process.h"

/* Events on tasks take a descriptor for each thread and CPU, and are copied at every fork. */
#define TASK_PLACES_MAX 2048
#define TASK_CPUS_MAX 32
#define ATTEMPTS_ON_TASKS 3

/* Which events run on whole CPUs and are filtered. Each level includes those before it. */
enum filtering {
	FILTER_NOTHING,
	FILTER_PERIODIC,   /* events that sample one occurrence in many */
	FILTER_FREQUENT,   /* also faults, and the calls that change mappings */
	FILTER_EVERYTHING, /* also watchpoints and tracepoints with their fields */
};

static int check_namespaces(struct recorder *recorder)
{
	if (pid_namespace_is_foreign(recorder->host.root)) {
		if (target_is_tasks(&recorder->target))
			return error_set(recorder->err, EINVAL, FOREIGN_PROC_MESSAGE);
		recorder_note(
			recorder, NOTE_WARNING, "foreign_proc",
			"The recorder's /proc belonged to another PID namespace, so samples may be charged to the wrong processes. Record in the namespace of that /proc.");
	} else if (!target_is_tasks(&recorder->target) && !pid_namespace_is_initial()) {
		recorder_note(
			recorder, NOTE_WARNING, "pid_namespace",
			"The recorder ran in a PID namespace. Processes outside it appear as process 0, and the timer source cannot read them. Record in the host's namespace (docker run --pid=host).");
	}
	return 0;
}

int recorder_prepare_attach(struct recorder *recorder)
{
	const struct target *target = &recorder->target;

	/* The filter goes by process, so it cannot tell threads apart. */
	if (!recorder->options->per_task && !target->options->tids.count &&
	    !target->options->no_inherit && !target_is_whole_cpus(target))
		recorder->may_filter =
			!host_try_dummy(&recorder->host, -1, target->cpus.items[0], 0);
	return check_namespaces(recorder);
}

/* The lowest level at which @event runs on whole CPUs. */
static enum filtering filtering_of(const struct capture_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->type == PERF_TYPE_BREAKPOINT ||
	    (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW &&
	     !event->follows_data_mappings && !event->is_enabled_by_job))
		return FILTER_EVERYTHING;
	return event_is_periodic(event) ? FILTER_PERIODIC : FILTER_FREQUENT;
}

/* The events of a group are all filtered, or none is. Returns the index of the next group. */
static size_t assign_group(struct event_list *events, size_t first, enum filtering filtering)
{
	bool is_filtered = false;
	size_t end = first;

	do
		is_filtered |= filtering_of(&events->items[end++]) <= filtering;
	while (end < events->count && events->items[end].joins_group);
	for (size_t i = first; i < end; i++)
		events->items[i].is_filtered = is_filtered;
	return end;
}

static int open_with(struct recorder *recorder, enum filtering filtering)
{
	struct event_list *events = &recorder->events;
	bool measured_are_filtered = false;

	for (size_t i = 0; i < events->count;)
		i = assign_group(events, i, filtering);
	recorder->is_filtering = false;
	vec_foreach(event, events) {
		event_close(event);
		recorder->is_filtering |= event->is_filtered && !event->checks_filter;
		measured_are_filtered |= event->is_filtered && event->measurement != NO_MEASUREMENT;
	}
	vec_foreach(event, events)
		if (event->checks_filter)
			event->is_filtered = measured_are_filtered;
	/* The filter must hear of every fork, to tell when a stranger gets a member's pid. */
	events->items[recorder->tracking_event].is_filtered = recorder->is_filtering;
	*recorder->err = (struct error){ 0 };
	return event_list_open(events, &recorder->host, &recorder->target, OPEN_TO_SAMPLE,
			       recorder->err);
}

/* Returns 1 if a task has appeared meanwhile, which may or may not have inherited the events. */
static int open_and_look_again(struct recorder *recorder, enum filtering filtering)
{
	int ret = open_with(recorder, filtering);

	return ret ? ret : target_find_new_tasks(&recorder->target);
}

static int open_on_tasks(struct recorder *recorder)
{
	const struct target *target = &recorder->target;
	int ret = target_find_new_tasks(&recorder->target);

	if (ret < 0)
		return ret;
	if (!recorder->may_filter) {
		for (int attempt = 0; attempt < ATTEMPTS_ON_TASKS; attempt++) {
			ret = open_and_look_again(recorder, FILTER_NOTHING);
			if (ret <= 0)
				return ret;
		}
		recorder_note(
			recorder, NOTE_WARNING, "tasks_born_while_attaching",
			"The target kept starting threads or processes while the events were being opened, and some of those may have been missed.");
		return 0;
	}
	if (!recorder->options->for_plan && target->cpus.count <= TASK_CPUS_MAX &&
	    target->threads.count * target->cpus.count <= TASK_PLACES_MAX) {
		ret = open_and_look_again(recorder, FILTER_PERIODIC);
		if (ret <= 0 && ret != -EMFILE)
			return ret;
	}
	return open_with(recorder, FILTER_FREQUENT);
}

/* The hierarchy may have no perf_event controller, and IBS before Linux 6.2 follows no cgroup. */
static int open_on_cgroup(struct recorder *recorder)
{
	bool wants_cpus = !target_is_one_cgroup(&recorder->target) ||
			  (recorder->options->for_plan && recorder->may_filter);
	int ret = wants_cpus ? -EINVAL : open_with(recorder, FILTER_NOTHING);

	if (wants_cpus && !recorder->may_filter)
		return error_usage(
			recorder->err,
			"several cgroups are sampled on whole CPUs: run as root, and without --per-task");
	vec_foreach(event, &recorder->events)
		event->renewal_lock = &recorder->core->renewal_lock;
	if (recorder->may_filter && (ret == -ENOENT || ret == -EBADF || ret == -EINVAL))
		ret = open_with(recorder, FILTER_EVERYTHING);
	return ret;
}

int recorder_attach(struct recorder *recorder)
{
	struct recorder_private *core = recorder->core;

	core->filter =
		(struct record_filter){ &recorder->members, &recorder->events, &core->opened };
	if (target_is_tasks(&recorder->target))
		return open_on_tasks(recorder);
	return recorder->target.kind == TARGET_CGROUP ? open_on_cgroup(recorder)
						      : open_with(recorder, FILTER_NOTHING);
}

static int find_left_out(struct recorder *recorder)
{
	struct process_stats found = { 0 };
	int ret = process_tree_find(&found, recorder->host.root, &recorder->target.pids);

	vec_foreach(process, &found)
		ret = ret ? ret : idlist_add(&recorder->left_out, process->pid);
	vec_free(&found);
	return ret;
}

int recorder_find_members(struct recorder *recorder)
{
	struct target *target = &recorder->target;
	uint64_t since = target->kind == TARGET_COMMAND ? MEMBER_FROM_EXEC : 0;
	struct idlist pids = { 0 };
	int ret = 0;

	vec_foreach(event, &recorder->events)
		if (event->follows_data_mappings)
			event_list_enable(&(struct event_list){ event, 1 });
	/* Before /proc is read, so that each process is listed there or has a FORK record. */
	event_list_enable(
		&(struct event_list){ &recorder->events.items[recorder->tracking_event], 1 });
	if (target->kind == TARGET_CGROUP && recorder->is_filtering)
		ret = recorder_list_pids(recorder, &pids);
	else if (target->options->pids.count && !target->options->tree)
		ret = find_left_out(recorder);
	if (!ret)
		ret = target_find_new_tasks(target) < 0 ? -ENOMEM : 0;
	vec_foreach(pid, target_is_tasks(target) ? &target->pids : &pids)
		if (!ret && members_add(&recorder->members, *pid, since) < 0)
			ret = -ENOMEM;
	vec_free(&pids);
	return ret;
}

int recorder_list_pids(struct recorder *recorder, struct idlist *pids)
{
	if (target_is_tasks(&recorder->target))
		return members_list(&recorder->members, pids);
	if (target_is_whole_cpus(&recorder->target))
		return process_list_all(pids, recorder->host.root);
	/* One that is missing is being made anew. */
	vec_foreach(folder, &recorder->target.cgroups)
		if (cgroup_list_processes(recorder->host.root, folder->path, pids) == -ENOMEM)
			return -ENOMEM;
	return 0;
}

static int connect_descriptor(void *context, const struct descriptor *old, int fd, uint64_t id)
{
	struct recorder_private *core = context;
	int ret = record_rewriter_add_alias(&core->rewriter, id, old->id);

	return ret ? ret : rings_connect(&core->rings, old->cpu, fd);
}

int recorder_move_to_cgroup(struct recorder *recorder, int cgroup_fd)
{
	struct cgroup_move move = { &recorder->host, cgroup_fd, connect_descriptor,
				    recorder->core };
	int ret;

	record_rewriter_age_aliases(&recorder->core->rewriter);
	ret = event_list_move_to_cgroup(&recorder->events, &move);
	move.connect = NULL;
	ret = ret ? ret : event_list_move_to_cgroup(&recorder->stall_counters, &move);
	return ret || !recorder->counters ? ret
					  : event_list_move_to_cgroup(recorder->counters, &move);
}
