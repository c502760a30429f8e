#include "recording/payloads/counter_readings.h"

#define READINGS_FINAL 1U

/*
 * The counters of the timer, IBS and the load-latency event count time, ops and tagged loads, not
 * accesses.
 */
bool measurement_is_counted(const struct measurement *measurement)
{
	return !measurement_has(measurement, TRAIT_FROM_TICKS) &&
	       !measurement_has(measurement, TRAIT_EVERY_OP) &&
	       measurement->weight != WEIGHT_TIME && measurement->access != ACCESS_SLOW_LOADS;
}

void counter_readings_begin(struct buffer *out, bool is_final)
{
	buffer_add_u32(out, is_final ? READINGS_FINAL : 0);
	buffer_add_u32(out, sizeof(struct counter_reading));
}

void counter_readings_add(struct buffer *out, const struct counter_reading *reading)
{
	buffer_add(out, reading, sizeof(*reading));
}

int counter_readings_decode(struct counter_readings *readings, const struct payload *payload)
{
	struct cursor cursor = cursor_over(payload->data, payload->size);

	readings->is_final = cursor_u32(&cursor) & READINGS_FINAL;
	readings->entry_size = cursor_u32(&cursor);
	if (readings->entry_size < sizeof(struct counter_reading) ||
	    cursor.left % readings->entry_size)
		return -EBADMSG;
	readings->count = (uint32_t)(cursor.left / readings->entry_size);
	readings->entries = (const char *)cursor.at;
	return 0;
}

struct counter_reading counter_readings_at(const struct counter_readings *readings, size_t index)
{
	struct counter_reading reading;

	memcpy(&reading, readings->entries + index * readings->entry_size, sizeof(reading));
	return reading;
}
