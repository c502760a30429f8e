/* Saves residency snapshots of a recording's target: early, and then less and less often. */
#include "capture/recorder/job.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/scan/residency_scan.h"
#include "machine/privilege.h"

#define COMMAND_HEAD_START (25 * NS_PER_MS)
#define PAUSE_MIN (100 * NS_PER_MS)
#define PAUSE_MAX (60 * NS_PER_SEC)
/* All scans together may take this much CPU time, and beyond it one part in 50 of the time. */
#define FREE_CPU_TIME (500 * NS_PER_MS)
#define REST_FACTOR 50
#define OVERTIME NS_PER_SEC /* that the first scan may add to the end of a recording */
#define MAPPINGS_MAX 4096

/*
 * Records come ring by ring, so an exit may be seen before its fork. Adding them up works in any
 * order.
 */
struct member {
	uint64_t pid;
	int64_t threads; /* started less exited */
};

/* An open /proc folder keeps referring to the same process, even when its pid is reused. */
struct first_member {
	pid_t pid;
	int folder;
};

struct snapshots {
	struct recorder *recorder;
	VEC(struct first_member) first_members;
	pthread_mutex_t lock;
	struct hash members; /* that the target has started; under the lock */

	/* For run() alone. The recorder's own description changes on another thread. */
	struct machine machine;
	struct memory_types types;
	struct memory_map map;
	uint64_t deadline; /* of a scan, once the recording is ending; else 0 */
	size_t count;
};

static int prepare(struct recorder *recorder, void **state)
{
	struct snapshots *snapshots;

	if (recorder->options->no_residency || recorder->options->skips_accesses)
		return 0;
	snapshots = calloc(1, sizeof(*snapshots));
	if (!snapshots)
		return -ENOMEM;
	snapshots->recorder = recorder;
	snapshots->members = HASH_INIT(struct member, sizeof(uint64_t));
	pthread_mutex_init(&snapshots->lock, NULL);
	machine_init(&snapshots->machine);
	*state = snapshots;
	vec_foreach(pid, &recorder->target.pids) {
		struct first_member *first = vec_push(&snapshots->first_members);

		if (!first)
			return -ENOMEM;
		first->pid = *pid;
		first->folder = sysroot_open(recorder->host.root, O_PATH, "/proc/%d", *pid);
	}
	return 0;
}

static int post(struct recorder *recorder, const struct residency *residency)
{
	struct buffer data = { 0 };
	int ret;

	residency_encode(residency, MAPPINGS_MAX, &data);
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

/* Follows the very processes that inherit the events, even daemons that leave their parent. */
static int on_record(void *state, const struct record *record, const struct origin *origin,
		     struct buffer *out)
{
	struct snapshots *snapshots = state;
	struct cursor body = record_body(record);
	struct member *member;
	uint64_t pid;

	if ((record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_EXIT) ||
	    !target_is_tasks(&snapshots->recorder->target))
		return 0;
	pid = cursor_u32(&body);
	pthread_mutex_lock(&snapshots->lock);
	member = hash_insert(&snapshots->members, &pid);
	if (member && !(member->threads += record->type == PERF_RECORD_FORK ? 1 : -1))
		hash_remove(&snapshots->members, member);
	pthread_mutex_unlock(&snapshots->lock);
	return member ? 0 : -ENOMEM;
}

/* The records of the latest forks are still in the rings, but all below a command is its own. */
static int add_descendants(const struct sysroot *root, pid_t pid, struct idlist *pids)
{
	struct buffer text = { 0 };
	int ret = sysroot_read(root, &text, "/proc/%d/task/%d/children", pid, pid);
	char *rest = text.data;

	if (ret != -ENOMEM)
		ret = 0;
	while (!ret && rest) {
		pid_t child = name_number(strsep(&rest, " "), "");

		if (child > 0 && !idlist_has(pids, child) && !(ret = idlist_add(pids, child)))
			ret = add_descendants(root, child, pids);
	}
	buffer_free(&text);
	return ret;
}

static int list_members(struct snapshots *snapshots, struct idlist *pids)
{
	const struct recorder *recorder = snapshots->recorder;
	int ret = 0;

	vec_foreach(first, &snapshots->first_members) {
		if (ret || faccessat(first->folder, "stat", F_OK, 0))
			continue;
		ret = idlist_add(pids, first->pid);
		if (!ret && recorder->target.kind == TARGET_COMMAND)
			ret = add_descendants(recorder->host.root, first->pid, pids);
	}
	pthread_mutex_lock(&snapshots->lock);
	hash_foreach(struct member, member, &snapshots->members)
		if (!ret && member->threads > 0)
			ret = idlist_add(pids, (int)member->pid);
	pthread_mutex_unlock(&snapshots->lock);
	return ret;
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
		.pids = target_is_tasks(target) ? &pids : NULL,
		.cgroup_path = target->kind == TARGET_CGROUP ? target->cgroup_path : NULL,
		.goes_on = goes_on,
		.context = snapshots,
	};
	int ret = refresh_map(snapshots, err);

	if (!ret && request.pids)
		ret = list_members(snapshots, &pids);
	if (!ret)
		ret = residency_scan(&residency, &request, err);
	/*
	 * A scan of a target that has just ended finds nothing. That is no snapshot, so it is
	 * dropped.
	 */
	if (!ret && (residency.processes.count || residency.charges.count)) {
		ret = post(recorder, &residency);
		snapshots->count++;
	}
	residency_free(&residency);
	vec_free(&pids);
	return ret;
}

static uint64_t next_pause(uint64_t elapsed, uint64_t cpu_time)
{
	uint64_t pause = MIN_OF(MAX_OF(elapsed / 2, PAUSE_MIN), PAUSE_MAX);
	uint64_t paid_for_at = (cpu_time - MIN_OF(cpu_time, FREE_CPU_TIME)) * REST_FACTOR;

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
	while (!ret &&
	       recorder_sleep(recorder, next_pause(monotonic_ns() - started, thread_cpu_ns())));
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

	vec_foreach(first, &snapshots->first_members)
		file_close(&first->folder);
	vec_free(&snapshots->first_members);
	hash_free(&snapshots->members);
	pthread_mutex_destroy(&snapshots->lock);
	memory_map_free(&snapshots->map);
	memory_types_free(&snapshots->types);
	machine_free(&snapshots->machine);
	free(snapshots);
}

const struct recorder_job residency_job = {
	.prepare = prepare,
	.start = start,
	.record = on_record,
	.run = run,
	.free = free_snapshots,
	.run_privileges = PRIVILEGES_PAGEMAP,
};
