/*
 * For record --plan: saves the speed of memory, and the services' working sets. A round clears the
 * accessed bits once, and reads them as the time since then doubles, and then at even steps. Short
 * rounds catch a program's phases, and long ones the pages that it seldom uses.
 */
#include "capture/recorder/job.h"

#include "base/units.h"
#include "capture/jobs/sample_tap.h"
#include "capture/scan/paging_probe.h"
#include "capture/scan/speed_scan.h"
#include "capture/touch/touch_scan.h"
#include "machine/proc/process.h"
#include "recording/format/sideband.h"

/* Lets the first scan of resident memory finish, which would hold up the earliest readings. */
#define HEAD_START (250 * NS_PER_MS)
#define FIRST_SPAN (NS_PER_SEC / 64)
#define STEP (2 * NS_PER_SEC)
#define SHORT_ROUND (3 * NS_PER_SEC)
/* A shorter round ranks nothing, and so needs all that is held. */
#define STALE_ROUND_MIN NS_PER_SEC
#define LONG_ROUND_MIN (12 * NS_PER_SEC)
#define LONG_ROUND_MAX (64 * NS_PER_SEC)
/* Beyond what is free, we may take one part in so many of a core, and the target as much again. */
#define FREE_CPU_TIME (300 * NS_PER_MS)
#define COST_PARTS 40
/* Other threads may take half of that. Readings get half of the rest, and new rounds the other. */
#define READING_PARTS (4 * COST_PARTS)
#define CHEAP_READING (15 * NS_PER_MS)
#define DRAIN_LAG (250 * NS_PER_MS)
#define WAITS_KEPT 2048
#define DISK_PROBES 6 /* one after each of the first rounds, since a disk's speed wanders */

/* Of one reading, in bytes. */
struct totals {
	uint64_t span_ns;
	double held, touched;
};

struct rounds {
	struct recorder *recorder;
	struct touch_scan *scan;
	struct memory_speed *speed; /* the scan's */
	struct file_reads reads;
	bool traces_reads;

	pthread_mutex_t lock; /* of the next two */
	struct waited_frame waits[WAITS_KEPT];
	size_t wait_count;

	/* For run() alone. */
	struct cgroup_services services;
	struct working_set_reading reading;
	uint64_t started, count, disk_probes;
	uint64_t uncharged_ns;	/* CPU time before attaching, and of the first probes */
	uint64_t probing_ns;	/* of the later ones, which have an allowance of their own */
	uint64_t start_cost_ns; /* of the last round, up to its first reading */
	uint64_t bits_set, bits_set_before; /* by the target: in this round, and in earlier ones */
};

static int prepare(struct recorder *recorder, void *state)
{
	struct rounds *rounds = state;
	int ret;

	if (!recorder->options->for_plan)
		return JOB_IDLE;
	rounds->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	rounds->uncharged_ns = process_cpu_ns();
	rounds->scan = recorder->touch_scan;
	rounds->speed = touch_scan_speed(rounds->scan);
	ret = file_reads_init(&rounds->reads, &recorder->events, &recorder->host);
	rounds->traces_reads = !ret;
	return ret == -ENOMEM ? ret : 0;
}

static int post(struct recorder *recorder, enum payload_kind kind, struct buffer *data)
{
	int ret = buffer_status(data);

	if (!ret && data->size && data->size <= PAYLOAD_SIZE_MAX)
		recorder_post(recorder, kind, monotonic_ns(), data);
	buffer_free(data);
	return ret;
}

static int post_speed(struct rounds *rounds)
{
	struct buffer json = { 0 };

	memory_speed_encode(rounds->speed, &json);
	return post(rounds->recorder, PAYLOAD_MEMORY_SPEED, &json);
}

static int post_reading(struct rounds *rounds)
{
	struct buffer data = { 0 };

	if (rounds->reading.services.count)
		working_set_encode(&rounds->reading, &data);
	return post(rounds->recorder, PAYLOAD_TOUCHES, &data);
}

static int start(void *state, struct buffer *out)
{
	struct rounds *rounds = state;
	struct recorder *recorder = rounds->recorder;
	uint64_t began = thread_cpu_ns();
	int ret = memory_speed_scan(rounds->speed, &recorder->host.machine, recorder->host.root);

	rounds->uncharged_ns += thread_cpu_ns() - began;
	rounds->traces_reads = rounds->traces_reads && file_reads_start(&rounds->reads);
	return ret ? ret : post_speed(rounds);
}

