/*
 * Following every mmap and munmap costs a process a quarter of its speed if it does little else,
 * and fills the file. When one does that, this job stops the events that follow changes of data
 * mappings, and reads /proc/PID/maps from time to time until it is worth trying them again.
 *
 * Executable mappings stay on the tracking event, and are always followed.
 */
#include "capture/recorder/job.h"

#include <stdatomic.h>

#include "base/hash.h"
#include "base/units.h"
#include "capture/jobs/maps_poll.h"
#include "capture/scan/process_list.h"
#include "machine/privilege.h"

/* A process may make this many changes a second for ever: 0.7 GiB of file an hour. */
#define CHANGES_A_SECOND 2000
/* Beyond that rate, a start-up may bring this many, and this many that repeat a recent address. */
#define BURST_CHANGES 65536
#define BURST_REPEATS 2048
#define RECENT_ADDRESSES 256

#define PAUSE_LEAST (8 * NS_PER_SEC)
#define PAUSE_MOST (64 * NS_PER_SEC)
#define POLL_INTERVAL (250 * NS_PER_MS)
#define POLL_REST_FACTOR 200 /* polling takes at most one part in this many of the time */
#define POLL_NS_A_BYTE 10000 /* and writes at most 100 kB a second */

/* What a process has done beyond its rate. */
struct excess {
	uint64_t pid;
	uint64_t changes, repeats;
};

struct storms {
	struct recorder *recorder;
	size_t data_event;
	struct hash excesses;
	uint64_t recent[RECENT_ADDRESSES];
	uint64_t forgiven_at;
	uint64_t pause_ns;
	_Atomic uint64_t paused_until; /* 0 while the events run; only run() resets it */
};

/* Data mappings move to an event of their own, which can be stopped. */
static int prepare(struct recorder *recorder, void **state)
{
	struct perf_event_attr *tracking;
	struct capture_event *event;
	struct storms *storms;

	if (!recorder->measurements.count)
		return 0;
	*state = storms = calloc(1, sizeof(*storms));
	event = event_list_add(&recorder->events, "dummy:u", PERF_TYPE_SOFTWARE,
			       PERF_COUNT_SW_DUMMY);
	if (!storms || !event)
		return -ENOMEM;
	storms->recorder = recorder;
	storms->forgiven_at = monotonic_ns();
	storms->data_event = recorder->events.count - 1;
	storms->excesses = HASH_INIT(struct excess, sizeof(uint64_t));
	tracking = &recorder->events.items[recorder->tracking_event].attr;
	tracking->mmap_data = 0;
	event->is_private = event->follows_data_mappings = true;
	event->attr.sample_period = 1;
	event->attr.exclude_kernel = event->attr.exclude_hv = 1;
	event->attr.mmap2 = event->attr.mmap_data = 1;
	return 0;
}

static void switch_events(struct recorder *recorder, bool is_on)
{
	vec_foreach(event, &recorder->events) {
		struct capture_event copy = *event;
		struct event_list one = { &copy, 1 };

		copy.attr.enable_on_exec = 0; /* that exec is long past */
		if (event->follows_data_mappings && is_on)
			event_list_enable(&one);
		else if (event->follows_data_mappings)
			event_list_disable(&one);
	}
}

static void begin_pause(struct storms *storms)
{
	switch_events(storms->recorder, false);
	storms->pause_ns = MIN_OF(MAX_OF(2 * storms->pause_ns, PAUSE_LEAST), PAUSE_MOST);
	storms->paused_until = monotonic_ns() + storms->pause_ns;
	recorder_note(
		storms->recorder, NOTE_INFO, "mappings_polled",
		"A process changed its mappings thousands of times a second. To spare it, data mappings were then read at intervals and not followed call by call, so samples in short-lived ones may be charged to [unknown] or to an earlier mapping. Memory types are not affected.");
}

static int count_change(struct storms *storms, uint64_t pid, bool is_repeat)
{
	struct excess *excess = hash_insert(&storms->excesses, &pid);

	if (!excess)
		return -ENOMEM;
	if (excess->changes < BURST_CHANGES && excess->repeats < BURST_REPEATS) {
		excess->changes++;
		excess->repeats += is_repeat;
		return 0;
	}
	if (!storms->paused_until)
		begin_pause(storms);
	return JOB_DROP;
}

