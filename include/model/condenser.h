/*
 * Hands a consumer's condense() the samples that are in memory, for as long as they are in time
 * order and there is room for their items. It is inline, so that the consumer's loop has no call.
 *
 *	while (condenser_next(&condenser, &sample))
 *		if (fill(condenser.item, &sample))
 *			condenser_keep(&condenser);
 */
#pragma once

#include "recording/format/sample.h"
#include "recording/recording.h"

struct condenser {
	/* The next item, with its time set as its first uint64_t. */
	uint8_t *item;

	/* The rest is the replay's. */
	const uint8_t *items_end;
	size_t item_size;
	struct window window;
	struct recording *recording;
	const struct event_id *known_ids; /* the cache of struct events */
	size_t id_at, time_at;		  /* in the samples of every event */
	uint64_t span_start, span_length;
	uint64_t first, latest; /* of the times in the span; @latest starts at 0 */
	uint64_t counts;	/* 1 if the recording's totals are kept here, else 0 */
	uint64_t taken;
};

/* Decodes a sample of any form into the return value. Its event is NULL if it is damaged. */
struct sample condenser_decode(struct recording *recording, const struct record *record);

/* NULL unless the sample's id is one that the events have cached. */
static ALWAYS_INLINE struct event *condenser_known_event(const struct condenser *condenser,
							 const struct record *record)
{
	const struct event_id *known;
	uint64_t id;

	if (unlikely(record->size < condenser->id_at + sizeof(id)))
		return NULL;
	id = load_u64((const uint8_t *)record + condenser->id_at);
	known = &condenser->known_ids[id % EVENT_CACHE_SLOTS];
	return likely(known->id == id) ? known->event : NULL;
}

static ALWAYS_INLINE bool condenser_next(struct condenser *condenser, struct sample *sample)
{
	while (likely(condenser->item < condenser->items_end)) {
		const struct record *record = window_peek_sample(&condenser->window);
		struct event *event;
		uint64_t time;

		if (unlikely(!record))
			return false;
		event = condenser_known_event(condenser, record);
		sample->event = event;
		sample->record = record;
		if (unlikely(!event || !event->layout.is_tracepoint ||
			     !sample_decode_tracepoint(sample))) {
			*sample = condenser_decode(condenser->recording, record);
			event = sample->event
					? condenser->recording->events.items[sample->event->index]
					: NULL;
		}
		time = likely(event) ? load_u64((const uint8_t *)record + condenser->time_at)
				     : condenser->latest;
		if (unlikely(time < condenser->latest))
			return false;
		condenser->window.at += record->size;
		condenser->taken++;
		if (unlikely(!event))
			continue;
		event->samples += condenser->counts;
		if (unlikely(time - condenser->span_start > condenser->span_length))
			continue;
		if (unlikely(!condenser->latest))
			condenser->first = MIN_OF(condenser->first, time);
		condenser->latest = time;
		memcpy(condenser->item, &time, sizeof(time));
		return true;
	}
	return false;
}

static ALWAYS_INLINE void condenser_keep(struct condenser *condenser)
{
	condenser->item += condenser->item_size;
}
