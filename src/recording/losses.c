#include "recording/losses.h"

#include "base/units.h"

#define MISC_FILTERED_BY_BPF (1U << 15)
#define THROTTLED_EVENTS_MAX 65536

struct throttled_event {
	uint64_t stream_id;
	uint64_t since;
};

static int add_throttle(struct losses *losses, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t time = cursor_u64(&body), stream_id;
	struct throttled_event *event;

	cursor_u64(&body); /* the id, which inherited events share */
	stream_id = cursor_u64(&body);
	if (!losses->throttled_since.entry_size)
		losses->throttled_since = HASH_INIT(struct throttled_event, sizeof(uint64_t));
	if (record->type == PERF_RECORD_UNTHROTTLE) {
		event = hash_find(&losses->throttled_since, &stream_id);
		if (event && time > event->since)
			losses->throttled_ns =
				add_saturating(losses->throttled_ns, time - event->since);
		if (event)
			hash_remove(&losses->throttled_since, event);
		return 0;
	}
	losses->throttles++;
	if (losses->throttled_since.count == THROTTLED_EVENTS_MAX)
		return 0;
	event = hash_insert(&losses->throttled_since, &stream_id);
	if (event)
		event->since = time;
	return event ? 0 : -ENOMEM;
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
