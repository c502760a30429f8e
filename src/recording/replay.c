#include "recording/replay.h"

#include <stdio.h>

#include "base/units.h"
#include "recording/order.h"
#include "recording/reader.h"

#define CONSUMERS_MAX 16
#define RECORDS_PER_PROGRESS 256 /* of those read the slow way, such as the first of a window */

struct audience {
	const struct consumer *all[CONSUMERS_MAX];
	size_t count;
	struct consumer of_samples[CONSUMERS_MAX];
	size_t sample_count;
};

struct replayer {
	struct recording *recording;
	struct audience direct, ordered;
	uint64_t span_start, span_length;
	uint64_t first_time, last_time;
	struct order order;
	uint64_t latest_time;  /* of all that went into the order */
	uint64_t settled_time; /* the same, as it was at the last round */
	bool overflowed;
	bool takes_runs; /* all samples are wanted, so none of a run need be left out */
};

/* Leads each item in the order; the record or the payload follows. */
struct queued {
	const struct event *event; /* of a sample */
	uint32_t payload_size;
	uint32_t payload_kind; /* 0 for a record */
};

int time_span_parse(struct time_span *span, const char *text)
{
	char copy[64], *end = copy, *start;

	*span = (struct time_span){ 0 };
	string_copy(copy, sizeof(copy), text);
	start = strsep(&end, ",");
	if ((*start && parse_seconds(start, &span->start)) ||
	    (end && *end && (parse_seconds(end, &span->end) || !span->end)))
		return -EINVAL;
	return span->end && span->end < span->start ? -EINVAL : 0;
}

static inline int tell_each(const struct consumer *consumer, const struct sample_run *run)
{
	int ret = consumer->sample(consumer->state, &run->first);

	for (size_t i = 1; !ret && i < run->count; i++) {
		struct sample sample = sample_run_at(run, i);

		ret = consumer->sample(consumer->state, &sample);
	}
	return ret;
}

static inline int tell_samples(const struct audience *audience, const struct sample_run *run)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < audience->sample_count; i++) {
		const struct consumer *consumer = &audience->of_samples[i];

		ret = consumer->run ? consumer->run(consumer->state, run)
				    : tell_each(consumer, run);
	}
	return ret;
}

static int tell_record(const struct audience *audience, const struct record *record,
		       const struct origin *origin)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < audience->count; i++)
		if (audience->all[i]->record)
			ret = audience->all[i]->record(audience->all[i]->state, record, origin);
	return ret;
}

static int tell_payload(const struct audience *audience, const struct payload *payload)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < audience->count; i++)
		if (audience->all[i]->payload)
			ret = audience->all[i]->payload(audience->all[i]->state, payload);
	return ret;
}

static int tell_queued(const struct replayer *replayer, const struct queued *item, uint64_t time)
{
	const struct record *record = (const struct record *)(item + 1);
	struct sample_run run;
	struct origin origin;

	if (item->event) {
		run.count = 1;
		sample_decode(&run.first, item->event, record);
		return tell_samples(&replayer->ordered, &run);
	}
	if (item->payload_kind)
		return tell_payload(&replayer->ordered, &(struct payload){ item->payload_kind, time,
									   (const char *)(item + 1),
									   item->payload_size });
	origin = events_origin(&replayer->recording->events, record);
	return tell_record(&replayer->ordered, record, &origin);
}

/* Hands on all up to @limit, but stops once no more than @bytes_to_keep are held. */
static int release_until(struct replayer *replayer, uint64_t limit, size_t bytes_to_keep)
{
	const struct queued *item;
	uint64_t time;
	int ret = 0;

	while (!ret && replayer->order.bytes > bytes_to_keep &&
	       (item = order_take(&replayer->order, limit, &time)))
		ret = tell_queued(replayer, item, time);
	return ret;
}

