/*
 * Keeps the list of a command's or a tree's processes true: strikes off those that have ended, and
 * looks in /proc for those whose FORK records were lost.
 */
#include "capture/recorder/job.h"

#include <stdatomic.h>

#include "base/units.h"
#include "machine/proc/process.h"
#include "recording/format/sideband.h"

#define CHECK_INTERVAL (500 * NS_PER_MS)
#define QUIET_TURNS 10	    /* between checks with no EXIT record: a zombie goes without one */
#define REST_PER_SEARCH 100 /* less than for a poll, since a missing process has no samples */

struct member_checks {
	struct recorder *recorder;
	atomic_bool has_lost_records, has_exits;
};

static int prepare(struct recorder *recorder, void *state)
{
	return target_is_tasks(&recorder->target) && !recorder->target.options->no_inherit
		       ? 0
		       : JOB_IDLE;
}

/* Without a filter, only the target's forks are recorded. */
static int take_record(void *state, const struct record *record, const struct origin *origin,
		       struct buffer *out)
{
	struct member_checks *checks = state;
	struct task_record task;

	if (record->type == PERF_RECORD_LOST)
		checks->has_lost_records = true;
	if (record->type == PERF_RECORD_EXIT)
		checks->has_exits = true;
	if (record->type != PERF_RECORD_FORK || checks->recorder->is_filtering ||
	    !task_record_decode(&task, record) || task.pid == task.parent_pid)
		return 0;
	return members_add(&checks->recorder->members, (int)task.pid, origin->time) < 0 ? -ENOMEM
											: 0;
}

static int end_the_gone(struct recorder *recorder)
{
	struct idlist pids = { 0 };
	int ret = members_list(&recorder->members, &pids);

	vec_foreach(pid, &pids)
		if (kill(*pid, 0) && errno == ESRCH)
			members_end(&recorder->members, *pid, monotonic_ns());
	vec_free(&pids);
	return ret;
}

/* The search stops at processes that are known, so those that are left out stay so. */
static int add_unannounced(struct recorder *recorder)
{
	struct idlist known = { 0 }, members = { 0 }, added = { 0 };
	struct process_stats found = { 0 };
	uint64_t now = monotonic_ns();
	int ret = members_list(&recorder->members, &members);

	vec_foreach(pid, &members)
		ret = ret ? ret : idlist_add(&known, *pid);
	vec_foreach(pid, &recorder->left_out)
		ret = ret ? ret : idlist_add(&known, *pid);
	ret = ret ? ret : process_tree_find(&found, recorder->host.root, &known);
	vec_foreach(process, &found)
		if (!ret &&
		    (idlist_has(&members, process->parent) || idlist_has(&added, process->parent)))
			ret = idlist_add(&added, process->pid);
	ret = ret ? ret : recorder_add_members(recorder, &added, now);
	vec_free(&known);
	vec_free(&members);
	vec_free(&added);
	vec_free(&found);
	return ret;
}

static int run(void *state, struct error *err)
{
	struct member_checks *checks = state;
	uint64_t woke = 0;
	int ret = 0;

	for (uint64_t turn = 1; !ret && recorder_rest(checks->recorder, CHECK_INTERVAL, &woke);
	     turn++) {
		if (atomic_exchange(&checks->has_exits, false) || turn % QUIET_TURNS == 0)
			ret = end_the_gone(checks->recorder);
		if (ret || !atomic_exchange(&checks->has_lost_records, false))
			continue;
		ret = add_unannounced(checks->recorder);
		recorder_sleep(checks->recorder, (thread_cpu_ns() - woke) * REST_PER_SEARCH);
		woke = 0;
	}
	return ret;
}

/* Names the oldest of the processes that outlive a command: a daemon's are mostly its children. */
static int note_survivors(void *state, struct buffer *out)
{
	struct recorder *recorder = ((struct member_checks *)state)->recorder;
	const struct target *target = &recorder->target;
	struct process_stat oldest = { 0 }, stat;
	struct idlist pids = { 0 };
	char name[64];
	int ret;

	if (target->kind != TARGET_COMMAND || target->workload.pid || target->interruption)
		return 0;
	ret = members_list(&recorder->members, &pids);
	vec_foreach(pid, &pids) {
		int result = process_stat_read(&stat, recorder->host.root, *pid);

		if (result == -ENOMEM)
			ret = result;
		if (!result && !process_has_ended(&stat) &&
		    (!oldest.pid || stat.start_ticks < oldest.start_ticks))
			oldest = stat;
	}
	vec_free(&pids);
	if (oldest.pid && !process_name_read(name, sizeof(name), recorder->host.root, oldest.pid))
		recorder_note(
			recorder, NOTE_WARNING, "command_left_processes",
			"The recording ended with the command, which left process %d (%s) running in the background. Follow that with 'memtype record -p %d --tree', or keep the program in the foreground.",
			oldest.pid, name, oldest.pid);
	return ret;
}

const struct recorder_job members_job = {
	.state_size = sizeof(struct member_checks),
	.prepare = prepare,
	.record = take_record,
	.run = run,
	.finish = note_survivors,
	.run_privileges = PRIVILEGES_PAGEMAP,
};
