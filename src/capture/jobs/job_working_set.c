/*
 * For record --plan: saves the nodes' latencies, and the target's working set over growing spans.
 * A round clears the accessed bits once, and reads them as the time since then doubles.
 */
#include "capture/recorder/job.h"

#include "base/units.h"
#include "capture/scan/speed_scan.h"
#include "capture/scan/touch_scan.h"
#include "machine/proc/process.h"
#include "recording/payloads/memory_speed.h"

#define FIRST_SPAN (NS_PER_SEC / 64)
/* Lets the first scan of resident memory finish, which would hold up the earliest readings. */
#define HEAD_START (200 * NS_PER_MS)
#define PRESSURE_PAUSE (10 * NS_PER_SEC)
/* Rounds may take one part in 100 of the time. A first one that took less than this is free. */
#define FREE_CPU_TIME (250 * NS_PER_MS)
#define REST_FACTOR 100
/* The CPU sets a cleared bit in the target's own time. This is the cost in a virtual machine. */
#define SETTING_NS_PER_MIB 50000
/* With readings dearer than this, the span grows fourfold between them. */
#define DEAR_READING (10 * NS_PER_MS)

struct rounds {
	struct recorder *recorder;
	struct touch_scan *scan;
	struct idlist pids;
	struct working_set_reading reading;
	uint64_t started;
	uint64_t target_cost;	/* of the rounds before this one */
	uint64_t touched_bytes; /* in this one */
};

static int prepare(struct recorder *recorder, void **state)
{
	struct rounds *rounds;

	if (!recorder->options->for_plan)
		return 0;
	rounds = calloc(1, sizeof(*rounds));
	if (!rounds)
		return -ENOMEM;
	*state = rounds;
	rounds->recorder = recorder;
	rounds->scan = touch_scan_new(recorder->host.root);
	return rounds->scan ? 0 : -ENOMEM;
}

static int post(struct recorder *recorder, enum payload_kind kind, struct buffer *data)
{
	int ret = buffer_status(data);

	if (!ret && data->size <= PAYLOAD_SIZE_MAX)
		recorder_post(recorder, kind, monotonic_ns(), data);
	buffer_free(data);
	return ret;
}

static int start(void *state, struct buffer *out)
{
	struct recorder *recorder = ((struct rounds *)state)->recorder;
	struct memory_speed speed = { 0 };
	struct buffer json = { 0 };
	int ret = memory_speed_scan(&speed, &recorder->host.machine, recorder->host.root);

	memory_speed_encode(&speed, &json);
	vec_free(&speed.nodes);
	json.failed |= ret != 0;
	return post(recorder, PAYLOAD_MEMORY_SPEED, &json);
}

static int list_target(struct rounds *rounds)
{
	const struct target *target = &rounds->recorder->target;

	rounds->pids.count = 0;
	return target_is_tasks(target) || target->kind == TARGET_CGROUP
		       ? recorder_list_pids(rounds->recorder, &rounds->pids)
		       : process_list_all(&rounds->pids, target->root);
}

static int take_reading(struct rounds *rounds)
{
	struct buffer data = { 0 };
	int ret = list_target(rounds);

	ret = ret ? ret : touch_scan_read(rounds->scan, &rounds->pids, &rounds->reading);
	if (ret || !rounds->reading.processes.count)
		return ret;
	rounds->touched_bytes = 0;
	vec_foreach(mapping, &rounds->reading.mappings)
		rounds->touched_bytes += mapping->touched_bytes;
	working_set_encode(&rounds->reading, &data);
	return post(rounds->recorder, PAYLOAD_WORKING_SET, &data);
}

static uint64_t setting_cost(const struct rounds *rounds)
{
	bool clears_all = touch_scan_method(rounds->scan) == TOUCH_CLEAR_REFS;

	return clears_all ? rounds->touched_bytes / MIB * SETTING_NS_PER_MIB : 0;
}

