/* The consumers of a replay that are served together: in the file's order, or in time order. */
#pragma once

#include "model/replay.h"

#define AUDIENCE_MAX 16

struct audience {
	struct recording *recording;
	uint64_t span_start, span_length;
	uint64_t first_time, last_time; /* of the samples handed on; UINT64_MAX and 0 without any */
	size_t time_at;	      /* in every sample's record; 0 if the events differ in that */
	bool takes_runs;      /* all samples are wanted, so none of a run is left out */
	bool keeps_totals;    /* it counts the recording's samples, as one audience must */
	bool samples_commute; /* it takes samples, and they commute for all that do */

	struct consumer of_samples[AUDIENCE_MAX];
	size_t sample_count;
	const struct consumer *all[AUDIENCE_MAX];
	size_t count;
};

void audience_init(struct audience *audience, struct recording *recording, struct time_span span);
/* At most AUDIENCE_MAX. @consumer must last as long as the audience. */
void audience_add(struct audience *audience, const struct consumer *consumer);

/* Takes the samples at the front of @window, up to @until, and hands on those in the span. */
int audience_tell_samples(struct audience *audience, struct window *window, uint64_t until);
int audience_tell_record(const struct audience *audience, const struct record *record,
			 const struct origin *origin);
int audience_tell_payload(const struct audience *audience, const struct payload *payload);

uint64_t audience_decode_time(const struct audience *audience, const struct record *sample);

/* The time of a sample that has not been checked yet; 0 if it has none. */
static inline uint64_t audience_time_of(const struct audience *audience,
					const struct record *sample)
{
	if (likely(audience->time_at && sample->size >= audience->time_at + sizeof(uint64_t)))
		return load_u64((const uint8_t *)sample + audience->time_at);
	return audience_decode_time(audience, sample);
}
