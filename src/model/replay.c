#include "model/replay.h"

#include <stdio.h>

#include "base/units.h"
#include "model/reorder_queue.h"
#include "recording/reader.h"

#define RECORDS_PER_PROGRESS 256 /* of those read the slow way, such as the first of a window */

struct replayer {
	struct recording *recording;
	struct consumer_group direct, ordered;
	struct reorder_queue queue; /* in front of @ordered */
};

/* Takes all the samples at the front of @window. */
static int take_samples(struct replayer *replayer, struct window *window)
{
	struct window again = *window;
	int ret = 0;

	if (replayer->direct.keeps_totals)
		ret = consumer_group_take_samples(&replayer->direct, window, UINT64_MAX);
	if (ret || !replayer->ordered.sample_count)
		return ret;
	*window = again;
	return reorder_queue_add_samples(&replayer->queue, window);
}

static int take_payloads(struct replayer *replayer)
{
	struct payload_assembler *assembler = &replayer->recording->payloads;
	int ret = 0;

	vec_foreach(whole, &assembler->whole) {
		struct payload payload = { whole->kind, whole->time, whole->data.data,
					   whole->data.size };

		ret = ret ? ret : consumer_group_take_payload(&replayer->direct, &payload);
		if (!ret && replayer->ordered.count)
			ret = reorder_queue_add_payload(&replayer->queue, &payload);
		buffer_free(&whole->data);
	}
	assembler->whole.count = 0;
	return ret;
}

static int take_record(struct replayer *replayer, const struct record *record)
{
	struct origin origin;
	int ret;

	if (record->type == PERF_RECORD_SAMPLE)
		return take_samples(replayer,
				    &(struct window){ (uint8_t *)record, 0, record->size });
	if (record->type == RECORD_FINISHED_ROUND) {
		ret = take_payloads(replayer);
		return ret ? ret
			   : reorder_queue_end_round(&replayer->queue, replayer->direct.last_time);
	}
	origin = events_origin(&replayer->recording->events, record);
	ret = consumer_group_take_record(&replayer->direct, record, &origin);
	if (ret || !replayer->ordered.count)
		return ret;
	return reorder_queue_add_record(&replayer->queue, record, origin.time);
}

static int take_head(struct replayer *replayer)
{
	struct buffer *head = &replayer->recording->head;
	int ret = take_payloads(replayer);

	for (size_t at = 0; !ret && at < head->size;) {
		const struct record *record = (const struct record *)(head->data + at);

		ret = take_record(replayer, record);
		at += record->size;
	}
	buffer_free(head);
	return ret;
}

static void show_progress(const struct recording *recording, const struct progress *progress)
{
	uint64_t done = 0;
	char text[96];

	if (!progress->show)
		return;
	vec_foreach(stream, &recording->streams)
		done += (*stream)->offset;
	snprintf(text, sizeof(text), "reading: %s%s%s", format_size(done).text,
		 recording->bytes ? " of " : "",
		 recording->bytes ? format_size(recording->bytes).text : "");
	progress_show(progress, text);
}

static int take_all(struct replayer *replayer, const struct progress *progress, struct error *err)
{
	struct recording *recording = replayer->recording;
	const struct record *record;
	int ret = take_head(replayer);

	for (size_t count = 1; !ret; count++) {
		ret = reader_next(recording, &record, err);
		if (ret < 0)
			return reader_name_failure(recording, ret, err);
		if (!ret)
			return reorder_queue_flush(&replayer->queue);
		ret = take_record(replayer, record);
		/* The files of a directory take turns, so each sample goes through the reader. */
		if (!ret && recording->stream && !recording->is_directory)
			ret = take_samples(replayer, recording->stream->current);
		if (count % RECORDS_PER_PROGRESS == 0)
			show_progress(recording, progress);
	}
	return ret;
}

static void conclude(const struct replayer *replayer)
{
	const struct consumer_group *counter =
		replayer->direct.keeps_totals ? &replayer->direct : &replayer->ordered;
	struct recording *recording = replayer->recording;

	recording->first_sample_time = MIN_OF(counter->first_time, counter->last_time);
	recording->last_sample_time = counter->last_time;
	recording->record_counts[PERF_RECORD_SAMPLE] = recording->samples;
	if (recording->is_ours && !recording->session.end)
		recording_mark_damaged(recording, "its recorder did not finish it");
	if (replayer->queue.overflowed)
		notes_add(
			&recording->notes, NOTE_WARNING, "order_overflow",
			"More than %s of records came without a mark of order, so some may have been taken out of time order.",
			format_size(REORDER_BYTES_MAX).text);
}

int replay(struct recording *recording, const struct consumer *consumers, size_t count,
	   struct replay_options options, struct error *err)
{
	struct replayer replayer = { .recording = recording, .queue.group = &replayer.ordered };
	int ret;

	if (count > CONSUMERS_MAX)
		return error_set(err, EINVAL, "too many analyses at once");
	consumer_group_init(&replayer.direct, recording, options.span);
	consumer_group_init(&replayer.ordered, recording, options.span);
	for (size_t i = 0; i < count; i++)
		consumer_group_add(consumers[i].in_time_order ? &replayer.ordered
							      : &replayer.direct,
				   &consumers[i]);
	/*
	 * The totals are kept by a group that decodes the samples anyway, so that none is decoded
	 * only to be counted.
	 */
	replayer.ordered.keeps_totals =
		replayer.ordered.sample_count && !replayer.direct.sample_count;
	replayer.direct.keeps_totals = !replayer.ordered.keeps_totals;
	ret = take_all(&replayer, &options.progress, err);
	progress_show(&options.progress, NULL);
	reorder_queue_free(&replayer.queue);
	conclude(&replayer);
	return ret;
}
