/*
 * Saves the target's CPU time by the kernel's account, and the time that the samples stand for.
 *
 * A clock's ticks stand for their periods. Other events on tasks or on a cgroup stand for the time
 * that they ran. Those on whole CPUs run all the time, so a slow clock goes through the same filter
 * and shows how much of the target the filter let through.
 */
#include "capture/recorder/job.h"

#include "base/units.h"
#include "capture/target/cpu_account.h"
#include "machine/privilege.h"
#include "recording/payloads/cpu_coverage.h"

#define WITNESS_FREQUENCY 47
#define UPDATE_INTERVAL (200 * NS_PER_MS)
#define POST_INTERVAL NS_PER_SEC
/* Descendants that -p leaves out get a note from this much CPU time and share of the tree's. */
#define LEFT_OUT_LEAST (20 * NS_PER_MS)
#define LEFT_OUT_SHARE 0.1
#define NO_EVENT SIZE_MAX

struct cpu_times {
	struct recorder *recorder;
	struct cpu_account account;
	size_t clock;		    /* the event whose ticks are counted, or NO_EVENT */
	uint64_t periods;	    /* of its samples, or else the first measurement's; atomic */
	struct cpu_coverage posted; /* in all */
	uint64_t posted_at;
};

static size_t find_clock(const struct recorder *recorder)
{
	vec_foreach(event, &recorder->events)
		if (event->measurement != NO_MEASUREMENT && attr_is_clock(&event->attr))
			return (size_t)(event - recorder->events.items);
	return NO_EVENT;
}

static int add_witness(struct cpu_times *times)
{
	struct recorder *recorder = times->recorder;
	struct capture_event *event = event_list_add(&recorder->events, "cpu-clock",
						     PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);

	if (!event)
		return -ENOMEM;
	event_set_default_frequency(event, &recorder->host, WITNESS_FREQUENCY);
	event->attr.exclude_idle = 1;
	event->is_private = event->is_optional = event->checks_filter = true;
	times->clock = recorder->events.count - 1;
	return 0;
}

static int prepare(struct recorder *recorder, void *state)
{
	const struct target *target = &recorder->target;
	size_t clock = find_clock(recorder);
	struct cpu_times *times = state;

	/* The kernel's accounts are of whole processes, on all CPUs. */
	if (!recorder->measurements.count || target->options->tids.count ||
	    target->options->no_inherit ||
	    (target_is_whole_cpus(target) ? clock == NO_EVENT : target->options->cpus.count > 0))
		return JOB_IDLE;
	times->clock = clock;
	cpu_account_init(&times->account, target);
	return clock == NO_EVENT && recorder->may_filter ? add_witness(times) : 0;
}

static int update_account(struct cpu_times *times)
{
	struct recorder *recorder = times->recorder;
	struct idlist pids = { 0 };
	int ret = times->account.by_process ? recorder_list_pids(recorder, &pids) : 0;

	ret = ret ? ret : cpu_account_update(&times->account, &pids, &recorder->left_out);
	vec_free(&pids);
	return ret;
}

static bool is_periodic_on_tasks(const struct capture_event *event)
{
	return event->attr.inherit && event_is_periodic(event);
}

static bool stands_for_time(const struct cpu_times *times, size_t index)
{
	return times->clock == NO_EVENT ? times->recorder->events.items[index].measurement == 0
					: index == times->clock;
}

static int start(void *state, struct buffer *out)
{
	struct cpu_times *times = state;
	struct event_list *events = &times->recorder->events;

	if (times->clock != NO_EVENT && !events->items[times->clock].descriptors.count)
		times->clock = NO_EVENT;
	for (size_t i = 0; i < events->count; i++)
		if (stands_for_time(times, i))
			events->items[i].is_inspected |=
				i == times->clock || is_periodic_on_tasks(&events->items[i]);
	/* A command has not run yet. Any other target is running, but not yet sampled. */
	return times->recorder->target.kind == TARGET_COMMAND ? update_account(times) : 0;
}

static int add_period(void *state, const struct sample *sample, struct buffer *out)
{
	struct cpu_times *times = state;

	if (stands_for_time(times, sample->event->index))
		__atomic_fetch_add(&times->periods, sample_period(sample), __ATOMIC_RELAXED);
	return 0;
}

