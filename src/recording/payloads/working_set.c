#include "recording/payloads/working_set.h"

/* No machine has more. The limits keep sums over a hostile file exact. */
#define BYTES_MAX (UINT64_C(1) << 52)
#define TIME_MAX (UINT64_C(1) << 62)

_Static_assert(sizeof(struct touched_service) == 32 && sizeof(struct touched_process) == 24 &&
		       sizeof(struct touched_mapping) == 80 && sizeof(struct watched_page) == 16,
	       "these are part of the file format");

const char *touch_method_name(enum touch_method method)
{
	return method == TOUCH_PAGE_IDLE ? "page_idle" : "clear_refs";
}

uint32_t working_set_add_name(struct working_set_reading *reading, const char *name)
{
	size_t offset = reading->names.size;

	buffer_add(&reading->names, name, strlen(name) + 1);
	return (uint32_t)offset;
}

void working_set_clear(struct working_set_reading *reading)
{
	reading->services.count = reading->processes.count = reading->mappings.count = 0;
	reading->flags = 0;
	buffer_truncate(&reading->names, 0);
}

void working_set_encode(const struct working_set_reading *reading, struct buffer *out)
{
	buffer_add_u32(out, reading->round);
	buffer_add_u32(out, reading->method);
	buffer_add_u32(out, (uint32_t)reading->processes.count);
	buffer_add_u32(out, (uint32_t)reading->mappings.count);
	buffer_add(out, reading->processes.items,
		   reading->processes.count * sizeof(struct touched_process));
	buffer_add(out, reading->mappings.items,
		   reading->mappings.count * sizeof(struct touched_mapping));
	buffer_add_u32(out, reading->flags);
	buffer_add_u32(out, (uint32_t)reading->services.count);
	buffer_add(out, reading->services.items,
		   reading->services.count * sizeof(struct touched_service));
	buffer_add(out, buffer_string(&reading->names), reading->names.size);
	out->failed |= reading->names.failed;
}

static bool is_sound(const struct working_set_reading *reading)
{
	uint64_t processes = 0, mappings = 0;

	vec_foreach(service, &reading->services) {
		if (service->name >= reading->names.size || service->kernel_bytes > BYTES_MAX ||
		    service->waits_touched > service->waits_watched)
			return false;
		processes += service->process_count;
	}
	vec_foreach(process, &reading->processes) {
		if (process->span_ns > TIME_MAX || process->cpu_ns > TIME_MAX)
			return false;
		mappings += process->mapping_count;
	}
	vec_foreach(mapping, &reading->mappings)
		if ((mapping->flags & TOUCH_CACHE ? mapping->start >= reading->names.size
						  : mapping->start > mapping->end) ||
		    mapping->resident_bytes > BYTES_MAX || mapping->visits > BYTES_MAX ||
		    mapping->own_bytes > mapping->resident_bytes ||
		    mapping->huge_bytes > mapping->resident_bytes ||
		    mapping->touched_bytes > mapping->resident_bytes)
			return false;
	return processes == reading->processes.count && mappings == reading->mappings.count;
}

static int take_services(struct working_set_reading *reading, struct cursor *cursor)
{
	uint32_t flags = cursor_u32(cursor), count = cursor_u32(cursor);
	const void *bytes = cursor_take_array(cursor, count, sizeof(struct touched_service));

	if (cursor->failed)
		return -EBADMSG;
	reading->flags = flags;
	buffer_add(&reading->names, cursor->at, cursor->left);
	return vec_append_all(&reading->services, bytes, count);
}

/* WORKING_SET has one service with no name, and no visits. */
static int complete_short_form(struct working_set_reading *reading)
{
	vec_foreach(mapping, &reading->mappings)
		mapping->visits =
			mapping->touched_bytes /
			(mapping->huge_bytes > mapping->resident_bytes / 2 ? 2 * MIB : 4 * KIB);
	return vec_append(&reading->services,
			  (struct touched_service){ working_set_add_name(reading, ""),
						    (uint32_t)reading->processes.count });
}

int working_set_decode(struct working_set_reading *reading, const struct payload *payload)
{
	bool is_short = payload->kind == PAYLOAD_WORKING_SET;
	size_t mapping_size = is_short ? offsetof(struct touched_mapping, visits)
				       : sizeof(struct touched_mapping);
	struct cursor cursor = cursor_over(payload->data, payload->size);
	uint32_t round = cursor_u32(&cursor), method = cursor_u32(&cursor);
	uint32_t processes = cursor_u32(&cursor), mappings = cursor_u32(&cursor);
	const void *process_bytes =
		cursor_take_array(&cursor, processes, sizeof(struct touched_process));
	const char *mapping_bytes = cursor_take_array(&cursor, mappings, mapping_size);
	int ret;

	working_set_clear(reading);
	if (cursor.failed || method >= TOUCH_METHODS)
		return -EBADMSG;
	if (vec_append_all(&reading->processes, process_bytes, processes) ||
	    vec_extend(&reading->mappings, mappings))
		return -ENOMEM;
	reading->round = round;
	reading->method = method;
	for (size_t i = 0; i < mappings; i++)
		memcpy(&reading->mappings.items[i], mapping_bytes + i * mapping_size, mapping_size);
	ret = is_short ? complete_short_form(reading) : take_services(reading, &cursor);
	ret = ret ? ret : buffer_status(&reading->names);
	return ret || is_sound(reading) ? ret : -EBADMSG;
}

void working_set_reading_free(struct working_set_reading *reading)
{
	vec_free(&reading->services);
	vec_free(&reading->processes);
	vec_free(&reading->mappings);
	buffer_free(&reading->names);
}
