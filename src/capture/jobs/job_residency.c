/* Saves residency snapshots of a recording's target: early, and then less and less often. */
#include "capture/recorder/job.h"

#include "base/units.h"
#include "capture/scan/residency_scan.h"
#include "machine/privilege.h"
#include "machine/proc/process.h"

#define COMMAND_HEAD_START (25 * NS_PER_MS)
#define PAUSE_MIN (100 * NS_PER_MS)
#define PAUSE_MAX (60 * NS_PER_SEC)
/* All scans together may take this much CPU time, and beyond it one part in 300 of the time. */
#define FREE_CPU_TIME (50 * NS_PER_MS)
#define COMMAND_FREE_CPU_TIME (500 * NS_PER_MS) /* it is still growing, and may end soon */
#define REST_FACTOR 300
#define OVERTIME NS_PER_SEC /* that the first scan may add to the end of a recording */
#define MAPPINGS_MAX 4096
#define PLAN_MAPPINGS_MAX 65536 /* only those that are listed can be moved */

struct snapshots {
	struct recorder *recorder;

	/* For run() alone. The recorder's own description changes on another thread. */
	struct machine machine;
	struct memory_types types;
	struct memory_map map;
	uint64_t deadline; /* of a scan, once the recording is ending; else 0 */
	size_t count;
};

static int prepare(struct recorder *recorder, void *state)
{
	machine_init(&((struct snapshots *)state)->machine);
	return recorder->options->no_residency || recorder->options->skips_accesses ? JOB_IDLE : 0;
}

static int post(struct recorder *recorder, const struct residency *residency)
{
	struct buffer data = { 0 };
	int ret;

	residency_encode(residency, recorder->options->for_plan ? PLAN_MAPPINGS_MAX : MAPPINGS_MAX,
			 &data);
	ret = buffer_status(&data);
	if (!ret && data.size <= PAYLOAD_SIZE_MAX)
		recorder_post(recorder, PAYLOAD_RESIDENCY, residency->time, &data);
	buffer_free(&data);
	return ret;
}

/* The machine's counters alone, so that even the shortest recording has them. */
static int start(void *state, struct buffer *out)
{
	struct recorder *recorder = ((struct snapshots *)state)->recorder;
	struct residency residency = { .time = monotonic_ns() };
	struct error ignored = { 0 };
	int ret = memory_stats_read(&residency.machine, recorder->host.root, &ignored);

	if (!ret)
		ret = post(recorder, &residency);
	residency_free(&residency);
	return ret == -ENOMEM ? ret : 0;
}

/* Builds the map for the first snapshot, and again when memory has been added or removed. */
static int refresh_map(struct snapshots *snapshots, struct error *err)
{
	const struct recorder *recorder = snapshots->recorder;
	struct buffer iomem = { 0 };
	int ret = sysroot_read(recorder->host.root, &iomem, "/proc/iomem");
	bool is_same =
		!ret && snapshots->map.starts &&
		string_equal(buffer_string(&iomem), buffer_string(&snapshots->machine.iomem));

	buffer_free(&iomem);
	if (is_same)
		return 0;
	memory_map_free(&snapshots->map);
	machine_free(&snapshots->machine);
	ret = machine_read(&snapshots->machine, recorder->host.root, err);
	return ret ? ret
		   : memory_map_build(&snapshots->map, &snapshots->types, &snapshots->machine,
				      &recorder->options->overrides, err);
}

static bool goes_on(void *context, uint64_t bytes)
{
	struct snapshots *snapshots = context;

	if (recorder_sleep(snapshots->recorder, 0))
		return true;
	if (!snapshots->deadline)
		snapshots->deadline = monotonic_ns() + OVERTIME;
	return !snapshots->count && monotonic_ns() < snapshots->deadline;
}