static int take_sample(void *state, const struct sample *sample, struct buffer *out)
{
	struct rounds *rounds = state;

	return rounds->traces_reads ? file_reads_take_sample(&rounds->reads, sample) : 0;
}

static int take_record(void *state, const struct record *record, const struct origin *origin,
		       struct buffer *out)
{
	struct rounds *rounds = state;
	struct task_record task;

	if (!rounds->traces_reads || record->type != PERF_RECORD_FORK ||
	    !task_record_decode(&task, record))
		return 0;
	return file_reads_take_fork(&rounds->reads, task.parent_pid, task.pid);
}

static int end_pass(void *state, struct buffer *out)
{
	struct rounds *rounds = state;

	if (rounds->traces_reads)
		file_reads_count_strangers(&rounds->reads);
	return 0;
}

static int keep_wait(void *state, const struct tapped_sample *sample)
{
	struct rounds *rounds = state;

	if (sample->measurement->access == ACCESS_WAITS)
		rounds->waits[rounds->wait_count++ % WAITS_KEPT] =
			(struct waited_frame){ sample->frame, sample->pid };
	return 0;
}

static int end_batch(void *state, struct buffer *batch)
{
	struct rounds *rounds = state;

	pthread_mutex_lock(&rounds->lock);
	sample_tap_read(rounds->recorder, batch, false, keep_wait, rounds);
	pthread_mutex_unlock(&rounds->lock);
	return 0;
}

/* A program is one service, by the name of its first process. */
static int list_program(struct rounds *rounds)
{
	const struct target *target = &rounds->recorder->target;
	const struct target_options *options = target->options;
	struct cgroup_service *service = rounds->services.items;
	struct process_stat stat = { 0 };
	char name[NAME_MAX + 1];

	if (!rounds->services.count) {
		int pid = options->pids.count ? options->pids.items[0] : target->pids.items[0];

		process_name_read(name, sizeof(name), target->root, pid);
		/* The kernel cuts a name short, and a wrapper such as numactl has changed it. */
		if (target->kind == TARGET_COMMAND &&
		    string_starts(basename(options->command[0]), name))
			string_copy(name, sizeof(name), basename(options->command[0]));
		service = cgroup_services_add(&rounds->services, *name ? name : "workload");
		if (!service)
			return -ENOMEM;
		process_stat_read(&stat, target->root, pid);
		service->started = stat.start_ticks * clock_tick_ns();
	}
	service->pids.count = 0;
	return recorder_list_pids(rounds->recorder, &service->pids);
}

/* A machine without cgroups is one service. */
static int list_machine(const struct sysroot *root, struct cgroup_services *services)
{
	int ret = cgroup_list_services(root, NULL, true, services);

	if (ret || services->count)
		return ret;
	if (!cgroup_services_add(services, "/"))
		return -ENOMEM;
	return process_list_all(&services->items[0].pids, root);
}

static int follow_target(struct rounds *rounds)
{
	const struct target *target = &rounds->recorder->target;
	int ret = 0;

	if (target_is_tasks(target)) {
		ret = list_program(rounds);
	} else {
		cgroup_services_free(&rounds->services);
		if (target->kind != TARGET_CGROUP)
			ret = list_machine(target->root, &rounds->services);
		vec_foreach(folder, &target->cgroups)
			ret = ret ? ret
				  : cgroup_list_services(target->root, folder->path,
							 target->cgroups.count == 1,
							 &rounds->services);
	}
	return ret ? ret : touch_scan_follow(rounds->scan, &rounds->services);
}

static int begin_round(struct rounds *rounds)
{
	struct recorder *recorder = rounds->recorder;
	uint64_t max_pause = recorder->options->max_pause_ns;
	struct waited_frame waits[WAITS_KEPT];
	struct round_request request = { max_pause ? max_pause : TOUCH_PAUSE_DEFAULT,
					 rounds->traces_reads ? &rounds->reads : NULL, waits };
	struct round_limits limits = { 0 };
	int ret = follow_target(rounds);

	pthread_mutex_lock(&rounds->lock);
	memcpy(waits, rounds->waits, sizeof(waits));
	request.wait_count = MIN_OF(rounds->wait_count, WAITS_KEPT);
	pthread_mutex_unlock(&rounds->lock);
	ret = ret ? ret : touch_scan_begin_round(rounds->scan, &request, &limits);
	if (limits.memory_is_short)
		recorder_note(
			recorder, NOTE_WARNING, "memory_pressure",
			"Memory was short, and on a kernel without page_idle, measuring would have made pages in use look old to reclaim. So only samples tell of their use, and the answer may be far higher than it need be. Measure with more memory, or a higher limit.");
	if (limits.pause_ns && !rounds->count)
		recorder_note(
			recorder, NOTE_WARNING, "pause_too_long",
			"On a kernel without page_idle, measuring the working set would have stopped a process's faults for up to %s. So only samples tell of its use, and the answer may be far higher than it need be. 'memtype plan --max-pause %.0fms' allows that pause.",
			format_duration(limits.pause_ns).text,
			1.1 * (double)limits.pause_ns / NS_PER_MS);
	return ret;
}

