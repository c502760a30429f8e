#include "model/consumer_group.h"

#include "model/condenser.h"

#define MISFIT "some samples do not fit any of its events"

static size_t shared_time_offset(const struct events *events)
{
	uint8_t at = events->count ? events->items[0]->layout.time : FIELD_ABSENT;

	vec_foreach(event, events)
		if ((*event)->layout.time != at)
			return 0;
	return at == FIELD_ABSENT ? 0 : sizeof(struct record) + at;
}

void consumer_group_init(struct consumer_group *group, struct recording *recording,
			 struct time_span span)
{
	*group = (struct consumer_group){
		.recording = recording,
		.span_start = span.start,
		.span_length = (span.end ? span.end : UINT64_MAX) - span.start,
		.first_time = UINT64_MAX,
		.time_at = shared_time_offset(&recording->events),
		.takes_runs = time_span_is_all(span),
	};
}

void consumer_group_add(struct consumer_group *group, const struct consumer *consumer)
{
	if (consumer->run || consumer->record || consumer->payload)
		group->all[group->count++] = consumer;
	if (!consumer->run)
		return;
	group->samples_commute =
		consumer->samples_commute && (group->samples_commute || !group->sample_count);
	group->of_samples[group->sample_count++] = consumer;
}

/* Takes the samples that follow in @window, up to @until, while they are like the run's first. */
static void extend_run(struct consumer_group *group, struct sample_run *run, struct window *window,
		       uint64_t until)
{
	const struct events *events = &group->recording->events;
	const struct event *event = run->first.event;
	struct sample_column times = sample_run_times(run);
	struct sample_column ids = sample_run_column(run, run->first.record->body,
						     events->items[0]->layout.id, &(uint64_t){ 0 });
	uint64_t id = column_at(ids, 0), first = group->first_time, last = group->last_time;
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
	group->first_time = first;
	group->last_time = last;
	window->at = at;
	run->count = count;
}

/* The bulk of a file goes through here. */
int consumer_group_take_samples(struct consumer_group *group, struct window *window, uint64_t until)
{
	struct recording *recording = group->recording;
	const struct record *record;
	struct sample_run run;
	int ret = 0;

	while (!ret && (record = window_peek_sample(window))) {
		struct event *event = events_of_sample(&recording->events, record);
		uint64_t time = consumer_group_time_of(group, record);

		if (time > until)
			break;
		window->at += record->size;
		if (unlikely(!event || !sample_decode(&run.first, event, record))) {
			recording->samples += group->keeps_totals;
			recording_mark_damaged(recording, MISFIT);
			continue;
		}
		run.count = 1;
		if (event->layout.is_fixed && group->takes_runs &&
		    event->layout.id == recording->events.items[0]->layout.id)
			extend_run(group, &run, window, until);
		if (group->keeps_totals) {
			recording->samples += run.count;
			event->samples += run.count;
		}
		if (time - group->span_start > group->span_length)
			continue;
		group->first_time = MIN_OF(group->first_time, time);
		group->last_time = MAX_OF(group->last_time, time);
		for (size_t i = 0; !ret && i < group->sample_count; i++)
			ret = group->of_samples[i]->run(group->of_samples[i]->state, &run);
	}
	return ret;
}

struct sample condenser_decode(struct recording *recording, const struct record *record)
{
	const struct event *event = events_of_sample(&recording->events, record);
	struct sample sample = { 0 };

	if (event && sample_decode(&sample, event, record))
		return sample;
	recording_mark_damaged(recording, MISFIT);
	return (struct sample){ 0 };
}

int consumer_group_condense(struct consumer_group *group, struct window *window, uint8_t *items,
			    size_t room)
{
	const struct consumer *consumer = group->of_samples[0];
	struct condenser condenser = {
		.item = items,
		.items_end = items + room / consumer->item_size * consumer->item_size,
		.item_size = consumer->item_size,
		.window = *window,
		.recording = group->recording,
		.known_ids = group->recording->events.cache,
		.id_at = sizeof(struct record) + group->recording->events.items[0]->layout.id,
		.time_at = group->time_at,
		.span_start = group->span_start,
		.span_length = group->span_length,
		.first = group->first_time,
		.counts = group->keeps_totals,
	};
	int ret = consumer->condense(consumer->state, &condenser);

	*window = condenser.window;
	group->recording->samples += condenser.counts * condenser.taken;
	group->first_time = condenser.first;
	group->last_time = MAX_OF(group->last_time, condenser.latest);
	return ret ? ret : (int)(condenser.item - items);
}

int consumer_group_take_record(const struct consumer_group *group, const struct record *record,
			       const struct origin *origin)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < group->count; i++)
		if (group->all[i]->record)
			ret = group->all[i]->record(group->all[i]->state, record, origin);
	return ret;
}

int consumer_group_take_payload(const struct consumer_group *group, const struct payload *payload)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < group->count; i++)
		if (group->all[i]->payload)
			ret = group->all[i]->payload(group->all[i]->state, payload);
	return ret;
}
