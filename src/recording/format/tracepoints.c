#include "recording/format/tracepoints.h"

#include <ctype.h>
#include <event-parse.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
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

static bool is_name_character(char character)
{
	return (isascii(character) && isalnum(character)) || character == '_';
}

/*
 * Appends a line such as "field:const void * ptr; offset:16; size:8; signed:0;" with its type made
 * plain, since only the place of a field is needed. Arrays are left out.
 */
static int add_checked_field(struct buffer *out, const char *line)
{
	char declaration[128], offset[8], size[8];
	const char *name;
	int length = 0;

	sscanf(line, "field:%127[^;]; offset:%5[0-9]; size:%5[0-9];%n", declaration, offset, size,
	       &length);
	if (!length)
		return -EBADMSG;
	name = declaration + strlen(declaration);
	while (name > declaration && is_name_character(name[-1]))
		name--;
	if (!isalpha((unsigned char)*name))
		return 0;
	buffer_printf(out, "\tfield:%s %s;\toffset:%lu;\tsize:%lu;\tsigned:0;\n",
		      string_starts(declaration, "__data_loc char") ? "__data_loc char[]" : "int",
		      name, strtoul(offset, NULL, 10), strtoul(size, NULL, 10));
	return 0;
}

static int make_checked_format(const char *format, struct buffer *out, uint64_t *id)
{
	struct lines lines = { strdup(format) };
	char *copy = lines.rest, *line;
	size_t fields = 0;
	int ret = copy ? 0 : -ENOMEM;

	*id = 0;
	buffer_add_string(out, "name: checked\nID: 1\nformat:\n"
			       "\tfield:int first;\toffset:0;\tsize:2;\tsigned:0;\n\n");
	while (!ret && (line = lines_next(&lines)) && !string_starts(line, "print fmt:")) {
		if (string_starts(line, "ID: "))
			*id = strtoull(line + strlen("ID: "), NULL, 10);
		else if (string_starts(line, "field:"))
			ret = ++fields > TRACEPOINT_FIELDS_MAX ? -EBADMSG
							       : add_checked_field(out, line);
	}
	buffer_add_string(out, "\nprint fmt: \"\"\n");
	free(copy);
	if (!ret && (!*id || !fields))
		return -EBADMSG;
	return ret ? ret : buffer_status(out);
}

static int place_field(const struct tep_format_field *found, struct tracepoint_field *field)
{
	*field = (struct tracepoint_field){ 0 };
	if (!found)
		return 0;
	if (found->offset > UINT16_MAX || !found->size || found->size > 8 ||
	    (found->size & (found->size - 1)))
		return -EBADMSG;
	*field = (struct tracepoint_field){ (uint16_t)found->offset, (uint8_t)found->size,
					    found->flags & TEP_FIELD_IS_DYNAMIC };
	return 0;
}

struct answer {
	int result;
	struct tracepoint_field fields[TRACEPOINT_FIELDS_MAX];
};

/* Short of memory, the library may also leave fields out and report success. */
static int find_fields(const struct buffer *checked, const char *const *names,
		       struct tracepoint_field *fields, size_t count)
{
	struct tep_handle *parser = tep_alloc();
	struct tep_event *event = NULL;
	int listed = 0, ret = 0;

	for (const char *at = checked->data; (at = strstr(at, "\tfield:")); at++)
		listed++;
	if (!parser || tep_parse_format(parser, &event, checked->data, checked->size, "t") ||
	    event->format.nr_common + event->format.nr_fields != listed)
		ret = -ENOMEM;
	for (size_t i = 0; !ret && i < count; i++)
		ret = place_field(tep_find_field(event, names[i]), &fields[i]);
	if (parser)
		tep_free(parser);
	return ret;
}

/* libtraceevent crashes when an allocation fails, so it gets a process of its own. */
static int find_fields_apart(const struct buffer *checked, const char *const *names,
			     struct tracepoint_field *fields, size_t count)
{
	struct answer answer = { 0 };
	int channel[2];
	pid_t child;

	if (pipe2(channel, O_CLOEXEC))
		return -ENOMEM;
	child = fork();
	if (!child) {
		prctl(PR_SET_DUMPABLE, 0);
		close(STDERR_FILENO);
		answer.result = find_fields(checked, names, answer.fields, count);
		_exit(file_write(channel[1], &answer, sizeof(answer)) != 0);
	}
	close(channel[1]);
	if (file_read(channel[0], &answer, sizeof(answer)) != sizeof(answer))
		answer.result = -ENOMEM;
	close(channel[0]);
	if (child > 0)
		waitpid(child, NULL, 0);
	memcpy(fields, answer.fields, count * sizeof(*fields));
	return answer.result;
}

int tracepoint_parse(const char *format, const char *const *names, struct tracepoint_field *fields,
		     size_t count, uint64_t *id)
{
	struct buffer checked = { 0 };
	int ret = count > TRACEPOINT_FIELDS_MAX ? -EBADMSG
						: make_checked_format(format, &checked, id);

	ret = ret ? ret : find_fields_apart(&checked, names, fields, count);
	buffer_free(&checked);
	return ret;
}
