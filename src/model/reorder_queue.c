#include "model/reorder_queue.h"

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

static inline const struct record *record_at(const struct window *window)
{
	return (const struct record *)(window->bytes + window->at);
}

static int take_items(struct reorder_queue *queue, const struct order_turn *turn)
{
	const struct consumer *consumer = &queue->group->of_samples[0];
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
		order_keep_item(&queue->order, load_u64(items + to));
	else
		order_drop_item(&queue->order);
	return ret;
}

static int take_turn(struct reorder_queue *queue, const struct order_turn *turn)
{
	struct held *item = turn->item;
	struct window rest = { (uint8_t *)(item + 1), item->taken, item->size };
	struct consumer_group *group = queue->group;
	struct origin origin;
	int ret;

	if (item->kind == HELD_ITEMS)
		return take_items(queue, turn);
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
		order_keep_item(&queue->order, consumer_group_time_of(group, record_at(&rest)));
	else
		order_drop_item(&queue->order);
	return ret;
}

/* Samples that commute wait only for other kinds of record, not for the samples of other CPUs. */
static void heed_barriers(struct reorder_queue *queue, struct order_turn *turn, uint64_t limit)
{
	const struct held *item = turn->item;
	struct order_turn barrier;

	if (!order_begin_turn(&queue->barriers, UINT64_MAX, &barrier))
		turn->until = MAX_OF(turn->until, limit);
	else if (item->kind != HELD_STRETCH)
		order_drop_item(&queue->barriers);
	else if (barrier.time > turn->until)
		turn->until = MAX_OF(turn->until, MIN_OF(limit, barrier.time - 1));
}

/* Hands on all up to @limit, but stops once no more than @bytes_to_keep are held. */
static int release_until(struct reorder_queue *queue, uint64_t limit, size_t bytes_to_keep)
{
	struct order_turn turn;
	int ret = 0;

	while (!ret && queue->order.bytes > bytes_to_keep &&
	       order_begin_turn(&queue->order, limit, &turn)) {
		/*
		 * When releasing only to free memory, earlier records may still come, so samples
		 * keep their strict order.
		 */
		if (queue->group->samples_commute)
			heed_barriers(queue, &turn, bytes_to_keep ? 0 : limit);
		ret = take_turn(queue, &turn);
	}
	return ret;
}

static int hold(struct reorder_queue *queue, uint64_t first, uint64_t last, struct held lead,
		const void *bytes)
{
	struct held *item = order_add(&queue->order, first, last, sizeof(lead) + lead.size);
	/* A directory recording has no rounds, but its files are read in step with each other. */
	bool is_directory = queue->group->recording->is_directory;
	size_t most = is_directory ? REORDER_BYTES_MAX / 2 : REORDER_BYTES_MAX;

	if (!item || (queue->group->samples_commute && lead.kind != HELD_STRETCH &&
		      !order_add(&queue->barriers, first, last, 0)))
		return -ENOMEM;
	*item = lead;
	memcpy(item + 1, bytes, lead.size);
	/*
	 * Records with time 0 come first anyway, so they skip the queue. A large machine's
	 * recording has a million.
	 */
	if (!last && lead.kind != HELD_STRETCH)
		return release_until(queue, 0, 0);
	if (likely(queue->order.bytes <= most))
		return 0;
	queue->overflowed |= !is_directory;
	return release_until(queue, UINT64_MAX, most / 4 * 3);
}

/* Takes the sample at the front of @window, and those after it for as long as they are in order. */
static int add_stretch(struct reorder_queue *queue, struct window *window)
{
	struct consumer_group *group = queue->group;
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
	queue->latest_time = MAX_OF(queue->latest_time, last);
	return hold(queue, first, last, (struct held){ HELD_STRETCH, (uint32_t)stretch.at },
		    stretch.bytes);
}

static int add_items(struct reorder_queue *queue, struct window *window)
{
	uint64_t room[ITEMS_BYTES / sizeof(uint64_t)];
	struct condensed made = { (uint8_t *)room, sizeof(room) };
	int ret = consumer_group_condense(queue->group, window, &made);

	queue->latest_time = MAX_OF(queue->latest_time, made.latest);
	if (ret || !made.size)
		return ret;
	return hold(queue, room[0], made.latest, (struct held){ HELD_ITEMS, (uint32_t)made.size },
		    room);
}

int reorder_queue_add_samples(struct reorder_queue *queue, struct window *window)
{
	int ret = 0;

	while (!ret && window_peek_sample(window))
		ret = consumer_group_condenses(queue->group) ? add_items(queue, window)
							     : add_stretch(queue, window);
	return ret;
}

int reorder_queue_add_record(struct reorder_queue *queue, const struct record *record,
			     uint64_t time)
{
	queue->latest_time = MAX_OF(queue->latest_time, time);
	return hold(queue, time, time, (struct held){ HELD_RECORD, record->size }, record);
}

/*
 * A payload's time is the recorder's clock, so it does not show how far the rings have been read.
 */
int reorder_queue_add_payload(struct reorder_queue *queue, const struct payload *payload)
{
	struct held lead = { HELD_PAYLOAD, (uint32_t)payload->size, .payload_kind = payload->kind };

	return hold(queue, payload->time, payload->time, lead, payload->data);
}

/*
 * When a round ends, every record up to the latest time of the previous round has been seen, and
 * can be released.
 */
int reorder_queue_end_round(struct reorder_queue *queue, uint64_t seen_time)
{
	uint64_t limit = queue->settled_time;

	queue->settled_time = MAX_OF(queue->latest_time, seen_time);
	return release_until(queue, limit, 0);
}

int reorder_queue_flush(struct reorder_queue *queue)
{
	return release_until(queue, UINT64_MAX, 0);
}

void reorder_queue_free(struct reorder_queue *queue)
{
	order_free(&queue->order);
	order_free(&queue->barriers);
}
