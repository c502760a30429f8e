#include "recording/replay.h"

#include <stdio.h>

#include "base/units.h"
#include "recording/order.h"
#include "recording/reader.h"

#define CONSUMERS_MAX 16
#define STRETCH_BYTES (16 * KIB) /* small beside the order's blocks, so that it fills them well */
#define RECORDS_PER_PROGRESS 256 /* of those read the slow way, such as the first of a window */

struct audience {
	const struct consumer *all[CONSUMERS_MAX];
	size_t count;
	struct consumer of_samples[CONSUMERS_MAX];
	size_t sample_count;
	bool keeps_totals; /* one of the two does, so most samples are decoded only once */
};

struct replayer {
	struct recording *recording;
	struct audience direct, ordered;
	uint64_t span_start, span_length;
	uint64_t first_time, last_time;
	struct order order;
	struct order barriers; /* where samples commute: the times of all else that is queued */
	bool samples_commute;
	uint64_t latest_time;  /* of all that went into the order */
	uint64_t settled_time; /* the same, as it was at the last round */
	size_t time_at;	       /* in every sample's record; 0 if the events differ in that */
	bool overflowed;
	bool takes_runs; /* all samples are wanted, so none of a run need be left out */
};

/* Leads each item in the order: a stretch of samples that are in order, a record, or a payload. */
struct queued {
	uint32_t size;
	uint32_t taken;	       /* bytes of the stretch that have been handed on */
	uint32_t payload_kind; /* 0 for records */
	uint32_t is_stretch;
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

static inline const struct record *record_at(const struct window *window)
{
	return (const struct record *)(window->bytes + window->at);
}

static __attribute__((noinline)) uint64_t decode_time(const struct events *events,
						      const struct record *record)
{
	const struct event *event = events_of_sample(events, record);
	struct sample sample;

	return event && sample_decode(&sample, event, record) ? sample_time(&sample) : 0;
}

/* Of a sample that has not been checked yet. */
static inline uint64_t time_of(const struct replayer *replayer, const struct record *record)
{
	if (likely(replayer->time_at && record->size >= replayer->time_at + sizeof(uint64_t)))
		return load_u64((const uint8_t *)record + replayer->time_at);
	return decode_time(&replayer->recording->events, record);
}

/* Takes the samples that follow in @window, up to @until, while they are like the run's first. */
static void extend_run(struct replayer *replayer, struct sample_run *run, struct window *window,
		       uint64_t until)
{
	const struct events *events = &replayer->recording->events;
	const struct event *event = run->first.event;
	struct sample_column times = sample_run_times(run);
	struct sample_column ids = sample_run_column(run, run->first.record->body,
						     events->items[0]->layout.id, &(uint64_t){ 0 });
	uint64_t id = column_at(ids, 0), first = replayer->first_time, last = replayer->last_time;
	const uint8_t *start = (const uint8_t *)run->first.record;
	size_t size = run->first.record->size, count = 1, at;

	for (at = window->at; window->end - at >= size; at += size, count++) {
		const struct record *record = (const struct record *)(start + count * size);

		if (record->type != PERF_RECORD_SAMPLE || record->size != size ||
		    column_at(times, count) > until)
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
	window->at = at;
	run->count = count;
}

/*
 * Hands on the samples at the front of @window, up to @until. The bulk of a file goes through here.
 */
static int tell_window(struct replayer *replayer, const struct audience *audience,
		       struct window *window, uint64_t until)
{
	struct recording *recording = replayer->recording;
	const struct record *record;
	struct sample_run run;
	int ret = 0;

	while (!ret && (record = window_peek_sample(window))) {
		struct event *event = events_of_sample(&recording->events, record);
		uint64_t time = time_of(replayer, record);

		if (time > until)
			break;
		window->at += record->size;
		if (unlikely(!event || !sample_decode(&run.first, event, record))) {
			recording->samples += audience->keeps_totals;
			recording_mark_damaged(recording,
					       "some samples do not fit any of its events");
			continue;
		}
		run.count = 1;
		if (event->layout.is_fixed && replayer->takes_runs &&
		    event->layout.id == recording->events.items[0]->layout.id)
			extend_run(replayer, &run, window, until);
		if (audience->keeps_totals) {
			recording->samples += run.count;
			event->samples += run.count;
		}
		if (time - replayer->span_start > replayer->span_length)
			continue;
		replayer->first_time = MIN_OF(replayer->first_time, time);
		replayer->last_time = MAX_OF(replayer->last_time, time);
		ret = tell_samples(audience, &run);
	}
	return ret;
}

static int take_turn(struct replayer *replayer, const struct order_turn *turn)
{
	struct queued *item = turn->item;
	struct window rest = { (uint8_t *)(item + 1), item->taken, item->size };
	const struct audience *audience = &replayer->ordered;
	struct origin origin;
	int ret;

	if (item->is_stretch) {
		ret = tell_window(replayer, audience, &rest, turn->until);
		item->taken = (uint32_t)rest.at;
	} else if (item->payload_kind) {
		ret = tell_payload(audience,
				   &(struct payload){ item->payload_kind, turn->time,
						      (const char *)rest.bytes, item->size });
	} else {
		origin = events_origin(&replayer->recording->events, record_at(&rest));
		ret = tell_record(audience, record_at(&rest), &origin);
	}
	if (item->is_stretch && rest.at < rest.end)
		order_keep_item(&replayer->order, time_of(replayer, record_at(&rest)));
	else
		order_drop_item(&replayer->order);
	return ret;
}

/* Samples that commute need not wait for those of other CPUs, only for other records. */
static void heed_barriers(struct replayer *replayer, struct order_turn *turn, uint64_t limit)
{
	const struct queued *item = turn->item;
	struct order_turn barrier;

	if (!order_begin_turn(&replayer->barriers, UINT64_MAX, &barrier))
		turn->until = MAX_OF(turn->until, limit);
	else if (!item->is_stretch)
		order_drop_item(&replayer->barriers);
	else if (barrier.time > turn->until)
		turn->until = MAX_OF(turn->until, MIN_OF(limit, barrier.time - 1));
}

/* Hands on all up to @limit, but stops once no more than @bytes_to_keep are held. */
static int release_until(struct replayer *replayer, uint64_t limit, size_t bytes_to_keep)
{
	struct order_turn turn;
	int ret = 0;

	while (!ret && replayer->order.bytes > bytes_to_keep &&
	       order_begin_turn(&replayer->order, limit, &turn)) {
		/* When only making room, any record may be yet to come, so none goes early. */
		if (replayer->samples_commute)
			heed_barriers(replayer, &turn, bytes_to_keep ? 0 : limit);
		ret = take_turn(replayer, &turn);
	}
	return ret;
}

static int enqueue(struct replayer *replayer, struct time_span times, struct queued lead,
		   const void *bytes)
{
	struct queued *item =
		order_add(&replayer->order, times.start, times.end, sizeof(lead) + lead.size);
	/* A directory has no rounds, but its files are read abreast. */
	size_t most = replayer->recording->is_directory ? ORDER_BYTES_MAX / 2 : ORDER_BYTES_MAX;

	if (!item || (replayer->samples_commute && !lead.is_stretch &&
		      !order_add(&replayer->barriers, times.start, times.end, 0)))
		return -ENOMEM;
	*item = lead;
	memcpy(item + 1, bytes, lead.size);
	/* Nothing precedes these, and a large machine's recording begins with a million of them. */
	if (!times.end && !lead.is_stretch)
		return release_until(replayer, 0, 0);
	if (likely(replayer->order.bytes <= most))
		return 0;
	replayer->overflowed |= !replayer->recording->is_directory;
	return release_until(replayer, UINT64_MAX, most / 4 * 3);
}

/* Takes the sample at the front of @window, and those after it for as long as they are in order. */
static int enqueue_stretch(struct replayer *replayer, struct window *window)
{
	struct window stretch = { window->bytes + window->at, 0, window->end - window->at };
	const struct record *record = record_at(window);
	struct time_span times = { .start = time_of(replayer, record) };
	uint64_t time = times.start;

	do {
		times.end = time;
		stretch.at += record->size;
		record = stretch.at < STRETCH_BYTES ? window_peek_sample(&stretch) : NULL;
	} while (record && (time = time_of(replayer, record)) >= times.end);
	window->at += stretch.at;
	stretch = (struct window){ stretch.bytes, 0, stretch.at };
	/* Outside the span they are only counted. */
	if (times.end < replayer->span_start ||
	    times.start > replayer->span_start + replayer->span_length)
		return tell_window(replayer, &replayer->ordered, &stretch, UINT64_MAX);
	replayer->latest_time = MAX_OF(replayer->latest_time, times.end);
	return enqueue(replayer, times,
		       (struct queued){ .size = (uint32_t)stretch.end, .is_stretch = true },
		       stretch.bytes);
}

/* Takes all the samples at the front of @window. */
static int take_samples(struct replayer *replayer, struct window *window)
{
	struct window again = *window;
	int ret = 0;

	if (replayer->direct.keeps_totals)
		ret = tell_window(replayer, &replayer->direct, window, UINT64_MAX);
	if (!replayer->ordered.sample_count)
		return ret;
	while (!ret && window_peek_sample(&again))
		ret = enqueue_stretch(replayer, &again);
	*window = again;
	return ret;
}

static int take_samples_in_memory(struct replayer *replayer)
{
	const struct recording *recording = replayer->recording;

	if (!recording->stream || recording->is_directory)
		return 0;
	return take_samples(replayer, recording->stream->current);
}

static int take_payloads(struct replayer *replayer)
{
	struct payload_assembler *assembler = &replayer->recording->payloads;
	int ret = 0;

	vec_foreach(whole, &assembler->whole) {
		struct payload payload = { whole->kind, whole->time, whole->data.data,
					   whole->data.size };
		struct queued lead = { .size = (uint32_t)payload.size,
				       .payload_kind = payload.kind };

		ret = ret ? ret : tell_payload(&replayer->direct, &payload);
		if (!ret && replayer->ordered.count && payload.kind)
			ret = enqueue(replayer, (struct time_span){ payload.time, payload.time },
				      lead, payload.data);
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
		return take_samples(replayer,
				    &(struct window){ (uint8_t *)record, 0, record->size });
	if (record->type == RECORD_FINISHED_ROUND)
		return take_round(replayer);
	origin = events_origin(&replayer->recording->events, record);
	ret = tell_record(&replayer->direct, record, &origin);
	if (ret || !replayer->ordered.count)
		return ret;
	replayer->latest_time = MAX_OF(replayer->latest_time, origin.time);
	return enqueue(replayer, (struct time_span){ origin.time, origin.time },
		       (struct queued){ .size = record->size }, record);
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

static size_t shared_time_offset(const struct events *events)
{
	uint8_t at = events->count ? events->items[0]->layout.time : FIELD_ABSENT;

	vec_foreach(event, events)
		if ((*event)->layout.time != at)
			return 0;
	return at == FIELD_ABSENT ? 0 : sizeof(struct record) + at;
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
	replayer.samples_commute = replayer.ordered.sample_count;
	for (size_t i = 0; i < replayer.ordered.sample_count; i++)
		replayer.samples_commute &= replayer.ordered.of_samples[i].samples_commute;
	replayer.time_at = shared_time_offset(&recording->events);
	replayer.ordered.keeps_totals =
		replayer.ordered.sample_count && !replayer.direct.sample_count;
	replayer.direct.keeps_totals = !replayer.ordered.keeps_totals;
	ret = take_all(&replayer, &options->progress, err);
	progress_show(&options->progress, NULL);
	order_free(&replayer.order);
	order_free(&replayer.barriers);
	conclude(&replayer);
	return ret;
}