static int enqueue(struct replayer *replayer, uint64_t time, struct queued lead, const void *bytes,
		   size_t size)
{
	struct queued *item = order_add(&replayer->order, time, sizeof(lead) + size);
	/* A directory has no rounds, but its files are read abreast. */
	size_t most = replayer->recording->is_directory ? ORDER_BYTES_MAX / 2 : ORDER_BYTES_MAX;

	if (!item)
		return -ENOMEM;
	*item = lead;
	memcpy(item + 1, bytes, size);
	if (likely(replayer->order.bytes <= most))
		return 0;
	replayer->overflowed |= !replayer->recording->is_directory;
	return release_until(replayer, UINT64_MAX, most / 4 * 3);
}

/* Takes the samples that follow in @window for as long as they are like the run's first. */
static void extend_run(struct replayer *replayer, struct sample_run *run, struct window *window)
{
	const struct events *events = &replayer->recording->events;
	const struct event *event = run->first.event;
	struct sample_column times = sample_run_times(run);
	struct sample_column ids = sample_run_column(run, run->first.record->body,
						     events->items[0]->layout.id, &(uint64_t){ 0 });
	uint64_t id = column_at(ids, 0), first = replayer->first_time, last = replayer->last_time;
	const uint8_t *start = (const uint8_t *)run->first.record;
	size_t size = run->first.record->size, most = 1 + (window->end - window->at) / size, count;

	for (count = 1; count < most; count++) {
		const struct record *record = (const struct record *)(start + count * size);

		if (record->type != PERF_RECORD_SAMPLE || record->size != size)
			break;
		if (unlikely(column_at(ids, count) != id)) {
			if (events_of_sample(events, record) != event)
				break;
			id = column_at(ids, count); /* the same event on another CPU or thread */
		}
		first = MIN_OF(first, column_at(times, count));
		last = MAX_OF(last, column_at(times, count));
	}
	replayer->first_time = first;
	replayer->last_time = last;
	window->at += (count - 1) * size;
	run->count = count;
}

/* @window holds what follows @record, or is NULL. */
static inline int take_samples(struct replayer *replayer, const struct record *record,
			       struct window *window)
{
	struct recording *recording = replayer->recording;
	struct event *event = events_of_sample(&recording->events, record);
	struct sample_column times;
	struct sample_run run;
	uint64_t time;
	int ret;

	if (unlikely(!event || !sample_decode(&run.first, event, record))) {
		recording->samples++;
		recording_mark_damaged(recording, "some samples do not fit any of its events");
		return 0;
	}
	run.count = 1;
	if (replayer->takes_runs && window && event->layout.is_fixed &&
	    event->layout.id == recording->events.items[0]->layout.id)
		extend_run(replayer, &run, window);
	recording->samples += run.count;
	event->samples += run.count;
	time = sample_time(&run.first);
	if (time - replayer->span_start > replayer->span_length)
		return 0;
	replayer->first_time = MIN_OF(replayer->first_time, time);
	replayer->last_time = MAX_OF(replayer->last_time, time);
	ret = tell_samples(&replayer->direct, &run);
	if (likely(!replayer->ordered.sample_count))
		return ret;
	times = sample_run_times(&run);
	for (size_t i = 0; !ret && i < run.count; i++)
		ret = enqueue(replayer, column_at(times, i), (struct queued){ .event = event },
			      (const uint8_t *)record + i * record->size, record->size);
	return ret;
}

/* The bulk of a file goes through here. */
static int take_samples_in_memory(struct replayer *replayer)
{
	struct recording *recording = replayer->recording;
	const struct record *record;
	struct window window;
	int ret = 0;

	if (!recording->stream || recording->is_directory)
		return 0;
	window = *recording->stream->current;
	while (!ret && (record = window_next_sample(&window)))
		ret = take_samples(replayer, record, &window);
	*recording->stream->current = window;
	return ret;
}

