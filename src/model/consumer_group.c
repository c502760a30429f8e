#include "model/consumer_group.h"

static size_t shared_time_offset(const struct events *events)
{
	uint8_t at = events->count ? events->items[0]->layout.time : FIELD_ABSENT;

	vec_foreach(event, events)
		if ((*event)->layout.time != at)
			return 0;
	return at == FIELD_ABSENT ? 0 : sizeof(struct record) + at;
}

void audience_init(struct audience *audience, struct recording *recording, struct time_span span)
{
	*audience = (struct audience){
		.recording = recording,
		.span_start = span.start,
		.span_length = (span.end ? span.end : UINT64_MAX) - span.start,
		.first_time = UINT64_MAX,
		.time_at = shared_time_offset(&recording->events),
		.takes_runs = time_span_is_all(span),
	};
}

void audience_add(struct audience *audience, const struct consumer *consumer)
{
	bool takes_samples = consumer->sample || consumer->run;

	if (takes_samples || consumer->record || consumer->payload)
		audience->all[audience->count++] = consumer;
	if (!takes_samples)
		return;
	audience->samples_commute =
		consumer->samples_commute && (audience->samples_commute || !audience->sample_count);
	audience->of_samples[audience->sample_count++] = *consumer;
}

/* Rarely needed, so it is kept out of the loops. */
__attribute__((noinline)) uint64_t audience_decode_time(const struct audience *audience,
							const struct record *sample)
{
	const struct event *event = events_of_sample(&audience->recording->events, sample);
	struct sample decoded;

	return event && sample_decode(&decoded, event, sample) ? sample_time(&decoded) : 0;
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

static inline int tell_run(const struct audience *audience, const struct sample_run *run)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < audience->sample_count; i++) {
		const struct consumer *consumer = &audience->of_samples[i];

		ret = consumer->run ? consumer->run(consumer->state, run)
				    : tell_each(consumer, run);
	}
	return ret;
}

/* Takes the samples that follow in @window, up to @until, while they are like the run's first. */
static void extend_run(struct audience *audience, struct sample_run *run, struct window *window,
		       uint64_t until)
{
	const struct events *events = &audience->recording->events;
	const struct event *event = run->first.event;
	struct sample_column times = sample_run_times(run);
	struct sample_column ids = sample_run_column(run, run->first.record->body,
						     events->items[0]->layout.id, &(uint64_t){ 0 });
	uint64_t id = column_at(ids, 0), first = audience->first_time, last = audience->last_time;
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
	audience->first_time = first;
	audience->last_time = last;
	window->at = at;
	run->count = count;
}

/* The bulk of a file goes through here. */
int audience_tell_samples(struct audience *audience, struct window *window, uint64_t until)
{
	struct recording *recording = audience->recording;
	const struct record *record;
	struct sample_run run;
	int ret = 0;

	while (!ret && (record = window_peek_sample(window))) {
		struct event *event = events_of_sample(&recording->events, record);
		uint64_t time = audience_time_of(audience, record);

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
		if (event->layout.is_fixed && audience->takes_runs &&
		    event->layout.id == recording->events.items[0]->layout.id)
			extend_run(audience, &run, window, until);
		if (audience->keeps_totals) {
			recording->samples += run.count;
			event->samples += run.count;
		}
		if (time - audience->span_start > audience->span_length)
			continue;
		audience->first_time = MIN_OF(audience->first_time, time);
		audience->last_time = MAX_OF(audience->last_time, time);
		ret = tell_run(audience, &run);
	}
	return ret;
}

int audience_tell_record(const struct audience *audience, const struct record *record,
			 const struct origin *origin)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < audience->count; i++)
		if (audience->all[i]->record)
			ret = audience->all[i]->record(audience->all[i]->state, record, origin);
	return ret;
}

int audience_tell_payload(const struct audience *audience, const struct payload *payload)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < audience->count; i++)
		if (audience->all[i]->payload)
			ret = audience->all[i]->payload(audience->all[i]->state, payload);
	return ret;
}