static int take_snapshot(struct snapshots *snapshots, struct error *err)
{
	struct recorder *recorder = snapshots->recorder;
	const struct target *target = &recorder->target;
	struct residency residency = { 0 };
	struct idlist pids = { 0 };
	struct residency_request request = {
		.root = recorder->host.root,
		.machine = &snapshots->machine,
		.map = &snapshots->map,
		.pids = target_is_tasks(target) || target->cgroups.count > 1 ? &pids : NULL,
		.cgroup_path = target_is_one_cgroup(target) ? target->cgroup_path : NULL,
		.samples_pools = recorder->options->for_plan,
		.goes_on = goes_on,
		.context = snapshots,
	};
	int ret = refresh_map(snapshots, err);

	if (!ret && request.pids)
		ret = recorder_list_pids(recorder, &pids);
	/* The latest forks' records are still in the rings, but all below a command is its own. */
	if (!ret && target->kind == TARGET_COMMAND)
		ret = process_tree_extend(&pids, recorder->host.root);
	if (!ret)
		ret = residency_scan(&residency, &request, err);
	if (ret == -ENOENT && request.cgroup_path) { /* it may yet be made anew */
		residency_free(&residency);
		ret = 0;
	}
	/* A scan of a target that has just ended finds nothing, which is no snapshot. */
	if (!ret && (residency.processes.count || residency.charges.count)) {
		ret = post(recorder, &residency);
		snapshots->count++;
	}
	residency_free(&residency);
	vec_free(&pids);
	return ret;
}

/* A plan's readings follow what is held, so its next scan can wait until that is paid for too. */
static uint64_t next_pause(const struct snapshots *snapshots, uint64_t elapsed)
{
	const struct recorder *recorder = snapshots->recorder;
	uint64_t free_time =
		recorder->target.kind == TARGET_COMMAND ? COMMAND_FREE_CPU_TIME : FREE_CPU_TIME;
	uint64_t cpu_time = thread_cpu_ns();
	uint64_t pause = MIN_OF(MAX_OF(elapsed / 2, PAUSE_MIN), PAUSE_MAX);
	uint64_t next_cost =
		recorder->options->for_plan ? cpu_time / MAX_OF(snapshots->count, 1) : 0;
	uint64_t paid_for_at = excess_over(cpu_time + next_cost, free_time) * REST_FACTOR;

	return paid_for_at > elapsed + pause ? paid_for_at - elapsed : pause;
}

/* The samples are worth having without snapshots, so a failure here only leaves a note. */
static int run(void *state, struct error *err)
{
	struct snapshots *snapshots = state;
	struct recorder *recorder = snapshots->recorder;
	uint64_t started = monotonic_ns();
	struct error failure = { 0 };
	int ret;

	if (recorder->target.kind == TARGET_COMMAND &&
	    !recorder_sleep(recorder, COMMAND_HEAD_START))
		return 0;
	do
		ret = take_snapshot(snapshots, &failure);
	while (!ret && recorder_sleep(recorder, next_pause(snapshots, monotonic_ns() - started)));
	if (ret == -ECANCELED && !snapshots->count)
		recorder_note(
			recorder, NOTE_INFO, "residency_unfinished",
			"The recording ended before the first scan of resident memory did. Record for longer, or use 'memtype usage'.");
	else if (ret && ret != -ECANCELED)
		recorder_note(recorder, NOTE_WARNING, "residency_stopped",
			      "Snapshots of resident memory stopped: %s.",
			      error_message(&failure, ret));
	return 0;
}

static void free_snapshots(void *state)
{
	struct snapshots *snapshots = state;

	memory_map_free(&snapshots->map);
	memory_types_free(&snapshots->types);
	machine_free(&snapshots->machine);
}

const struct recorder_job residency_job = {
	.state_size = sizeof(struct snapshots),
	.prepare = prepare,
	.start = start,
	.run = run,
	.free = free_snapshots,
	.run_privileges = PRIVILEGES_PAGEMAP,
};
