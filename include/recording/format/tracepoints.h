/*
 * The tracepoint formats in a recording's TRACING_DATA. Only the places of fields are needed.
 * libtraceevent is not used for that, because it trusts its input and crashes on a damaged format.
 */
#pragma once

#include "base/buffer.h"

#define TRACEPOINT_FORMAT_MAX (256 * KIB)
#define TRACEPOINT_FIELDS_MAX 64

struct tracing_data {
	uint32_t page_size;
	uint32_t system_count;
	struct cursor systems;
};

/* What comes before the two header files, and after the last system. */
void tracing_data_add_start(struct buffer *out, uint32_t page_size);
void tracing_data_add_end(struct buffer *out);

/* @data points into @feature. Returns 0 or -EBADMSG. */
int tracing_data_open(struct tracing_data *data, struct cursor feature);

/* Replaces @text with the format of a tracepoint. Returns 0, -ENOENT, -EBADMSG or -ENOMEM. */
int tracing_data_find(const struct tracing_data *data, const char *system, const char *name,
		      struct buffer *text);

/* Where a field lies in a sample's raw data. One that the tracepoint lacks has size 0. */
struct tracepoint_field {
	uint16_t offset;
	uint8_t size;	/* 1, 2, 4 or 8 */
	bool is_string; /* it holds the place and length of a string */
};

/* Finds the tracepoint's id, and @count fields by their @names. Returns 0, -EBADMSG or -ENOMEM. */
int tracepoint_parse(const char *format, const char *const *names, struct tracepoint_field *fields,
		     size_t count, uint64_t *id);
