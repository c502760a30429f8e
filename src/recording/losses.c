#include "recording/losses.h"

#include "base/units.h"

#define MISC_FILTERED_BY_BPF (1U << 15)
#define THROTTLED_EVENTS_MAX 65536

static int add_throttle(struct losses *losses, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t time = cursor_u64(&body), stream_id;
	struct hash *paused = &losses->throttled_since;
	size_t *since;

	cursor_u64(&body); /* the id, which inherited events share */
	stream_id = cursor_u64(&body);
	if (record->type == PERF_RECORD_UNTHROTTLE) {
		if (!hash_find(paused, &stream_id))
			return 0;
		time = excess_over(time, hash_number_of(paused, &stream_id));
		losses->throttled_ns = add_saturating(losses->throttled_ns, time);
		hash_remove(paused, hash_find(paused, &stream_id));
		return 0;
	}
	losses->throttles++;
	if (paused->count == THROTTLED_EVENTS_MAX)
		return 0;
	since = hash_number(paused, &stream_id, sizeof(stream_id));
	if (since)
		*since = time;
	return since ? 0 : -ENOMEM;
}

int losses_add(struct losses *losses, const struct events *events, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t *total;

	switch (record->type) {
	case PERF_RECORD_LOST:
		cursor_u64(&body); /* the id of whoever wrote next, not of what was lost */
		losses->announced = add_saturating(losses->announced, cursor_u64(&body));
		return 0;
	case PERF_RECORD_LOST_SAMPLES:
		/* A recorder appends its counters with no time; the kernel's records have one. */
		total = events_origin(events, record).time ? &losses->hardware : &losses->counted;
		if (!(record->misc & MISC_FILTERED_BY_BPF))
			*total = add_saturating(*total, cursor_u64(&body));
		return 0;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		return add_throttle(losses, record);
	default:
		return 0;
	}
}

uint64_t losses_total(const struct losses *losses)
{
	return add_saturating(MAX_OF(losses->announced, losses->counted), losses->hardware);
}

void losses_caveats(const struct losses *losses, uint64_t samples, struct notes *notes)
{
	uint64_t lost = losses_total(losses);

	if (lost)
		notes_add(
			notes, NOTE_WARNING, "records_lost",
			"%s records were lost (%s of all), so the figures leave out the busiest moments. Give 'memtype record' larger buffers (-m) or a lower rate (-F).",
			format_count(lost).text,
			format_percent((double)lost / ((double)lost + (double)samples)).text);
	if (losses->throttles)
		notes_add(
			notes, NOTE_WARNING, "throttled",
			"The kernel throttled sampling (pauses: %s, for %s in all), so busy moments count too little. Set a lower rate with 'memtype record -F', or raise kernel.perf_event_max_sample_rate.",
			format_count(losses->throttles).text,
			format_duration(losses->throttled_ns).text);
}

void losses_free(struct losses *losses)
{
	hash_free(&losses->throttled_since);
}
