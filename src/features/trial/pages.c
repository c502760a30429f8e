/* Squeezes a workload by sending its cold pages to another node, with move's mover and journal. */
#include <sched.h>
#include <unistd.h>

#include "features/move/journal.h"
#include "features/move/mover.h"
#include "features/trial/trial.h"

#define SLICE_BYTES (32 * MIB)
#define RATE (512 * MIB)
#define CPUS_MAX 8192

static bool may_run_on(const struct trial *trial, const struct idlist *pids, int node)
{
	cpu_set_t allowed[CPUS_MAX / CPU_SETSIZE];

	vec_foreach(pid, pids) {
		if (sched_getaffinity(*pid, sizeof(allowed), allowed))
			continue;
		for (size_t cpu = 0; cpu < trial->host.machine.cpus.count; cpu++)
			if (trial->host.machine.cpus.items[cpu].node == node &&
			    CPU_ISSET_S(cpu, sizeof(allowed), allowed))
				return true;
	}
	return false;
}

/* Makes the plan's node the only slow one of @map. DRAM is slow only from another socket. */
static int choose_node(struct trial *trial, struct memory_map *map, const struct idlist *pids)
{
	const struct slow_tier *tier = plan_tier(&trial->plan);
	bool is_any_socket = string_equal(tier->name, "socket"), is_found = false;

	vec_foreach(node, &map->nodes) {
		bool fits = (is_any_socket ? node->tier == TIER_DRAM && node->home == node->id
					   : node->id == tier->node) &&
			    !may_run_on(trial, pids, node->id);

		node->tier = fits ? TIER_SLOW : node->tier == TIER_SLOW ? TIER_UNKNOWN : node->tier;
		is_found |= fits;
	}
	return is_found
		       ? 0
		       : error_set(
				 &trial->cli->err, ENODEV,
				 "%s is not slow for this workload, which may run on its CPUs: bind the workload to one socket, and try another",
				 tier->title);
}

static int survey(struct trial *trial, const struct idlist *pids)
{
	struct live_map live = { 0 };
	const struct survey_request request = {
		trial->root,  &live.machine,	     &live.map,
		&trial->plan, { 0, KEEP_FREE_PART }, .progress = trial->cli->progress
	};
	struct error *err = &trial->cli->err;
	int ret = live_map_read(trial->cli, &live, &trial->request.map);

	ret = ret ? ret : choose_node(trial, &live.map, pids);
	ret = ret ? ret : survey_run(&trial->survey, &request, err);
	live_map_free(&live);
	vec_foreach(process, &trial->survey.set.processes)
		if (!ret && !idlist_has(pids, process->pid))
			ret = error_set(
				err, EINVAL,
				"the recording is of process %d, which is not in the target",
				process->pid);
	return ret || !trial->survey.lacks_room
		       ? ret
		       : error_set(
				 err, ENOSPC,
				 "the slow node has too little free memory: try a larger size with --fast");
}

/* A fixed placement is tried, so its forecast is used. A step moves an equal part of it. */
int pages_lay_out(struct trial *trial)
{
	struct move_set *set = &trial->survey.set;
	struct slowdown worst = plan_forecast(&trial->plan, 0).slowdown;
	struct idlist pids = { 0 };
	int ret = scope_list_processes(trial, &pids);

	ret = ret ? ret : survey(trial, &pids);
	vec_free(&pids);
	if (ret)
		return ret;
	for (; set->runs.count && vec_last(&set->runs)->is_promotion; set->runs.count--)
		trial->stray_bytes += (double)move_run_bytes(vec_last(&set->runs));
	trial->stray_bytes += (double)(trial->survey.held_bytes[HOLD_POLICY] +
				       trial->survey.held_bytes[HOLD_CPUSET] +
				       trial->survey.held_bytes[HOLD_MAPPING_CHANGED]);
	trial->pages_left = (double)move_set_bytes(set);
	if (!set->runs.count)
		return error_set(
			&trial->cli->err, ENODATA,
			"no page would leave DRAM: 'memtype move' with the same options shows why");
	for (size_t i = 0; i < trial->step_count; i++) {
		double done = (double)(i + 1) / (double)trial->step_count;
		double part = done * (1 - fmin(trial->plan.detail.placement.share, 1));

		trial->steps[i] = (struct phase){
			trial->plan.total.answer.bytes + (1 - done) * trial->pages_left,
			NAN,
			{ part * worst.estimate, part * worst.low, part * worst.high }
		};
	}
	return 0;
}

/* An older journal's moves are not the trial's to take back, so it adds to none. */
static int write_journal(struct trial *trial)
{
	int ret = access(trial->journal, F_OK)
			  ? journal_write(trial->journal, &trial->survey.set, &trial->cli->err)
			  : error_set(&trial->cli->err, EEXIST,
				      "%s exists: name another with --journal", trial->journal);

	trial->changes->has_journal = !ret;
	return ret;
}

int pages_squeeze(struct trial *trial, const struct phase *step)
{
	const struct mover_options options = { trial->root, RATE, { 0, KEEP_FREE_PART } };
	double goal = step->dram_bytes - trial->plan.total.answer.bytes;
	double slice_goal = fmax(goal, trial->pages_left - SLICE_BYTES);
	struct move_set *set = &trial->survey.set,
			slice = { .processes = set->processes, .mappings = set->mappings };
	int ret = trial->changes->has_journal ? 0 : write_journal(trial);

	while (!ret && trial->pages_left > slice_goal && trial->next_run < set->runs.count) {
		struct move_run *run = &set->runs.items[trial->next_run], front = *run;

		front.end = MIN_OF(run->end, ALIGN_UP(run->start + 1, HUGE_PAGE_BYTES));
		run->start = front.end;
		trial->next_run += run->start == run->end;
		trial->pages_left -= (double)move_run_bytes(&front);
		trial->sent_bytes += (double)move_run_bytes(&front);
		ret = move_set_add_run(&slice, front);
	}
	ret = ret ? ret : mover_run(&slice, &options, &trial->cli->err);
	vec_free(&slice.runs);
	if (ret)
		return ret == -EINTR ? trial_stop(trial, STOP_SIGNAL) : ret;
	return trial->pages_left > goal && trial->next_run < set->runs.count;
}

bool pages_restore(const struct trial *trial, double *returned_bytes)
{
	const struct mover_options options = { trial->root, RATE, .is_undo = true };
	const uint64_t *failed;
	struct move_set set = { 0 };
	struct error err = { 0 };
	bool is_restored;
	int ret;

	if (!trial->changes->has_journal)
		return true;
	ret = journal_read(&set, trial->journal, &err);
	move_set_reverse(&set);
	/* No signal may leave the pages where they are. */
	for (bool is_due = !ret; is_due; is_due = ret == -EINTR)
		ret = mover_run(&set, &options, &err);
	vec_foreach(run, &set.runs)
		*returned_bytes += (double)run->moved_bytes;
	failed = set.failed_bytes;
	is_restored = !ret && !(failed[FAILURE_BUSY] + failed[FAILURE_SHARED] +
				failed[FAILURE_NO_MEMORY] + failed[FAILURE_OTHER]);
	move_set_free(&set);
	return is_restored;
}