static int take_payloads(struct replayer *replayer)
{
	struct payload_assembler *assembler = &replayer->recording->payloads;
	int ret = 0;

	vec_foreach(whole, &assembler->whole) {
		struct payload payload = { whole->kind, whole->time, whole->data.data,
					   whole->data.size };
		struct queued lead = { NULL, (uint32_t)payload.size, payload.kind };

		ret = ret ? ret : tell_payload(&replayer->direct, &payload);
		if (!ret && replayer->ordered.count && payload.kind)
			ret = enqueue(replayer, payload.time, lead, payload.data, payload.size);
		buffer_free(&whole->data);
	}
	assembler->whole.count = replayer->recording->payloads_absorbed = 0;
	return ret;
}

/* A pass over the rings takes all that was written before the previous pass ended. */
static int take_round(struct replayer *replayer)
{
	int ret = take_payloads(replayer);

	ret = ret ? ret : release_until(replayer, replayer->settled_time, 0);
	replayer->settled_time = MAX_OF(replayer->latest_time, replayer->last_time);
	return ret;
}

static int take_record(struct replayer *replayer, const struct record *record)
{
	struct origin origin;
	int ret;

	if (record->type == PERF_RECORD_SAMPLE)
		return take_samples(replayer, record, NULL);
	if (record->type == RECORD_FINISHED_ROUND)
		return take_round(replayer);
	origin = events_origin(&replayer->recording->events, record);
	ret = tell_record(&replayer->direct, record, &origin);
	if (ret || !replayer->ordered.count)
		return ret;
	replayer->latest_time = MAX_OF(replayer->latest_time, origin.time);
	return enqueue(replayer, origin.time, (struct queued){ 0 }, record, record->size);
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
	const struct record *record;
	int ret = take_head(replayer);

	for (size_t count = 1; !ret; count++) {
		ret = reader_next(replayer->recording, &record, err);
		if (ret < 0 && ret != -ENOMEM && !err->message[0])
			return error_system(err, -ret, "cannot read %s", replayer->recording->name);
		if (ret < 0)
			error_prefix(err, "%s", replayer->recording->name);
		if (ret <= 0)
			break;
		ret = take_record(replayer, record);
		ret = ret ? ret : take_samples_in_memory(replayer);
		if (count % RECORDS_PER_PROGRESS == 0)
			show_progress(replayer->recording, progress);
	}
	return ret ? ret : release_until(replayer, UINT64_MAX, 0);
}

static void conclude(const struct replayer *replayer)
{
	struct recording *recording = replayer->recording;

	recording->first_sample_time = MIN_OF(replayer->first_time, replayer->last_time);
	recording->last_sample_time = replayer->last_time;
	recording->record_counts[PERF_RECORD_SAMPLE] = recording->samples;
	if (recording->is_ours && !recording->session.end)
		recording_mark_damaged(recording, "its recorder did not finish it");
	if (replayer->overflowed)
		notes_add(
			&recording->notes, NOTE_WARNING,
			"More than %s of records came without a mark of order, so some may have been taken out of time order.",
			format_size(ORDER_BYTES_MAX).text);
}

int replay(struct recording *recording, const struct consumer *consumers, size_t count,
	   const struct replay_options *options, struct error *err)
{
	const struct replay_options defaults = { 0 };
	struct replayer replayer = { .recording = recording, .first_time = UINT64_MAX };
	int ret;

	if (count > CONSUMERS_MAX)
		return error_set(err, EINVAL, "too many analyses at once");
	options = options ? options : &defaults;
	replayer.takes_runs = time_span_is_all(options->span);
	replayer.span_start = options->span.start;
	replayer.span_length =
		(options->span.end ? options->span.end : UINT64_MAX) - options->span.start;
	for (const struct consumer *consumer = consumers; count--; consumer++) {
		struct audience *audience =
			consumer->in_time_order ? &replayer.ordered : &replayer.direct;

		if (consumer->sample || consumer->run || consumer->record || consumer->payload)
			audience->all[audience->count++] = consumer;
		if (consumer->sample || consumer->run)
			audience->of_samples[audience->sample_count++] = *consumer;
	}
	ret = take_all(&replayer, &options->progress, err);
	progress_show(&options->progress, NULL);
	order_free(&replayer.order);
	conclude(&replayer);
	return ret;
}
