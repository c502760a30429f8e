#include "base/buffer.h"

#include <stdio.h>

#include "base/vec.h"

void *buffer_reserve(struct buffer *buffer, size_t size)
{
	if (buffer->failed)
		return NULL;
	if (!buffer->data || size >= buffer->capacity - buffer->size) {
		size_t needed = add_saturating(buffer->size + 1, size);
		char *grown = vec_grow(buffer->data, &buffer->capacity, MAX_OF(needed, 64), 1);

		if (!grown) {
			buffer->failed = true;
			return NULL;
		}
		buffer->data = grown;
		buffer->data[buffer->size] = '\0';
	}
	return buffer->data + buffer->size;
}

void buffer_commit(struct buffer *buffer, size_t size)
{
	buffer->size += size;
	buffer->data[buffer->size] = '\0';
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	void *room = size ? buffer_reserve(buffer, size) : NULL;

	if (!room)
		return;
	memcpy(room, bytes, size);
	buffer_commit(buffer, size);
}

void buffer_add_string(struct buffer *buffer, const char *string)
{
	buffer_add(buffer, string, strlen(string));
}

void buffer_add_char(struct buffer *buffer, char character)
{
	buffer_add(buffer, &character, 1);
}

void buffer_add_u16(struct buffer *buffer, uint16_t value)
{
	buffer_add(buffer, &value, sizeof(value));
}

void buffer_add_u32(struct buffer *buffer, uint32_t value)
{
	buffer_add(buffer, &value, sizeof(value));
}

void buffer_add_u64(struct buffer *buffer, uint64_t value)
{
	buffer_add(buffer, &value, sizeof(value));
}

void buffer_add_zeros(struct buffer *buffer, size_t size)
{
	void *room = buffer_reserve(buffer, size);

	if (!room)
		return;
	memset(room, 0, size);
	buffer_commit(buffer, size);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
{
	va_list measured;
	char *room;
	int length;

	va_copy(measured, args);
	length = vsnprintf(NULL, 0, format, measured);
	va_end(measured);
	if (length < 0)
		buffer->failed = true;
	room = buffer_reserve(buffer, (size_t)length);
	if (!room)
		return;
	vsnprintf(room, (size_t)length + 1, format, args);
	buffer_commit(buffer, (size_t)length);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buffer_vprintf(buffer, format, args);
	va_end(args);
}

void buffer_patch(struct buffer *buffer, size_t offset, const void *bytes, size_t size)
{
	if (!buffer->failed)
		memcpy(buffer->data + offset, bytes, size);
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
	if (size >= buffer->size)
		return;
	buffer->size = size;
	buffer->data[size] = '\0';
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

bool cursor_copy(struct cursor *cursor, void *to, size_t size)
{
	const void *bytes = cursor_take(cursor, size);

	if (bytes)
		memcpy(to, bytes, size);
	return bytes;
}

const char *cursor_string(struct cursor *cursor)
{
	size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
	const char *string = cursor_take(cursor, length + 1);

	return string ? string : "";
}
