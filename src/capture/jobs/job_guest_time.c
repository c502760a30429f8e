/*
 * Says how much of the target's CPU time was spent inside virtual machines, where only IBS sees
 * accesses. The kernel turns PEBS off on entry to a guest, and the timer cannot follow its code.
 */
#include "capture/recorder/job.h"

#include "base/units.h"
#include "machine/proc/process.h"

#define INTERVAL NS_PER_SEC
#define NOTEWORTHY (100 * NS_PER_MS)

/* Times in guests, in nanoseconds. */
struct guest_time {
	struct recorder *recorder;
	uint64_t on_cpus, of_processes; /* at the last look, since boot */
	uint64_t unseen;
};

static int read_processes(struct recorder *recorder, uint64_t *ns)
{
	struct idlist pids = { 0 };
	int ret = recorder_list_pids(recorder, &pids);

	*ns = 0;
	vec_foreach(pid, &pids) {
		struct process_stat stat;

		if (process_stat_read(&stat, recorder->host.root, *pid) == -ENOMEM)
			ret = -ENOMEM;
		*ns += stat.guest_ns;
	}
	vec_free(&pids);
	return ret;
}

/* The processes are read only on a machine that has run guests since the last look. */
static int look(struct guest_time *time)
{
	const struct target *target = &time->recorder->target;
	uint64_t of_processes, elapsed;
	struct system_stat cpus;
	int ret = system_stat_read(&cpus, target->root, &target->cpus);

	if (ret || cpus.guest_ns <= time->on_cpus)
		return ret;
	elapsed = cpus.guest_ns - time->on_cpus;
	time->on_cpus = cpus.guest_ns;
	if (!target_is_whole_cpus(target)) {
		ret = read_processes(time->recorder, &of_processes);
		elapsed = MIN_OF(elapsed, excess_over(of_processes, time->of_processes));
		time->of_processes = of_processes;
	}
	time->unseen += elapsed;
	return ret;
}

static int prepare(struct recorder *recorder, void *state)
{
	if (!recorder->measurements.count)
		return JOB_IDLE;
	return measurement_has(recorder->measurements.items, TRAIT_SEES_GUESTS) ? JOB_IDLE : 0;
}

static int start(void *state, struct buffer *out)
{
	struct guest_time *time = state;
	int ret = look(time);

	time->unseen = 0;
	return ret;
}

static int run(void *state, struct error *err)
{
	struct guest_time *time = state;
	int ret = 0;

	for (bool goes_on = true; !ret && goes_on;) {
		goes_on = recorder_sleep(time->recorder, INTERVAL);
		ret = look(time);
	}
	if (time->unseen >= NOTEWORTHY)
		recorder_note(
			time->recorder, NOTE_WARNING, "guest_time_unseen",
			"The target spent %s of CPU time inside virtual machines, whose accesses are in none of the shares. 'memtype usage' shows where their memory is, and AMD's IBS can sample them from the host.",
			format_duration(time->unseen).text);
	return ret;
}

const struct recorder_job guest_time_job = {
	.state_size = sizeof(struct guest_time),
	.prepare = prepare,
	.start = start,
	.run = run,
};
