/* What a recorder writes, from the header to the END payload. */
#include "capture/recorder/recorder_private.h"

#include <unistd.h>

#include "base/file.h"
#include "base/units.h"

#define LONG_ROUND_BYTES (256 * KIB)
#define JOBS_PATIENCE NS_PER_SEC
#define RECORDING_MODE 0600 /* it holds physical and kernel addresses */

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

static int open_output(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	struct writer *writer = &recorder->private->writer;

	writer->compress = options->compress;
	if (options->output && string_equal(options->output, "-")) {
		writer->fd = STDOUT_FILENO;
		writer->is_pipe = true;
		return 0;
	}
	writer->fd = options->output ? file_create(options->output, RECORDING_MODE, recorder->err)
				     : file_create_unnamed(recorder->err);
	if (writer->fd < 0)
		return writer->fd;
	recorder->private->result->fd = writer->fd;
	writer->is_pipe = writer_needs_pipe_form(writer->fd);
	return 0;
}

static bool is_in_file(const struct capture_event *event)
{
	return !event->is_private &&
	       (event->descriptors.count || event->measurement != NO_MEASUREMENT);
}

/* The events as the file lists them: for the writer, and for the SESSION payload. */
struct listing {
	VEC(struct writer_event) written;
	VEC(uint64_t) ids;
	struct events events;
};

static int list_events(const struct recorder *recorder, struct listing *listing)
{
	if (vec_reserve(&listing->ids, recorder->private->opened.ids.count))
		return -ENOMEM;
	vec_foreach(event, &recorder->events) {
		struct writer_event written = { event->attr, event->name,
						listing->ids.items + listing->ids.count,
						event->descriptors.count };
		struct event *listed;

		if (!is_in_file(event))
			continue;
		/*
		 * Readers learn from this that data mappings are recorded, whichever event does it.
		 */
		written.attr.mmap_data |= written.attr.mmap2;
		if (event->file_sample_type)
			written.attr.sample_type = event->file_sample_type;
		vec_foreach(descriptor, &event->descriptors)
			listing->ids.items[listing->ids.count++] = descriptor->id;
		if (vec_append(&listing->written, written) ||
		    events_add(&listing->events, &written.attr, sizeof(written.attr)))
			return -ENOMEM;
		listed = *vec_last(&listing->events);
		listed->measurement = event->measurement;
		string_copy(listed->name, sizeof(listed->name), event->name);
	}
	return 0;
}

/* Writes the machine and the session, and then whatever the jobs have posted. */
static void describe(struct recorder *recorder, const struct events *events, struct buffer *out)
{
	struct recorder_private *private = recorder->private;
	struct session *session = &private->session;
	struct payload_queue first = { 0 };
	struct buffer json = { 0 };

	target_begin_session(&recorder->target, session);
	machine_encode(&recorder->host.machine, &json);
	payload_queue_add(&first, PAYLOAD_MACHINE, 0, &json);
	buffer_truncate(&json, 0);
	session_encode(session, events, &recorder->measurements, &json);
	payload_queue_add(&first, PAYLOAD_SESSION, 0, &json);
	payload_queue_flush(&first, out);
	payload_queue_flush(&private->payloads, out);
	buffer_free(&first.chunks);
	buffer_free(&json);
}

int recorder_begin_file(struct recorder *recorder, const struct buffer *first_records)
{
	struct writer *writer = &recorder->private->writer;
	struct listing listing = { 0 };
	struct buffer head = { 0 };
	int ret = list_events(recorder, &listing);

	features_add_machine(&writer->features, &recorder->host.machine,
			     target_options_words(&recorder->options->target,
						  recorder->options->argv,
						  (char *[TARGET_BRIEF_WORDS]){ 0 }));
	describe(recorder, &listing.events, &head);
	ret = ret ? ret : buffer_status(&head);
	ret = ret ? ret : open_output(recorder);
	if (!ret) {
		ret = writer_begin(writer, listing.written.items, listing.written.count);
		ret = ret ? ret : writer_add(writer, &head);
		ret = explain_write(recorder,
				    ret ? ret : writer_add_compressible(writer, first_records));
	}
	recorder->private->features_bytes = writer_tail_size(writer);
	vec_free(&listing.written);
	vec_free(&listing.ids);
	events_free(&listing.events);
	buffer_free(&head);
	return ret;
}

