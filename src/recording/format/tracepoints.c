#include "recording/format/tracepoints.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

#define MAGIC "\027\010\104tracing"
#define IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
#define PAGE_SIZE_MIN KIB
#define PAGE_SIZE_MAX MIB

void tracing_data_add_start(struct buffer *out, uint32_t page_size)
{
	buffer_add_string(out, MAGIC);
	buffer_add(out, "0.6", sizeof("0.6"));
	buffer_add_char(out, IS_BIG_ENDIAN);
	buffer_add_char(out, sizeof(long));
	buffer_add_u32(out, page_size);
}

void tracing_data_add_end(struct buffer *out)
{
	buffer_add_u32(out, 0); /* symbols */
	buffer_add_u32(out, 0); /* printk formats */
	buffer_add_u64(out, 0); /* names of tasks */
}

static struct cursor take_file(struct cursor *from)
{
	uint64_t size = cursor_u64(from);
	const void *bytes = cursor_take(from, size);

	return cursor_over(bytes, bytes ? size : 0);
}

int tracing_data_open(struct tracing_data *data, struct cursor feature)
{
	const void *magic = cursor_take(&feature, strlen(MAGIC));
	uint32_t size;

	cursor_string(&feature);  /* the version */
	cursor_take(&feature, 2); /* the byte order and the size of a long */
	size = cursor_u32(&feature);
	for (int header = 0; header < 2; header++) {
		cursor_string(&feature);
		take_file(&feature);
	}
	for (uint32_t left = cursor_u32(&feature); left && !feature.failed; left--)
		take_file(&feature);
	data->page_size = size;
	data->system_count = cursor_u32(&feature);
	data->systems = feature;
	if (!magic || feature.failed || memcmp(magic, MAGIC, strlen(MAGIC)) != 0 ||
	    size < PAGE_SIZE_MIN || size > PAGE_SIZE_MAX || (size & (size - 1)))
		return -EBADMSG;
	return 0;
}

int tracing_data_find(const struct tracing_data *data, const char *system, const char *name,
		      struct buffer *text)
{
	struct cursor rest = data->systems;
	char start[128];

	snprintf(start, sizeof(start), "name: %s\n", name);
	for (uint32_t systems = data->system_count; systems && !rest.failed; systems--) {
		bool is_wanted = string_equal(cursor_string(&rest), system);

		for (uint32_t left = cursor_u32(&rest); left && !rest.failed; left--) {
			struct cursor file = take_file(&rest);

			if (!is_wanted || !file.at || file.left < strlen(start) ||
			    memcmp(file.at, start, strlen(start)) != 0)
				continue;
			if (file.left > TRACEPOINT_FORMAT_MAX)
				return -EBADMSG;
			buffer_truncate(text, 0);
			buffer_add(text, file.at, file.left);
			return buffer_status(text);
		}
	}
	return rest.failed ? -EBADMSG : -ENOENT;
}

/* @line is like "field:const void * ptr; offset:16; size:8; signed:0;". An array has no name. */
static int take_field(const char *line, const char *const *names, struct tracepoint_field *fields,
		      size_t count)
{
	char declaration[128], offset_digits[8], size_digits[8];
	unsigned long offset, size;
	const char *name;
	int length = 0;

	sscanf(line, "field:%127[^;]; offset:%5[0-9]; size:%5[0-9];%n", declaration, offset_digits,
	       size_digits, &length);
	if (!length)
		return -EBADMSG;
	offset = strtoul(offset_digits, NULL, 10);
	size = strtoul(size_digits, NULL, 10);
	name = declaration + strlen(declaration);
	while (name > declaration && (name[-1] == '_' || (isascii(name[-1]) && isalnum(name[-1]))))
		name--;
	for (size_t i = 0; i < count; i++) {
		if (fields[i].size || !string_equal(name, names[i]))
			continue;
		if (offset > UINT16_MAX || !size || size > 8 || (size & (size - 1)))
			return -EBADMSG;
		fields[i].offset = (uint16_t)offset;
		fields[i].size = (uint8_t)size;
		fields[i].is_string = string_starts(declaration, "__data_loc char");
	}
	return 0;
}

int tracepoint_parse(const char *format, const char *const *names, struct tracepoint_field *fields,
		     size_t count, uint64_t *id)
{
	struct lines lines = { strdup(format) };
	char *copy = lines.rest, *line;
	size_t listed = 0;
	int ret = copy ? 0 : -ENOMEM;

	*id = 0;
	memset(fields, 0, count * sizeof(*fields));
	while (!ret && (line = lines_next(&lines)) && !string_starts(line, "print fmt:")) {
		if (string_starts(line, "ID: "))
			*id = strtoull(line + strlen("ID: "), NULL, 10);
		else if (string_starts(line, "field:"))
			ret = ++listed > TRACEPOINT_FIELDS_MAX
				      ? -EBADMSG
				      : take_field(line, names, fields, count);
	}
	free(copy);
	return !ret && (!*id || !listed) ? -EBADMSG : ret;
}
