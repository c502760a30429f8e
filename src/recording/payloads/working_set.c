#include "recording/payloads/working_set.h"

/* No machine has more. The limits keep sums over a hostile file exact. */
#define BYTES_MAX (UINT64_C(1) << 52)
#define TIME_MAX (UINT64_C(1) << 62)

_Static_assert(sizeof(struct touched_process) == 24 && sizeof(struct touched_mapping) == 72,
	       "these are part of the file format");

const char *touch_method_name(enum touch_method method)
{
	return method == TOUCH_PAGE_IDLE ? "page_idle" : "clear_refs";
}

void working_set_encode(const struct working_set_reading *reading, struct buffer *out)
{
	buffer_add_u32(out, reading->round);
	buffer_add_u32(out, reading->method);
	buffer_add_u32(out, (uint32_t)reading->processes.count);
	buffer_add_u32(out, (uint32_t)reading->mappings.count);
	vec_foreach(process, &reading->processes)
		buffer_add(out, process, sizeof(*process));
	vec_foreach(mapping, &reading->mappings)
		buffer_add(out, mapping, sizeof(*mapping));
}

static bool is_sound(const struct working_set_reading *reading)
{
	uint64_t mappings = 0;

	vec_foreach(process, &reading->processes) {
		if (process->span_ns > TIME_MAX || process->cpu_ns > TIME_MAX)
			return false;
		mappings += process->mapping_count;
	}
	vec_foreach(mapping, &reading->mappings)
		if (mapping->start > mapping->end || mapping->resident_bytes > BYTES_MAX ||
		    mapping->own_bytes > mapping->resident_bytes ||
		    mapping->huge_bytes > mapping->resident_bytes ||
		    mapping->touched_bytes > mapping->resident_bytes)
			return false;
	return mappings == reading->mappings.count;
}

int working_set_decode(struct working_set_reading *reading, const void *data, size_t size)
{
	struct cursor cursor = cursor_over(data, size);
	uint32_t round = cursor_u32(&cursor), method = cursor_u32(&cursor);
	uint32_t processes = cursor_u32(&cursor), mappings = cursor_u32(&cursor);
	const void *process_bytes =
		cursor_take_array(&cursor, processes, sizeof(struct touched_process));
	const void *mapping_bytes =
		cursor_take_array(&cursor, mappings, sizeof(struct touched_mapping));

	reading->processes.count = reading->mappings.count = 0;
	if (cursor.failed || method >= TOUCH_METHODS)
		return -EBADMSG;
	if (vec_extend(&reading->processes, processes) || vec_extend(&reading->mappings, mappings))
		return -ENOMEM;
	reading->round = round;
	reading->method = method;
	memcpy(reading->processes.items, process_bytes, processes * sizeof(struct touched_process));
	memcpy(reading->mappings.items, mapping_bytes, mappings * sizeof(struct touched_mapping));
	return is_sound(reading) ? 0 : -EBADMSG;
}

void working_set_reading_free(struct working_set_reading *reading)
{
	vec_free(&reading->processes);
	vec_free(&reading->mappings);
}