static int take_reading(struct rounds *rounds, struct totals *totals)
{
	int ret = follow_target(rounds);

	ret = ret ? ret : touch_scan_read(rounds->scan, &rounds->reading);
	rounds->bits_set = 0;
	vec_foreach(mapping, &rounds->reading.mappings) {
		double part =
			(double)mapping->own_bytes / (double)MAX_OF(mapping->resident_bytes, 1);

		totals->held += (double)mapping->own_bytes;
		totals->touched += part * (double)mapping->touched_bytes;
		if (rounds->reading.method == TOUCH_CLEAR_REFS && !(mapping->flags & TOUCH_CACHE))
			rounds->bits_set += mapping->visits;
	}
	return ret ? ret : post_reading(rounds);
}

static uint64_t allowance(const struct rounds *rounds, uint64_t parts)
{
	return FREE_CPU_TIME + (monotonic_ns() - rounds->started) / parts;
}

/* Attaching and the other threads' work come out of the allowance, up to a half of it. */
static bool can_afford_round(const struct rounds *rounds, uint64_t parts)
{
	uint64_t allowed = allowance(rounds, parts), own = thread_cpu_ns();
	uint64_t others =
		MIN_OF(excess_over(process_cpu_ns(), own + rounds->uncharged_ns), allowed / 2);

	return own - rounds->probing_ns + others + rounds->start_cost_ns <= allowed &&
	       (rounds->bits_set_before + rounds->bits_set) * rounds->speed->bit_setting_ns <=
		       allowed;
}

/* In a steady workload, ever fewer pages are new. More than before means a new phase. */
static bool has_jumped(const struct totals *history)
{
	double before = (history[1].touched - history[0].touched) /
			(double)(history[1].span_ns - history[0].span_ns);
	double added = history[2].touched - history[1].touched;

	return added > history[2].held / 20 + MIB && history[1].span_ns &&
	       added > 2 * before * (double)(history[2].span_ns - history[1].span_ns);
}

static bool round_is_over(const struct rounds *rounds, const struct totals *history, bool is_stale)
{
	uint64_t elapsed = monotonic_ns() - rounds->started, span = history[2].span_ns;
	uint64_t duration = rounds->recorder->options->target.duration_ns;
	uint64_t length =
		MIN_OF(MAX_OF(elapsed - MIN_OF(elapsed, span), LONG_ROUND_MIN), LONG_ROUND_MAX);

	if (duration && duration - MIN_OF(duration, elapsed) < SHORT_ROUND / 2)
		return false;
	if (is_stale)
		return span >= STALE_ROUND_MIN && can_afford_round(rounds, COST_PARTS / 2);
	if (rounds->count % 2 == 0 || history[2].touched >= 0.95 * history[2].held)
		length = SHORT_ROUND;
	return span >= length && can_afford_round(rounds, COST_PARTS);
}

/* Reads wait in the rings, which are otherwise drained only a few times a second. */
static bool sleep_until(struct rounds *rounds, uint64_t time)
{
	if (!recorder_sleep(rounds->recorder, time - MIN_OF(time, monotonic_ns() + DRAIN_LAG)))
		return false;
	if (rounds->traces_reads && rounds->reads.work)
		__atomic_store_n(&rounds->recorder->hurry_until, time + DRAIN_LAG / 2,
				 __ATOMIC_RELAXED);
	return recorder_sleep(rounds->recorder, time - MIN_OF(time, monotonic_ns()));
}

