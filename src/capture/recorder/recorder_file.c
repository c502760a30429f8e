/* What a recorder writes, from the header to the END payload. */
#include "capture/recorder/recorder_private.h"

#include "base/units.h"
#include "capture/events/file_head.h"
#include "capture/events/tracing_data.h"

#define LONG_ROUND_BYTES (256 * KIB)
#define JOBS_PATIENCE NS_PER_SEC

static int explain_write(const struct recorder *recorder, int result)
{
	const char *output = recorder->options->output;

	if (result >= 0 || result == -ENOMEM)
		return result;
	if (result == -EINTR)
		return error_set(
			recorder->err, EINTR,
			"interrupted while the reader of %s was taking nothing: the recording is cut short",
			!output || string_equal(output, "-") ? "standard output" : output);
	if (result == -E2BIG)
		return error_set(
			recorder->err, E2BIG,
			"the target has too many threads and CPUs for a pipe: write to a file, or use -G");
	if (!output)
		return error_system(
			recorder->err, -result,
			"cannot write the temporary recording (set TMPDIR to a folder with room)");
	if (string_equal(output, "-"))
		return error_system(recorder->err, -result, "cannot write to standard output");
	error_format(
		recorder->err, false,
		"cannot write %s: %s. What reached it can still be read; make room, or record less (-z, -c, -F)",
		output, strerror(-result));
	return result;
}

/* Features come last in a file, so a payload has the formats too, in case it is cut short. */
int recorder_add_formats(struct recorder *recorder)
{
	struct features *features = &recorder->core->writer.features;
	int ret = tracing_data_add(features, &recorder->events, &recorder->host, recorder->err);

	if (features_have(features, FEATURE_TRACING_DATA))
		payload_queue_add(&recorder->core->payloads, PAYLOAD_TRACING_DATA, 0,
				  &features->data[FEATURE_TRACING_DATA]);
	return ret;
}

/* The events as the file lists them. The copies share the descriptors, and own nothing. */
static int list_events(struct recorder *recorder, struct event_list *listed)
{
	vec_foreach(event, &recorder->events) {
		struct capture_event copy = *event;

		if (event->is_private ||
		    (!event->descriptors.count && event->measurement == NO_MEASUREMENT))
			continue;
		/* This tells readers that data mappings are recorded, whichever event does it. */
		copy.attr.mmap_data |= copy.attr.mmap2;
		if (event->file_sample_type)
			copy.attr.sample_type = event->file_sample_type;
		if (vec_append(listed, copy) || event_add_for_decoding(&copy, &recorder->written))
			return -ENOMEM;
	}
	return 0;
}

int recorder_begin_file(struct recorder *recorder, const struct buffer *first_records)
{
	const struct record_options *options = recorder->options;
	struct recorder_private *core = recorder->core;
	struct writer *writer = &core->writer;
	struct event_list listed = { 0 };
	const struct file_head head = { &recorder->host.machine,
					&listed,
					&recorder->written,
					&recorder->measurements,
					&core->session,
					&options->target,
					options->argv };
	struct buffer posted = { 0 };
	int ret;

	target_begin_session(&recorder->target, &core->session);
	ret = file_open_output(writer, options->output, recorder->err);
	if (ret)
		return ret;
	if (!options->output || !string_equal(options->output, "-"))
		recorder->core->result->fd = writer->fd;
	writer->compress = options->compress;
	payload_queue_flush(&core->payloads, &posted);
	ret = list_events(recorder, &listed);
	ret = ret ? ret : file_write_head(writer, &head);
	ret = ret ? ret : writer_add(writer, &posted);
	ret = ret ? ret : writer_add_compressible(writer, first_records);
	core->features_bytes = writer_tail_size(writer);
	vec_free(&listed);
	buffer_free(&posted);
	return explain_write(recorder, ret);
}

bool recorder_has_payloads(struct recorder *recorder)
{
	struct recorder_private *core = recorder->core;
	bool has;

	pthread_mutex_lock(&core->lock);
	has = !payload_queue_is_empty(&core->urgent) || !payload_queue_is_empty(&core->payloads) ||
	      core->urgent.chunks.failed || core->payloads.chunks.failed;
	pthread_mutex_unlock(&core->lock);
	return has;
}