/* Events for different kinds of core take turns; any others run side by side. */
static struct reading read_events(const struct cpu_times *times)
{
	const struct event_list *events = &times->recorder->events;
	struct reading all = { 0 }, total;

	for (size_t i = 0; i < events->count; i++) {
		if (!stands_for_time(times, i) || events->items[i].is_filtered)
			continue;
		event_read_total(&events->items[i], &total);
		all.value += total.value;
		if (events->items[i].cpus.count)
			all.running_ns += total.running_ns;
		else
			all.running_ns = MAX_OF(all.running_ns, total.running_ns);
	}
	return all;
}

static struct cpu_coverage measure(const struct cpu_times *times)
{
	const struct event_list *events = &times->recorder->events;
	uint64_t periods = __atomic_load_n(&times->periods, __ATOMIC_RELAXED);
	struct cpu_coverage time = { times->account.target_ns, periods };
	struct reading reading = { 0 };

	for (size_t i = 0; i < events->count; i++)
		time.per_task |=
			stands_for_time(times, i) && is_periodic_on_tasks(&events->items[i]);
	if (times->clock == NO_EVENT || time.per_task)
		reading = read_events(times);
	/* Events on tasks also know of the descendants that nobody waited for. */
	time.target_ns = MAX_OF(time.target_ns, reading.running_ns);
	if (times->clock != NO_EVENT) {
		const struct perf_event_attr *attr = &events->items[times->clock].attr;

		time.tick_ns = attr->freq ? NS_PER_SEC / attr->sample_freq : attr->sample_period;
	} else if (time.per_task && periods < reading.value) {
		time.sampled_ns = (uint64_t)((double)reading.running_ns * (double)periods /
					     (double)reading.value);
	} else {
		time.sampled_ns = reading.running_ns;
	}
	return time;
}

static void post(struct cpu_times *times)
{
	struct cpu_coverage all = measure(times), latest = all;
	struct buffer json = { 0 };
	uint64_t now = monotonic_ns();

	all.target_ns = MAX_OF(all.target_ns, times->posted.target_ns);
	all.sampled_ns = MAX_OF(all.sampled_ns, times->posted.sampled_ns);
	latest.target_ns = all.target_ns - times->posted.target_ns;
	latest.sampled_ns = all.sampled_ns - times->posted.sampled_ns;
	cpu_coverage_encode(&latest, times->posted_at, &json);
	recorder_post(times->recorder, PAYLOAD_CPU_TIME, now, &json);
	times->posted = all;
	times->posted_at = now;
}

static int run(void *state, struct error *err)
{
	struct cpu_times *times = state;
	uint64_t woke = 0;
	int ret = update_account(times);

	times->posted_at = times->recorder->target.started;
	for (bool goes_on = true; !ret && goes_on;) {
		goes_on = recorder_rest(times->recorder, UPDATE_INTERVAL, &woke);
		ret = update_account(times);
		if (goes_on && monotonic_ns() - times->posted_at >= POST_INTERVAL)
			post(times);
	}
	return ret;
}

static int finish(void *state, struct buffer *out)
{
	struct cpu_times *times = state;
	uint64_t left_out = times->account.left_out_ns;
	double share;

	post(times);
	share = (double)left_out / (double)(left_out + times->posted.target_ns + 1);
	if (left_out >= LEFT_OUT_LEAST && share >= LEFT_OUT_SHARE)
		recorder_note(
			times->recorder, NOTE_WARNING, "descendants_left_out",
			"%s of the work was left out: it was done by child processes that were started before the recording (%s of CPU time). 'memtype record --tree' includes them.",
			format_percent(share).text, format_duration(left_out).text);
	return 0;
}

static void free_times(void *state)
{
	struct cpu_times *times = state;

	cpu_account_free(&times->account);
}

const struct recorder_job cpu_time_job = {
	.stage = JOB_COUNTS_SAMPLES,
	.state_size = sizeof(struct cpu_times),
	.prepare = prepare,
	.start = start,
	.sample = add_period,
	.run = run,
	.finish = finish,
	.free = free_times,
	.run_privileges = PRIVILEGE(CAP_SYS_PTRACE) | PRIVILEGE(CAP_DAC_READ_SEARCH),
};