bool recorder_has_payloads(struct recorder *recorder)
{
	struct recorder_private *private = recorder->private;
	bool has;

	pthread_mutex_lock(&private->lock);
	has = !payload_queue_is_empty(&private->urgent) ||
	      !payload_queue_is_empty(&private->payloads) || private->urgent.chunks.failed ||
	      private->payloads.chunks.failed;
	pthread_mutex_unlock(&private->lock);
	return has;
}

/*
 * When a round ends, a reader hands on all that is older than the end of the round before. A job
 * that is stuck must not hold up the file, so its samples may then come out of order.
 */
bool recorder_may_end_round(struct recorder *recorder)
{
	uint64_t last = recorder->private->round_time;

	return jobs_oldest_unwritten(recorder) > last || monotonic_ns() > last + JOBS_PATIENCE;
}

/* A reader holds two rounds in memory to put them in order, so a large batch has several. */
void recorder_end_long_round(struct recorder *recorder)
{
	struct recorder_private *private = recorder->private;
	struct buffer *records = &private->batch.records;

	if (records->size - private->round_start < LONG_ROUND_BYTES ||
	    !recorder_may_end_round(recorder))
		return;
	record_end(records, record_begin(records, RECORD_FINISHED_ROUND, 0));
	private->round_start = records->size;
	private->round_time = monotonic_ns();
}

/*
 * The record that ends a round is held back until the next pass is done, so that it can carry a
 * map that this pass's samples need. There is at most one for each pass: perf flushes at each.
 */
int recorder_write_pass(struct recorder *recorder)
{
	struct recorder_private *private = recorder->private;
	struct buffer *round = &private->batch.plain;

	if (private->round_is_open || recorder_has_payloads(recorder)) {
		size_t at = record_begin(round, RECORD_FINISHED_ROUND, 0);

		pthread_mutex_lock(&private->lock);
		payload_queue_take(&private->urgent, round, at);
		payload_queue_take(&private->payloads, round, at);
		pthread_mutex_unlock(&private->lock);
		record_end(round, at);
	}
	private->round_is_open = private->batch.records.size;
	private->round_start = 0;
	private->round_time = monotonic_ns();
	return explain_write(recorder, write_queue_submit(&private->queue, &private->batch));
}

/* Each event's own count of its lost records, in the form that perf gives it. */
static int add_lost_counts(struct recorder *recorder, struct buffer *out)
{
	struct recorder_private *private = recorder->private;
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
		private->losses.counted += total.lost;
	}
	vec_foreach(ring, &private->rings.all)
		if (ring->was_full && !is_counted)
			recorder_note(
				recorder, NOTE_WARNING, "loss_unknown",
				"A buffer was full when the recording ended, and this kernel cannot say how much was lost then. 'memtype record -m' makes the buffers larger.");
	return buffer_status(out);
}

static void add_end(const struct session *session, struct buffer *out)
{
	struct payload_queue end = { 0 };
	struct buffer json = { 0 };

	session_encode_end(session, &json);
	payload_queue_add(&end, PAYLOAD_END, session->end, &json);
	payload_queue_flush(&end, out);
	buffer_free(&end.chunks);
	buffer_free(&json);
}

int recorder_finish_file(struct recorder *recorder)
{
	struct recorder_private *private = recorder->private;
	struct session *session = &private->session;
	struct buffer tail = { 0 };
	size_t end_at;
	int ret, written;

	recorder_keep_to_limits(recorder);
	ret = add_lost_counts(recorder, &private->batch.records);
	ret = ret ? ret : recorder_write_pass(recorder);
	written = explain_write(recorder, write_queue_finish(&private->queue));
	if (ret || written)
		return ret ? ret : written;
	payload_queue_flush(&private->urgent, &tail);
	payload_queue_flush(&private->payloads, &tail);
	/* The END payload is made twice, since it counts its own bytes. */
	end_at = tail.size;
	add_end(session, &tail);
	session->bytes = private->writer.bytes + tail.size + writer_tail_size(&private->writer);
	session->recorder_cpu_ns = process_cpu_ns() - private->cpu_ns_before;
	buffer_truncate(&tail, end_at);
	add_end(session, &tail);
	ret = writer_add(&private->writer, &tail);
	ret = ret ? ret : writer_finish(&private->writer);
	buffer_free(&tail);
	return explain_write(recorder, ret);
}
