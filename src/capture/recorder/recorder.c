#include "capture/recorder/recorder_private.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/touch/touch_scan.h"
#include "machine/map/memory_map.h"
#include "machine/proc/namespaces.h"

#define DRAIN_INTERVAL (200 * NS_PER_MS) /* all that a kill -9 can cost */
#define HURRIED_INTERVAL (2 * NS_PER_MS)
#define RING_BYTES (4 * MIB)
#define BATCH_BYTES (4 * MIB)

static void show_progress(struct recorder *recorder)
{
	struct recorder_private *core = recorder->core;
	struct short_text elapsed;
	char text[200];

	if (!recorder->options->progress.show)
		return;
	elapsed = format_duration(monotonic_ns() - recorder->target.started);
	snprintf(text, sizeof(text), "recording for %s: %s samples, %s lost, %s", elapsed.text,
		 format_count(recorder->samples).text,
		 format_count(losses_total(&core->losses)).text,
		 format_size(write_queue_progress(&core->queue).written).text);
	pthread_mutex_lock(&core->lock);
	if (*core->status)
		snprintf(text, sizeof(text), "watching for %s: %s", elapsed.text, core->status);
	pthread_mutex_unlock(&core->lock);
	progress_show(&recorder->options->progress, text);
}

/* Each write wakes a thread and the disk, which costs more than copying a megabyte. */
static bool is_worth_writing(struct recorder *recorder, uint64_t last_written)
{
	return recorder->core->batch.records.size >= BATCH_BYTES ||
	       monotonic_ns() - last_written >= DRAIN_INTERVAL || recorder_has_payloads(recorder);
}

/* When to drain the rings if none fills up before. */
static uint64_t next_pass(struct recorder *recorder, uint64_t last_written)
{
	uint64_t now = monotonic_ns(), due = last_written + DRAIN_INTERVAL;

	/* A pass carries only so much of a large payload. */
	if (recorder_has_payloads(recorder))
		return now + NS_PER_MS;
	if (now < __atomic_load_n(&recorder->hurry_until, __ATOMIC_RELAXED))
		return now + HURRIED_INTERVAL;
	return due > now ? due : now + DRAIN_INTERVAL;
}

static int record_until_over(struct recorder *recorder)
{
	struct recorder_private *core = recorder->core;
	struct session *session = &core->session;
	uint64_t written = 0;
	int ret = 0;

	while (!ret &&
	       target_wait(&recorder->target, core->rings.poll_fd, next_pass(recorder, written)) &&
	       !core->job_ends_it) {
		recorder_end_long_round(recorder);
		ret = recorder_drain(recorder);
		if (!ret && is_worth_writing(recorder, written) &&
		    recorder_may_end_round(recorder)) {
			session->end_reason = recorder_check_limits(recorder);
			if (session->end_reason)
				break;
			ret = CALL_JOBS(recorder, end_batch, &core->batch.records);
			ret = ret ? ret : recorder_write_pass(recorder);
			written = monotonic_ns();
		}
		show_progress(recorder);
	}
	progress_show(&recorder->options->progress, NULL);
	if (!session->end_reason)
		session->end_reason =
			core->job_ends_it ? END_DURATION : target_end_reason(&recorder->target);
	core->writer.is_interrupted = recorder->target.interruption;
	return ret;
}

static int record(struct recorder *recorder)
{
	struct recorder_private *core = recorder->core;
	int ret = write_queue_start(&core->queue, &core->writer);

	if (ret)
		return error_system(recorder->err, -ret, "cannot start a thread");
	core->session.start = monotonic_ns();
	event_list_enable(&recorder->events);
	ret = target_start(&recorder->target, recorder->err);
	if (ret)
		return ret;
	core->round_time = core->session.start;
	jobs_enter_phase(core, PHASE_RECORDING);
	ret = record_until_over(recorder);
	event_list_disable(&recorder->events);
	core->session.end = monotonic_ns();
	ret = ret ? ret : recorder_drain(recorder);
	ret = ret ? ret : jobs_join(recorder);
	ret = ret ? ret : recorder_drain_jobs(recorder);
	return ret ? ret : recorder_finish_file(recorder);
}

