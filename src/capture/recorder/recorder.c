#include "capture/recorder/recorder_private.h"

#include <stdio.h>

#include "base/units.h"
#include "machine/map/memory_map.h"
#include "machine/namespaces.h"
#include "machine/privilege.h"

#define DRAIN_INTERVAL (200 * NS_PER_MS) /* all that a kill -9 can cost */
#define RING_BYTES (4 * MIB)
#define BATCH_BYTES (4 * MIB)

static void show_progress(const struct recorder *recorder)
{
	const struct recorder_private *private = recorder->private;
	char text[200];

	if (!recorder->options->progress.show)
		return;
	snprintf(text, sizeof(text), "recording for %s: %s samples, %s lost, %s",
		 format_duration(monotonic_ns() - recorder->target.started).text,
		 format_count(recorder->samples).text,
		 format_count(losses_total(&private->losses)).text,
		 format_size(private->result->bytes).text);
	progress_show(&recorder->options->progress, text);
}

/* Each write wakes a thread and the disk, which costs more than copying a megabyte. */
static bool is_worth_writing(struct recorder *recorder, uint64_t last_written)
{
	return recorder->private->batch.records.size >= BATCH_BYTES ||
	       monotonic_ns() - last_written >= DRAIN_INTERVAL / 2 ||
	       recorder_has_payloads(recorder);
}

static int record_until_over(struct recorder *recorder)
{
	struct recorder_private *private = recorder->private;
	uint64_t pause = DRAIN_INTERVAL, written = 0;
	int ret = 0;

	while (!ret &&
	       target_wait(&recorder->target, private->rings.poll_fd, monotonic_ns() + pause) &&
	       !jobs_have_failed(recorder)) {
		recorder_end_long_round(recorder);
		ret = recorder_drain(recorder);
		if (!ret && is_worth_writing(recorder, written) &&
		    recorder_may_end_round(recorder)) {
			ret = jobs_end_batch(recorder, &private->batch.records);
			ret = ret ? ret : recorder_write_pass(recorder);
			written = monotonic_ns();
		}
		/* A pass carries only so much of a large payload. */
		pause = recorder_has_payloads(recorder) ? NS_PER_MS : DRAIN_INTERVAL;
		show_progress(recorder);
	}
	progress_show(&recorder->options->progress, NULL);
	return ret;
}

static int record(struct recorder *recorder)
{
	struct recorder_private *private = recorder->private;
	int ret = write_queue_start(&private->queue, &private->writer);

	if (ret)
		return error_system(recorder->err, -ret, "cannot start a thread");
	private->session.start = monotonic_ns();
	event_list_enable(&recorder->events);
	ret = target_start(&recorder->target, recorder->err);
	if (ret)
		return ret;
	private->round_time = private->session.start;
	jobs_release(recorder);
	ret = record_until_over(recorder);
	event_list_disable(&recorder->events);
	private->session.end = monotonic_ns();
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
	int ret;

	if (!machine->iomem.size)
		return error_set(
			recorder->err, ENOENT,
			"/proc/iomem is missing, empty or hidden: run on the host, or in a privileged container");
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

static int set_up(struct recorder *recorder, const struct sysroot *root)
{
	struct buffer first_records = { 0 };
	int ret = host_init(&recorder->host, root, recorder->err);

	ret = ret ? ret
		  : target_prepare(&recorder->target, &recorder->options->target, &recorder->host,
				   recorder->err);
	ret = ret ? ret : check_map(recorder);
	ret = ret ? ret : recorder_prepare_attach(recorder);
	ret = ret ? ret : recorder_add_events(recorder);
	ret = ret ? ret : jobs_prepare(recorder);
	ret = ret ? ret : recorder_open_events(recorder);
	ret = ret ? ret : recorder_find_members(recorder);
	ret = ret ? ret : jobs_start(recorder, &first_records);
	ret = ret ? ret : recorder_begin_file(recorder, &first_records);
	buffer_free(&first_records);
	return ret ? ret : jobs_spawn_and_drop_privileges(recorder);
}

static void tear_down(struct recorder *recorder)
{
	struct recorder_private *private = recorder->private;
	struct record_result *result = private->result;

	recorder->err = &(struct error){ 0 }; /* the first failure stands */
	jobs_join(recorder);
	write_queue_finish(&private->queue);
	jobs_free(recorder);
	event_list_free(&recorder->events);
	rings_free(&private->rings);
	record_filter_free(&private->filter);
	record_rewriter_free(&private->rewriter);
	members_free(&recorder->members);
	vec_free(&recorder->left_out);
	buffer_free(&private->posted_records);
	result->samples = recorder->samples;
	result->lost = losses_total(&private->losses);
	losses_caveats(&private->losses, result->samples, &result->notes);
	if (recorder->target.options)
		result->exit_code = target_finish(&recorder->target);
	target_free(&recorder->target); /* which takes any signal that is still pending */
	result->interruption = recorder->target.interruption;
	vec_free(&recorder->measurements);
	host_free(&recorder->host);
	events_free(&private->opened);
	writer_free(&private->writer);
	buffer_free(&private->drained);
	batch_free(&private->batch);
	losses_free(&private->losses);
	buffer_free(&private->urgent.chunks);
	buffer_free(&private->payloads.chunks);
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

int recorder_run(const struct record_options *options, const struct sysroot *root,
		 struct record_result *result, struct error *err)
{
	struct recorder_private private = {
		.result = result,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.renewal_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	struct recorder recorder = {
		.options = options,
		.features = &private.writer.features,
		.ring_bytes = RING_BYTES,
		.err = err,
		.private = &private,
	};
	bool could_not_run;
	int ret;

	*result = (struct record_result){ .fd = -1 };
	init_monotonic_condition(&private.changed);
	members_init(&recorder.members);
	record_rewriter_init(&private.rewriter, time_namespace_offset());
	ret = set_up(&recorder, root);
	ret = ret ? ret : record(&recorder);
	could_not_run = recorder.target.workload.could_not_run;
	tear_down(&recorder);
	if (ret && !could_not_run)
		result->exit_code = 0;
	return ret;
}

void record_options_free(struct record_options *options)
{
	target_options_free(&options->target);
	vec_free(&options->events);
	vec_free(&options->overrides);
}
