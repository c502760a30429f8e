/*
 * Building and taking apart runs of bytes. In both directions a failure sticks and later calls do
 * nothing, so a caller checks once, at the end. Numbers are in the machine's byte order.
 */
#pragma once

#include <errno.h>
#include <stdarg.h>

#include "base/macros.h"

/* A zeroed buffer is empty. A NUL always follows the bytes, and is not counted in @size. */
struct buffer {
	char *data;
	size_t size;
	size_t capacity;
	bool failed;
};

/* Room for @size more bytes, or NULL. buffer_commit() then counts those that were filled. */
void *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_commit(struct buffer *buffer, size_t size);

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_string(struct buffer *buffer, const char *string); /* without its NUL */
void buffer_add_char(struct buffer *buffer, char character);
void buffer_add_u16(struct buffer *buffer, uint16_t value);
void buffer_add_u32(struct buffer *buffer, uint32_t value);
void buffer_add_u64(struct buffer *buffer, uint64_t value);
void buffer_add_zeros(struct buffer *buffer, size_t size);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list args) PRINTF_LIKE(2, 0);

/* Overwrites bytes added earlier, such as a length that was not yet known. */
void buffer_patch(struct buffer *buffer, size_t offset, const void *bytes, size_t size);
void buffer_truncate(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);

static inline const char *buffer_string(const struct buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}

static inline int buffer_status(const struct buffer *buffer)
{
	return buffer->failed ? -ENOMEM : 0;
}

/* Reading past the end sets @failed, and gives zeros, NULL or an empty string. */
struct cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .at = bytes, .left = size };
}

static inline const void *cursor_take(struct cursor *cursor, uint64_t size)
{
	const uint8_t *taken = cursor->at;

	if (unlikely(cursor->failed || size > cursor->left || !taken)) {
		cursor->failed = true;
		cursor->left = 0;
		return NULL;
	}
	cursor->at += size;
	cursor->left -= size;
	return taken;
}

static inline const void *cursor_take_array(struct cursor *cursor, uint64_t count, size_t size)
{
	return cursor_take(cursor, count > UINT32_MAX ? UINT64_MAX : count * size);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	const void *bytes = cursor_take(cursor, sizeof(uint64_t));

	return bytes ? load_u64(bytes) : 0;
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	const void *bytes = cursor_take(cursor, sizeof(uint32_t));

	return bytes ? load_u32(bytes) : 0;
}

/* False, with @to untouched, if there are not that many bytes. */
bool cursor_copy(struct cursor *cursor, void *to, size_t size);

/* A string and its NUL. */
const char *cursor_string(struct cursor *cursor);