/* A recording with a map that cannot be used would be found out only when it is too late. */
static int check_map(struct recorder *recorder)
{
	struct machine *machine = &recorder->host.machine;
	struct memory_types types = { 0 };
	struct memory_map map;
	int ret = machine_require_iomem(machine, recorder->host.root, recorder->err);

	if (ret)
		return ret;
	ret = memory_map_build(&map, &types, machine, &recorder->options->overrides, recorder->err);
	memory_map_free(&map);
	memory_types_free(&types);
	if (ret == -EPERM)
		return privilege_explain(
			recorder->err, PRIVILEGE(CAP_SYS_ADMIN) | PRIVILEGE(CAP_PERFMON),
			"/proc/iomem shows only zeros; reading it and sampling physical addresses");
	vec_foreach(override, &recorder->options->overrides)
		ret = ret ? ret : vec_append(&machine->overrides, *override);
	return ret;
}

static int prepare_target(struct recorder *recorder)
{
	int ret;

	if (recorder->target.options)
		return target_renew(&recorder->target, &recorder->host, recorder->err);
	ret = target_prepare(&recorder->target, &recorder->options->target, &recorder->host,
			     recorder->err);
	/* Not earlier, since the command would inherit it. */
	if (recorder->options->switches.at_signal)
		series_catch_signal();
	return ret;
}

static int set_up(struct recorder *recorder, const struct sysroot *root)
{
	struct buffer first_records = { 0 };
	int ret = host_init(&recorder->host, root, recorder->err);

	ret = ret ? ret : prepare_target(recorder);
	ret = ret ? ret : check_map(recorder);
	ret = ret ? ret : recorder_prepare_attach(recorder);
	ret = ret ? ret : recorder_add_events(recorder);
	ret = ret ? ret : jobs_prepare(recorder);
	ret = ret ? ret : recorder_open_events(recorder);
	ret = ret ? ret : recorder_find_members(recorder);
	ret = ret ? ret : recorder_add_formats(recorder);
	ret = ret ? ret : CALL_JOBS(recorder, start, &first_records);
	ret = ret ? ret : recorder_begin_file(recorder, &first_records);
	buffer_free(&first_records);
	return ret ? ret : jobs_spawn_and_drop_privileges(recorder);
}

static void tear_down(struct recorder *recorder)
{
	struct recorder_private *core = recorder->core;
	struct record_result *result = core->result;

	recorder->err = &(struct error){ 0 }; /* the first failure stands */
	jobs_join(recorder);
	write_queue_finish(&core->queue);
	jobs_free(recorder);
	event_list_free(&recorder->events);
	event_list_free(&recorder->stall_counters);
	rings_free(&core->rings);
	record_filter_free(&core->filter);
	record_rewriter_free(&core->rewriter);
	members_free(&recorder->members);
	vec_free(&recorder->left_out);
	buffer_free(&core->posted_records);
	result->samples += recorder->samples;
	result->lost += losses_total(&core->losses);
	result->bytes += core->session.bytes;
	result->cpu_ns += core->session.recorder_cpu_ns;
	losses_caveats(&core->losses, recorder->samples, &result->notes);
	vec_free(&recorder->measurements);
	host_free(&recorder->host);
	events_free(&core->opened);
	events_free(&recorder->written);
	writer_free(&core->writer);
	buffer_free(&core->drained);
	batch_free(&core->batch);
	losses_free(&core->losses);
	buffer_free(&core->urgent.chunks);
	buffer_free(&core->payloads.chunks);
}

/* Its timed waits then take deadlines from monotonic_ns(). */
static void init_monotonic_condition(pthread_cond_t *condition)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(condition, &attributes);
	pthread_condattr_destroy(&attributes);
}

/* What lasts from one file to the next. */
struct recorder_run {
	const struct record_options *options;
	const struct sysroot *root;
	struct record_result *result;
	struct target target;
	struct series series;
	struct touch_scan *touch_scan;
	enum end_reason end_reason; /* of the last file */
};

/* The next file follows the processes that this one has come to know. */
static int hand_on_members(struct recorder *recorder)
{
	struct target *target = &recorder->target;

	if (!target_is_tasks(target) || target->options->tids.count || target->options->no_inherit)
		return 0;
	target->pids.count = 0;
	return recorder_list_pids(recorder, &target->pids);
}

