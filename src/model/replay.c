/*
 * Consumers that need no order get each record as it is read. For the others, records are held
 * back until nothing earlier can come.
 */
#include "model/replay.h"

#include <stdio.h>

#include "base/units.h"
#include "model/consumer_group.h"
#include "recording/reader.h"
#include "recording/time_order.h"

#define RECORDS_PER_PROGRESS 256 /* of those read the slow way, such as the first of a window */
/* Beyond this many bytes the oldest records are released, even if earlier ones may still come. */
#define REORDER_BYTES_MAX (256 * MIB)
#define STRETCH_BYTES (16 * KIB) /* small beside the order's blocks, so that it fills them well */
#define ITEMS_BYTES 8000	 /* sixteen, with their headers, fit one of those blocks */

enum held_kind {
	HELD_STRETCH, /* of samples that are in order */
	HELD_ITEMS,   /* the same, condensed by their consumer */
	HELD_RECORD,
	HELD_PAYLOAD,
};

/* The header of each record or payload in the queue. */
struct held {
	enum held_kind kind;
	uint32_t size;
	uint32_t taken; /* bytes of a stretch that have been handed on */
	enum payload_kind payload_kind;
};

struct replayer {
	struct recording *recording;
	struct consumer_group direct, ordered;
	struct order queue;    /* of struct held, in front of @ordered */
	struct order barriers; /* where samples commute: the times of all else that is held */
	uint64_t latest_time;  /* of the kernel's records that have been held */
	uint64_t settled_time; /* of all that had been read when the last round ended */
	bool overflowed;       /* some were let go early, and so perhaps out of order */
};

static inline const struct record *record_at(const struct window *window)
{
	return (const struct record *)(window->bytes + window->at);
}

static int take_items(struct replayer *replayer, const struct order_turn *turn)
{
	const struct consumer *consumer = replayer->ordered.of_samples[0];
	struct held *held = turn->item;
	const uint8_t *items = (const uint8_t *)(held + 1);
	size_t from = held->taken, to = held->size;
	int ret;

	if (load_u64(items + to - consumer->item_size) > turn->until)
		for (to = from; load_u64(items + to) <= turn->until;)
			to += consumer->item_size;
	ret = consumer->items(consumer->state, items + from,
			      (uint32_t)(to - from) / (uint32_t)consumer->item_size);
	held->taken = (uint32_t)to;
	if (to < held->size)
		order_keep_item(&replayer->queue, load_u64(items + to));
	else
		order_drop_item(&replayer->queue);
	return ret;
}

static int take_turn(struct replayer *replayer, const struct order_turn *turn)
{
	struct held *item = turn->item;
	struct window rest = { (uint8_t *)(item + 1), item->taken, item->size };
	struct consumer_group *group = &replayer->ordered;
	struct origin origin;
	int ret;

	if (item->kind == HELD_ITEMS)
		return take_items(replayer, turn);
	if (item->kind == HELD_STRETCH) {
		ret = consumer_group_take_samples(group, &rest, turn->until);
		item->taken = (uint32_t)rest.at;
	} else if (item->kind == HELD_PAYLOAD) {
		ret = consumer_group_take_payload(
			group, &(struct payload){ item->payload_kind, turn->time,
						  (const char *)rest.bytes, item->size });
	} else {
		origin = events_origin(&group->recording->events, record_at(&rest));
		ret = consumer_group_take_record(group, record_at(&rest), &origin);
	}
	if (item->kind == HELD_STRETCH && rest.at < rest.end)
		order_keep_item(&replayer->queue, consumer_group_time_of(group, record_at(&rest)));
	else
		order_drop_item(&replayer->queue);
	return ret;
}

/* Samples that commute wait only for other kinds of record, not for the samples of other CPUs. */
static void heed_barriers(struct replayer *replayer, struct order_turn *turn, uint64_t limit)
{
	const struct held *item = turn->item;
	struct order_turn barrier;

	if (!order_begin_turn(&replayer->barriers, UINT64_MAX, &barrier))
		turn->until = MAX_OF(turn->until, limit);
	else if (item->kind != HELD_STRETCH)
		order_drop_item(&replayer->barriers);
	else if (barrier.time > turn->until)
		turn->until = MAX_OF(turn->until, MIN_OF(limit, barrier.time - 1));
}

/* Hands on all up to @limit, but stops once no more than @bytes_to_keep are held. */
static int release_until(struct replayer *replayer, uint64_t limit, size_t bytes_to_keep)
{
	struct order_turn turn;
	int ret = 0;

	while (!ret && replayer->queue.bytes > bytes_to_keep &&
	       order_begin_turn(&replayer->queue, limit, &turn)) {
		/*
		 * When releasing only to free memory, earlier records may still come, so samples
		 * keep their strict order.
		 */
		if (replayer->ordered.samples_commute)
			heed_barriers(replayer, &turn, bytes_to_keep ? 0 : limit);
		ret = take_turn(replayer, &turn);
	}
	return ret;
}