/* A round near the end would cost as much as any, and replace the long spans with short ones. */
static bool may_begin_round(const struct rounds *rounds)
{
	uint64_t duration = rounds->recorder->options->target.duration_ns;
	uint64_t elapsed = monotonic_ns() - rounds->started;
	uint64_t cost = thread_cpu_ns() + rounds->target_cost + setting_cost(rounds);
	uint64_t free_time = rounds->reading.round ? 0 : FREE_CPU_TIME;

	return (cost - MIN_OF(cost, free_time)) * REST_FACTOR <= elapsed &&
	       (!duration || elapsed < duration / 4 * 3);
}

/* Short rounds catch a program's changing phases, and long ones the pages that it seldom uses. */
static uint64_t round_length(uint32_t round)
{
	static const uint64_t seconds[] = { 1, 16, 4, 64 };

	return seconds[round < ARRAY_SIZE(seconds) ? round : 2 + round % 2] * NS_PER_SEC;
}

/* Returns 1 if the recording goes on. */
static int run_round(struct rounds *rounds)
{
	/* Where spans grow fourfold, every other round reads between those of the one before. */
	uint64_t next = FIRST_SPAN << rounds->reading.round % 2;
	uint64_t before = monotonic_ns(), cleared, span = 0;
	int ret = touch_scan_clear(rounds->scan, &rounds->pids);
	bool goes_on = true;

	cleared = (before + monotonic_ns()) / 2;
	while (!ret && goes_on) {
		uint64_t now = monotonic_ns() - cleared, cpu_time = thread_cpu_ns();

		goes_on = recorder_sleep(rounds->recorder, next - MIN_OF(next, now));
		now = monotonic_ns() - cleared;
		if (goes_on || now > span + span / 4)
			ret = take_reading(rounds);
		span = now;
		if (next >= round_length(rounds->reading.round) && may_begin_round(rounds))
			break;
		next *= thread_cpu_ns() - cpu_time > DEAR_READING ? 4 : 2;
		while (next < monotonic_ns() - cleared + span / 2)
			next *= 2;
	}
	rounds->target_cost += setting_cost(rounds);
	rounds->reading.round++;
	return ret ? ret : goes_on;
}

static bool must_keep_off(const struct rounds *rounds)
{
	if (touch_scan_method(rounds->scan) != TOUCH_CLEAR_REFS ||
	    !memory_is_under_pressure(rounds->recorder->host.root, &rounds->pids))
		return false;
	recorder_note(
		rounds->recorder, NOTE_WARNING, "memory_pressure",
		"The working set was not measured while memory was short: this kernel has no page_idle, and clear_refs would make pages in use look old to reclaim.");
	return true;
}

/* The samples are worth having alone, so a failure here only leaves a note. */
static int run(void *state, struct error *err)
{
	struct rounds *rounds = state;
	int ret = recorder_sleep(rounds->recorder, HEAD_START);

	rounds->started = monotonic_ns();
	while (ret > 0 && !(ret = list_target(rounds)))
		ret = must_keep_off(rounds) ? recorder_sleep(rounds->recorder, PRESSURE_PAUSE)
					    : run_round(rounds);
	if (ret == -EACCES)
		recorder_note(
			rounds->recorder, NOTE_WARNING, "working_set_denied",
			"The working set was not measured, since the target's accessed bits could not be cleared. Run as root, or add CAP_DAC_OVERRIDE.");
	return ret == -ENOMEM ? ret : 0;
}

static void free_rounds(void *state)
{
	struct rounds *rounds = state;

	touch_scan_free(rounds->scan);
	vec_free(&rounds->pids);
	working_set_reading_free(&rounds->reading);
	free(rounds);
}

const struct recorder_job working_set_job = {
	.prepare = prepare,
	.start = start,
	.run = run,
	.free = free_rounds,
	.run_privileges = PRIVILEGES_TOUCH_SCAN,
};
