#include "model/reorder_queue.h"

#define STRETCH_BYTES (16 * KIB) /* small beside the order's blocks, so that it fills them well */

enum held_kind {
	HELD_STRETCH, /* of samples that are in order */
	HELD_RECORD,
	HELD_PAYLOAD,
};

/* Leads the bytes of each item in the order. */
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

static int take_turn(struct backlog *backlog, const struct order_turn *turn)
{
	struct held *item = turn->item;
	struct window rest = { (uint8_t *)(item + 1), item->taken, item->size };
	struct audience *audience = backlog->audience;
	struct origin origin;
	int ret;

	if (item->kind == HELD_STRETCH) {
		ret = audience_tell_samples(audience, &rest, turn->until);
		item->taken = (uint32_t)rest.at;
	} else if (item->kind == HELD_PAYLOAD) {
		ret = audience_tell_payload(
			audience, &(struct payload){ item->payload_kind, turn->time,
						     (const char *)rest.bytes, item->size });
	} else {
		origin = events_origin(&audience->recording->events, record_at(&rest));
		ret = audience_tell_record(audience, record_at(&rest), &origin);
	}
	if (item->kind == HELD_STRETCH && rest.at < rest.end)
		order_keep_item(&backlog->order, audience_time_of(audience, record_at(&rest)));
	else
		order_drop_item(&backlog->order);
	return ret;
}

/* Samples that commute need not wait for those of other CPUs, only for other records. */
static void heed_barriers(struct backlog *backlog, struct order_turn *turn, uint64_t limit)
{
	const struct held *item = turn->item;
	struct order_turn barrier;

	if (!order_begin_turn(&backlog->barriers, UINT64_MAX, &barrier))
		turn->until = MAX_OF(turn->until, limit);
	else if (item->kind != HELD_STRETCH)
		order_drop_item(&backlog->barriers);
	else if (barrier.time > turn->until)
		turn->until = MAX_OF(turn->until, MIN_OF(limit, barrier.time - 1));
}

/* Hands on all up to @limit, but stops once no more than @bytes_to_keep are held. */
static int release_until(struct backlog *backlog, uint64_t limit, size_t bytes_to_keep)
{
	struct order_turn turn;
	int ret = 0;

	while (!ret && backlog->order.bytes > bytes_to_keep &&
	       order_begin_turn(&backlog->order, limit, &turn)) {
		/* When only making room, any record may be yet to come, so none goes early. */
		if (backlog->audience->samples_commute)
			heed_barriers(backlog, &turn, bytes_to_keep ? 0 : limit);
		ret = take_turn(backlog, &turn);
	}
	return ret;
}

static int hold(struct backlog *backlog, uint64_t first, uint64_t last, struct held lead,
		const void *bytes)
{
	struct held *item = order_add(&backlog->order, first, last, sizeof(lead) + lead.size);
	/* A directory has no rounds, but its files are read abreast. */
	bool is_directory = backlog->audience->recording->is_directory;
	size_t most = is_directory ? BACKLOG_BYTES_MAX / 2 : BACKLOG_BYTES_MAX;

	if (!item || (backlog->audience->samples_commute && lead.kind != HELD_STRETCH &&
		      !order_add(&backlog->barriers, first, last, 0)))
		return -ENOMEM;
	*item = lead;
	memcpy(item + 1, bytes, lead.size);
	/* Nothing precedes these, and a large machine's recording begins with a million of them. */
	if (!last && lead.kind != HELD_STRETCH)
		return release_until(backlog, 0, 0);
	if (likely(backlog->order.bytes <= most))
		return 0;
	backlog->overflowed |= !is_directory;
	return release_until(backlog, UINT64_MAX, most / 4 * 3);
}

/* Takes the sample at the front of @window, and those after it for as long as they are in order. */
static int add_stretch(struct backlog *backlog, struct window *window)
{
	struct audience *audience = backlog->audience;
	struct window stretch = { window->bytes + window->at, 0, window->end - window->at };
	const struct record *record = record_at(window);
	uint64_t first = audience_time_of(audience, record), time = first, last;

	do {
		last = time;
		stretch.at += record->size;
		record = stretch.at < STRETCH_BYTES ? window_peek_sample(&stretch) : NULL;
	} while (record && (time = audience_time_of(audience, record)) >= last);
	window->at += stretch.at;
	/* Outside the span they are only counted. */
	if (last < audience->span_start || first > audience->span_start + audience->span_length)
		return audience_tell_samples(
			audience, &(struct window){ stretch.bytes, 0, stretch.at }, UINT64_MAX);
	backlog->latest_time = MAX_OF(backlog->latest_time, last);
	return hold(backlog, first, last, (struct held){ HELD_STRETCH, (uint32_t)stretch.at },
		    stretch.bytes);
}

int backlog_add_samples(struct backlog *backlog, struct window *window)
{
	int ret = 0;

	while (!ret && window_peek_sample(window))
		ret = add_stretch(backlog, window);
	return ret;
}

int backlog_add_record(struct backlog *backlog, const struct record *record, uint64_t time)
{
	backlog->latest_time = MAX_OF(backlog->latest_time, time);
	return hold(backlog, time, time, (struct held){ HELD_RECORD, record->size }, record);
}

/* Its time is the recorder's, and says nothing of how far the rings have been read. */
int backlog_add_payload(struct backlog *backlog, const struct payload *payload)
{
	struct held lead = { HELD_PAYLOAD, (uint32_t)payload->size, .payload_kind = payload->kind };

	return hold(backlog, payload->time, payload->time, lead, payload->data);
}

/* A pass over the rings takes all that was written before the previous pass ended. */
int backlog_end_round(struct backlog *backlog, uint64_t seen_time)
{
	uint64_t limit = backlog->settled_time;

	backlog->settled_time = MAX_OF(backlog->latest_time, seen_time);
	return release_until(backlog, limit, 0);
}

int backlog_flush(struct backlog *backlog)
{
	return release_until(backlog, UINT64_MAX, 0);
}

void backlog_free(struct backlog *backlog)
{
	order_free(&backlog->order);
	order_free(&backlog->barriers);
}