static int hold(struct replayer *replayer, uint64_t first, uint64_t last, struct held lead,
		const void *bytes)
{
	struct held *item = order_add(&replayer->queue, first, last, sizeof(lead) + lead.size);
	/* A directory recording has no rounds, but its files are read in step with each other. */
	bool is_directory = replayer->recording->is_directory;
	size_t most = is_directory ? REORDER_BYTES_MAX / 2 : REORDER_BYTES_MAX;

	if (!item || (replayer->ordered.samples_commute && lead.kind != HELD_STRETCH &&
		      !order_add(&replayer->barriers, first, last, 0)))
		return -ENOMEM;
	*item = lead;
	memcpy(item + 1, bytes, lead.size);
	/* A payload has the recorder's clock, which does not show how far the rings are read. */
	if (lead.kind != HELD_PAYLOAD)
		replayer->latest_time = MAX_OF(replayer->latest_time, last);
	/*
	 * Records with time 0 come first anyway, so they skip the queue. A large machine's
	 * recording has a million.
	 */
	if (!last && lead.kind != HELD_STRETCH)
		return release_until(replayer, 0, 0);
	if (likely(replayer->queue.bytes <= most))
		return 0;
	replayer->overflowed |= !is_directory;
	return release_until(replayer, UINT64_MAX, most / 4 * 3);
}

/* Takes the sample at the front of @window, and those after it for as long as they are in order. */
static int add_stretch(struct replayer *replayer, struct window *window)
{
	struct consumer_group *group = &replayer->ordered;
	struct window stretch = { window->bytes + window->at, 0, window->end - window->at };
	const struct record *record = record_at(window);
	uint64_t first = consumer_group_time_of(group, record), time = first, last;

	do {
		last = time;
		stretch.at += record->size;
		record = stretch.at < STRETCH_BYTES ? window_peek_sample(&stretch) : NULL;
	} while (record && (time = consumer_group_time_of(group, record)) >= last);
	window->at += stretch.at;
	/* Outside the span they are only counted. */
	if (last < group->span_start || first > group->span_start + group->span_length)
		return consumer_group_take_samples(
			group, &(struct window){ stretch.bytes, 0, stretch.at }, UINT64_MAX);
	return hold(replayer, first, last, (struct held){ HELD_STRETCH, (uint32_t)stretch.at },
		    stretch.bytes);
}

static int add_items(struct replayer *replayer, struct window *window)
{
	uint64_t items[ITEMS_BYTES / sizeof(uint64_t)];
	size_t item_size = replayer->ordered.of_samples[0]->item_size;
	int size = consumer_group_condense(&replayer->ordered, window, (uint8_t *)items,
					   sizeof(items));

	if (size <= 0)
		return size;
	return hold(replayer, items[0], items[((size_t)size - item_size) / sizeof(*items)],
		    (struct held){ HELD_ITEMS, (uint32_t)size }, items);
}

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
	while (!ret && window_peek_sample(window))
		ret = consumer_group_condenses(&replayer->ordered) ? add_items(replayer, window)
								   : add_stretch(replayer, window);
	return ret;
}

static int take_payloads(struct replayer *replayer)
{
	struct payload_assembler *assembler = &replayer->recording->payloads;
	int ret = 0;

	vec_foreach(whole, &assembler->whole) {
		struct payload payload = { whole->kind, whole->time, whole->data.data,
					   whole->data.size };
		struct held lead = { HELD_PAYLOAD, (uint32_t)payload.size,
				     .payload_kind = payload.kind };

		ret = ret ? ret : consumer_group_take_payload(&replayer->direct, &payload);
		if (!ret && replayer->ordered.count)
			ret = hold(replayer, payload.time, payload.time, lead, payload.data);
		buffer_free(&whole->data);
	}
	assembler->whole.count = 0;
	return ret;
}

/*
 * When a round ends, every record up to the latest time of the previous round has been seen, and
 * can be released.
 */
static int end_round(struct replayer *replayer)
{
	uint64_t limit = replayer->settled_time;
	uint64_t sampled = MAX_OF(replayer->direct.last_time, replayer->ordered.last_time);
	int ret = take_payloads(replayer);

	replayer->settled_time = MAX_OF(replayer->latest_time, sampled);
	return ret ? ret : release_until(replayer, limit, 0);
}

static int take_record(struct replayer *replayer, const struct record *record)
{
	struct origin origin;
	int ret;

	if (record->type == PERF_RECORD_SAMPLE)
		return take_samples(replayer,
				    &(struct window){ (uint8_t *)record, 0, record->size });
	if (record->type == RECORD_FINISHED_ROUND)
		return end_round(replayer);
	origin = events_origin(&replayer->recording->events, record);
	ret = consumer_group_take_record(&replayer->direct, record, &origin);
	if (ret || !replayer->ordered.count)
		return ret;
	return hold(replayer, origin.time, origin.time, (struct held){ HELD_RECORD, record->size },
		    record);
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
			return release_until(replayer, UINT64_MAX, 0);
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
	if (replayer->overflowed)
		notes_add(
			&recording->notes, NOTE_WARNING, "order_overflow",
			"More than %s of records came without a mark of order, so some may have been taken out of time order.",
			format_size(REORDER_BYTES_MAX).text);
}

int replay(struct recording *recording, const struct consumer *consumers, size_t count,
	   struct replay_options options, struct error *err)
{
	struct replayer replayer = { .recording = recording };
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
	order_free(&replayer.queue);
	order_free(&replayer.barriers);
	conclude(&replayer);
	return ret;
}