/*
 * When a round ends, a reader hands on all that is older than the end of the round before. A job
 * that is stuck must not hold up the file, so its samples may then come out of order.
 */
bool recorder_may_end_round(struct recorder *recorder)
{
	uint64_t last = recorder->core->round_time;

	return recorder->oldest_unwritten > last || monotonic_ns() > last + JOBS_PATIENCE;
}

/* A reader holds two rounds in memory to put them in order, so a large batch has several. */
void recorder_end_long_round(struct recorder *recorder)
{
	struct recorder_private *core = recorder->core;
	struct buffer *records = &core->batch.records;

	if (records->size - core->round_start < LONG_ROUND_BYTES ||
	    !recorder_may_end_round(recorder))
		return;
	record_end(records, record_begin(records, RECORD_FINISHED_ROUND, 0));
	core->round_start = records->size;
	core->round_time = monotonic_ns();
}

/*
 * The record that ends a round is held back until the next pass is done, so that it can carry a
 * map that this pass's samples need. There is at most one for each pass: perf flushes at each.
 */
int recorder_write_pass(struct recorder *recorder)
{
	struct recorder_private *core = recorder->core;
	struct buffer *round = &core->batch.plain;

	if (core->round_is_open || recorder_has_payloads(recorder)) {
		size_t at = record_begin(round, RECORD_FINISHED_ROUND, 0);

		pthread_mutex_lock(&core->lock);
		payload_queue_take(&core->urgent, round, at);
		payload_queue_take(&core->payloads, round, at);
		pthread_mutex_unlock(&core->lock);
		record_end(round, at);
	}
	core->round_is_open = core->batch.records.size;
	core->round_start = 0;
	core->round_time = monotonic_ns();
	return explain_write(recorder, write_queue_submit(&core->queue, &core->batch));
}

/* Each event's own count of its lost records, in the form that perf gives it. */
static int add_lost_counts(struct recorder *recorder, struct buffer *out)
{
	struct recorder_private *core = recorder->core;
	bool is_counted = true;

	vec_foreach(event, &recorder->events) {
		struct reading total;
		size_t at;

		is_counted &= !event_read_total(event, &total) &&
			      event->attr.read_format & PERF_FORMAT_LOST;
		if (!total.lost)
			continue;
		at = record_begin(out, PERF_RECORD_LOST_SAMPLES, 0);
		buffer_add_u64(out, total.lost);
		record_add_origin(out, 0, 0, 0, 0,
				  event->is_private ? recorder_tracking_id(recorder)
						    : event->descriptors.items[0].id);
		record_end(out, at);
		core->losses.counted += total.lost;
	}
	vec_foreach(ring, &core->rings.all)
		if (ring->was_full && !is_counted)
			recorder_note(
				recorder, NOTE_WARNING, "loss_unknown",
				"A buffer was full when the recording ended, and this kernel cannot say how much was lost then. 'memtype record -m' makes the buffers larger.");
	return buffer_status(out);
}

int recorder_finish_file(struct recorder *recorder)
{
	struct recorder_private *core = recorder->core;
	struct session *session = &core->session;
	struct buffer tail = { 0 };
	size_t end_at;
	int ret, written;

	recorder_keep_to_limits(recorder);
	ret = add_lost_counts(recorder, &core->batch.records);
	ret = ret ? ret : recorder_write_pass(recorder);
	written = explain_write(recorder, write_queue_finish(&core->queue));
	if (ret || written)
		return ret ? ret : written;
	payload_queue_flush(&core->urgent, &tail);
	payload_queue_flush(&core->payloads, &tail);
	/* The END payload is made twice, since it counts its own bytes. */
	end_at = tail.size;
	file_add_end(&tail, session);
	session->bytes = core->writer.bytes + tail.size + writer_tail_size(&core->writer);
	session->recorder_cpu_ns = process_cpu_ns() - core->cpu_ns_before;
	buffer_truncate(&tail, end_at);
	file_add_end(&tail, session);
	ret = writer_add(&core->writer, &tail);
	ret = ret ? ret : writer_finish(&core->writer);
	buffer_free(&tail);
	return explain_write(recorder, ret);
}