/* Returns 1 if the recording goes on. Steps are jittered, so as not to follow a program's cycle. */
static int run_round(struct rounds *rounds)
{
	struct totals history[3] = { 0 };
	uint64_t next = FIRST_SPAN, rest_parts = 1, began;
	bool goes_on = true, is_stale = false, is_dear = false;
	uint64_t cpu_before = thread_cpu_ns();
	int ret = begin_round(rounds);

	for (began = monotonic_ns(); !ret && goes_on;) {
		uint64_t cost = thread_cpu_ns(), step;

		goes_on = sleep_until(rounds, began + next);
		/* A last reading that comes just after a dear one would add only its cost. */
		if (!goes_on && is_dear && monotonic_ns() - began < history[2].span_ns * 9 / 8)
			break;
		if (rounds->traces_reads && rounds->reads.is_overrun)
			break;
		memmove(history, history + 1, 2 * sizeof(*history));
		history[2] = (struct totals){ monotonic_ns() - began };
		ret = take_reading(rounds, &history[2]);
		cost = thread_cpu_ns() - cost;
		is_dear = cost > 2 * CHEAP_READING && history[0].span_ns;
		if (!history[1].span_ns)
			rounds->start_cost_ns = thread_cpu_ns() - cpu_before;
		is_stale |= has_jumped(history);
		if (goes_on && round_is_over(rounds, history, is_stale))
			break;
		step = STEP * 3 / 4 + hash_mix(began + next) % (STEP / 2);
		step = MIN_OF(history[2].span_ns, MAX_OF(step, cost * READING_PARTS));
		/* The first spans of a round matter most, so a dear reading delays those less. */
		rest_parts = MIN_OF(4 * rest_parts, READING_PARTS);
		next = history[2].span_ns +
		       MAX_OF(step, excess_over(cost, CHEAP_READING) * rest_parts);
	}
	rounds->bits_set_before += rounds->bits_set;
	return ret ? ret : goes_on;
}

static int probe_disk(struct rounds *rounds)
{
	struct memory_speed *mean = rounds->speed, probe = { 0 };
	uint64_t earlier = rounds->disk_probes;

	/* An earlier recording of a series may have done it. */
	if (earlier == DISK_PROBES || (!earlier && mean->disk_read_ns) ||
	    !touch_scan_probe_disk(rounds->scan, &probe))
		return 0;
	mean->disk_read_ns = (mean->disk_read_ns * earlier + probe.disk_read_ns) / (earlier + 1);
	mean->disk_busy_read_ns =
		(mean->disk_busy_read_ns * earlier + probe.disk_busy_read_ns) / (earlier + 1);
	mean->disk_bytes_per_second =
		(mean->disk_bytes_per_second * earlier + probe.disk_bytes_per_second) /
		(earlier + 1);
	rounds->disk_probes++;
	return post_speed(rounds);
}

static int probe_paging(struct rounds *rounds)
{
	uint64_t began = thread_cpu_ns();
	int ret;

	if (!rounds->speed->probes || rounds->speed->probes == PAGING_PROBES ||
	    rounds->uncharged_ns + rounds->probing_ns > allowance(rounds, COST_PARTS))
		return 0;
	ret = paging_probe(rounds->speed);
	rounds->probing_ns += thread_cpu_ns() - began;
	return ret ? ret : post_speed(rounds);
}

static int run(void *state, struct error *err)
{
	struct rounds *rounds = state;
	struct buffer pages = { 0 };
	uint64_t span = 0;
	int ret = recorder_sleep(rounds->recorder, HEAD_START);

	for (rounds->started = monotonic_ns(); ret > 0; rounds->count++) {
		ret = run_round(rounds);
		if (rounds->count % 2 || !ret)
			touch_scan_list_pages(rounds->scan, &pages);
		if (post(rounds->recorder, PAYLOAD_WATCHED_PAGES, &pages) || probe_disk(rounds) ||
		    (ret > 0 && probe_paging(rounds)))
			return -ENOMEM;
	}
	while (!ret && rounds->count &&
	       (ret = touch_scan_read_long(rounds->scan, &rounds->reading, &span)) > 0)
		ret = post_reading(rounds);
	return ret;
}

static void free_rounds(void *state)
{
	struct rounds *rounds = state;

	file_reads_free(&rounds->reads);
	cgroup_services_free(&rounds->services);
	working_set_reading_free(&rounds->reading);
}

const struct recorder_job working_set_job = {
	.state_size = sizeof(struct rounds),
	.prepare = prepare,
	.start = start,
	.sample = take_sample,
	.record = take_record,
	.end_pass = end_pass,
	.end_batch = end_batch,
	.run = run,
	.free = free_rounds,
	.run_privileges = PRIVILEGES_TOUCH_SCAN,
};
