/* The consumers of a replay that are served together: in the file's order, or in time order. */
#pragma once

#include "base/time_span.h"
#include "model/consumer.h"
#include "recording/recording.h"

struct consumer_group {
	struct recording *recording;
	uint64_t span_start, span_length;
	uint64_t first_time, last_time; /* of the samples handed on; UINT64_MAX and 0 without any */
	size_t time_at;	      /* in every sample's record; 0 if the events differ in that */
	bool takes_runs;      /* all samples are wanted, so none of a run is left out */
	bool keeps_totals;    /* it counts the recording's samples, which exactly one group does */
	bool samples_commute; /* it takes samples, and they commute for all that do */

	const struct consumer *of_samples[CONSUMERS_MAX];
	size_t sample_count;
	const struct consumer *all[CONSUMERS_MAX];
	size_t count;
};

void consumer_group_init(struct consumer_group *group, struct recording *recording,
			 struct time_span span);
/* At most CONSUMERS_MAX. @consumer must last as long as the group. */
void consumer_group_add(struct consumer_group *group, const struct consumer *consumer);

/* Takes the samples at the front of @window, up to @until, and hands on those in the span. */
int consumer_group_take_samples(struct consumer_group *group, struct window *window,
				uint64_t until);

static inline bool consumer_group_condenses(const struct consumer_group *group)
{
	const struct events *events = &group->recording->events;

	return events->count > 1 && events->cache && events->items[0]->layout.id != FIELD_ABSENT &&
	       group->sample_count == 1 && group->of_samples[0]->condense && group->time_at;
}

/*
 * Takes the samples at the front of @window for as long as they are in order and their items fit
 * in @room. Returns the bytes of items, or the consumer's failure.
 */
int consumer_group_condense(struct consumer_group *group, struct window *window, uint8_t *items,
			    size_t room);

int consumer_group_take_record(const struct consumer_group *group, const struct record *record,
			       const struct origin *origin);
int consumer_group_take_payload(const struct consumer_group *group, const struct payload *payload);

/* The time of a sample that has not been checked yet; 0 if it has none. */
static inline uint64_t consumer_group_time_of(const struct consumer_group *group,
					      const struct record *sample)
{
	if (likely(group->time_at && sample->size >= group->time_at + sizeof(uint64_t)))
		return load_u64((const uint8_t *)sample + group->time_at);
	return sample_record_time(&group->recording->events, sample);
}