static int take_record(void *state, const struct record *record, const struct origin *origin,
		       struct buffer *out)
{
	struct storms *storms = state;
	struct mmap_record map;
	uint64_t key, *recent;
	bool is_repeat;

	if (!origin->event || origin->event->index != storms->data_event)
		return 0;
	/* The kernel gives this event forks, exits and code as well. The tracking event has them.
	 */
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT ||
	    (record->type == PERF_RECORD_MMAP2 && !(record->misc & PERF_RECORD_MISC_MMAP_DATA)))
		return JOB_DROP;
	if (record->type != PERF_RECORD_MMAP2 || !mmap_record_decode(&map, record))
		return 0;
	key = hash_mix(map.start) + map.length + map.pid;
	recent = &storms->recent[hash_cache_slot(key, RECENT_ADDRESSES)];
	is_repeat = *recent == key;
	*recent = key;
	return count_change(storms, map.pid, is_repeat);
}

static int take_sample(void *state, const struct sample *sample, struct buffer *out)
{
	struct storms *storms = state;

	if (!storms->recorder->events.items[sample->event->index].follows_data_mappings)
		return 0;
	return count_change(storms, sample_pid(sample), false);
}

/* Time under a pause earns nothing, so a storm that has gone on is stopped again at once. */
static int forgive(void *state, struct buffer *out)
{
	struct storms *storms = state;
	struct hash left = HASH_INIT(struct excess, sizeof(uint64_t));
	uint64_t now = monotonic_ns();
	uint64_t allowed = (now - storms->forgiven_at) / (NS_PER_SEC / CHANGES_A_SECOND);

	if (allowed < CHANGES_A_SECOND / 10)
		return 0;
	storms->forgiven_at = now;
	if (storms->paused_until)
		return 0;
	hash_foreach(struct excess, excess, &storms->excesses) {
		struct excess rest = { excess->pid,
				       excess->changes - MIN_OF(excess->changes, allowed),
				       excess->repeats - MIN_OF(excess->repeats, allowed / 2) };
		struct excess *kept;

		if (!rest.changes && !rest.repeats)
			continue;
		kept = hash_insert(&left, &rest.pid);
		if (!kept) {
			hash_free(&left);
			return -ENOMEM;
		}
		*kept = rest;
	}
	hash_free(&storms->excesses);
	storms->excesses = left;
	return 0;
}

/* Sets *@rest to the time that must pass before the next poll. */
static int poll_once(struct recorder *recorder, struct maps_poll *poll, uint64_t *rest)
{
	uint64_t began = thread_cpu_ns();
	struct buffer records = { 0 };
	struct idlist pids = { 0 };
	int ret = target_is_tasks(&recorder->target) || recorder->target.kind == TARGET_CGROUP
			  ? recorder_list_pids(recorder, &pids)
			  : process_list_all(&pids, recorder->host.root);

	ret = ret ? ret
		  : maps_poll(poll, recorder->host.root, &pids, recorder_tracking_id(recorder),
			      &records);
	if (!ret && records.size)
		recorder_post_records(recorder, &records);
	*rest = MAX_OF((thread_cpu_ns() - began) * POLL_REST_FACTOR, records.size * POLL_NS_A_BYTE);
	buffer_free(&records);
	vec_free(&pids);
	return ret;
}

static int run(void *state, struct error *err)
{
	struct storms *storms = state;
	struct maps_poll poll = { 0 };
	uint64_t rest = 0;
	int ret = 0;

	while (!ret && recorder_sleep(storms->recorder, MAX_OF(rest, POLL_INTERVAL))) {
		uint64_t until = storms->paused_until;

		rest = 0;
		if (!until)
			continue;
		/* The last poll comes after the events are back, so nothing falls in between. */
		if (monotonic_ns() >= until) {
			switch_events(storms->recorder, true);
			storms->paused_until = 0;
		}
		ret = poll_once(storms->recorder, &poll, &rest);
	}
	maps_poll_free(&poll);
	return ret;
}

static void free_storms(void *state)
{
	hash_free(&((struct storms *)state)->excesses);
	free(state);
}

const struct recorder_job mapping_storms_job = {
	.prepare = prepare,
	.sample = take_sample,
	.record = take_record,
	.end_pass = forgive,
	.run = run,
	.free = free_storms,
	.run_privileges = PRIVILEGE(CAP_SYS_PTRACE),
};