static int record_one_file(struct recorder_run *run, struct error *err)
{
	struct recorder_private core = {
		.result = run->result,
		.series = &run->series,
		.rings.poll_fd = -1,
		.cpu_ns_before = process_cpu_ns(),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.renewal_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	struct recorder recorder = {
		.options = run->options,
		.target = run->target,
		.ring_bytes = RING_BYTES,
		.err = err,
		.oldest_unwritten = UINT64_MAX,
		.touch_scan = run->touch_scan,
		.core = &core,
	};
	int ret;

	init_monotonic_condition(&core.changed);
	members_init(&recorder.members);
	record_rewriter_init(&core.rewriter, time_namespace_offset());
	ret = set_up(&recorder, run->root);
	ret = ret ? ret : record(&recorder);
	if (!ret && core.session.end_reason == END_SWITCHED)
		ret = hand_on_members(&recorder);
	tear_down(&recorder);
	run->target = recorder.target;
	run->end_reason = core.session.end_reason;
	run->series.bytes += core.session.bytes;
	return ret;
}

/* Each file is a recording of its own, so it describes the machine and the target anew. */
static int record_series(struct recorder_run *run, struct error *err)
{
	struct record_result *result = run->result;
	int ret;

	do {
		/* A note that is in the list already would not be written to the next file. */
		notes_free(&result->notes);
		ret = record_one_file(run, err);
		/* The target may end between two files. */
		if (ret && result->files && result->fd < 0 && !target_wait(&run->target, -1, 0))
			return 0;
		file_close(&result->fd);
		ret = ret ? ret : series_keep_file(&run->series, run->options, err);
		result->files++;
	} while (!ret && run->end_reason == END_SWITCHED && target_wait(&run->target, -1, 0));
	return ret;
}

/* A full file is no reason to end the user's command. */
static void let_command_finish(struct recorder_run *run)
{
	struct target *target = &run->target;

	if ((run->end_reason != END_MAX_SIZE && run->end_reason != END_FILE_SYSTEM_FULL) ||
	    !target->options->command || !target_wait(target, -1, 0))
		return;
	if (!run->options->is_quiet)
		target_say(target->options, "the recording has ended, since %s; %s goes on",
			   run->end_reason == END_MAX_SIZE ? "it reached --max-size"
							   : "its file system is nearly full",
			   target->workload.name);
	target_wait(target, -1, UINT64_MAX);
}

int recorder_run(const struct record_options *options, const struct sysroot *root,
		 struct record_result *result, struct error *err)
{
	struct recorder_run run = { options, root, result };
	int ret;

	*result = (struct record_result){ .fd = -1 };
	run.touch_scan = options->touch_scan;
	if (options->for_plan && !run.touch_scan && !(run.touch_scan = touch_scan_new(root)))
		return -ENOMEM;
	ret = record_options_switch(options) ? record_series(&run, err)
					     : record_one_file(&run, err);
	if (!ret)
		let_command_finish(&run);
	if (run.target.options)
		result->exit_code = target_finish(&run.target);
	if (ret && !run.target.workload.could_not_run)
		result->exit_code = 0;
	target_free(&run.target); /* which takes any signal that is still pending */
	result->interruption = run.target.interruption;
	series_free(&run.series);
	if (!options->touch_scan)
		touch_scan_free(run.touch_scan);
	return ret;
}

int recorder_run_and_open(const struct record_options *options, const struct sysroot *root,
			  const struct recording_options *reading, struct recording *recording,
			  struct record_result *result, struct error *err)
{
	int ret, fd;

	*recording = (struct recording){ 0 };
	*result = (struct record_result){ .fd = -1 };
	if (record_options_stream(options))
		return error_usage(
			err,
			"the recording is read back, so -o must name a regular file; 'memtype record' can write to a pipe");
	ret = recorder_run(options, root, result, err);
	notes_free(&result->notes);
	if (ret) {
		file_close(&result->fd);
		return ret;
	}
	fd = result->fd;
	result->fd = -1;
	ret = recording_open_fd(recording, fd, options->output ? options->output : "the recording",
				reading, err);
	if (ret)
		result->exit_code = 0;
	return ret;
}

bool record_options_stream(const struct record_options *options)
{
	struct stat status;

	return options->output && (string_equal(options->output, "-") ||
				   (!lstat(options->output, &status) &&
				    (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode))));
}

void record_options_free(struct record_options *options)
{
	target_options_free(&options->target);
	vec_free(&options->events);
	vec_free(&options->overrides);
}
