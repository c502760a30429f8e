#include "base/names.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/buffer.h"

struct name {
	uint64_t digest;
	char *string;
};

uint64_t string_digest(const char *string, size_t length)
{
	uint64_t digest = length, rest = 0;
	size_t at = 0;

	for (; length - at >= 8; at += 8)
		digest = hash_mix(digest + load_u64(string + at));
	for (; at < length; at++)
		rest = rest << 8 | (uint8_t)string[at];
	return hash_mix(digest + rest);
}

const char *names_add_bounded(struct names *names, const char *string, size_t limit)
{
	size_t length = strnlen(string, limit);

	if (!names->table.entry_size)
		names->table = HASH_INIT(struct name, sizeof(uint64_t));
	/* If two strings have the same digest, the later one takes the next free digest. */
	for (uint64_t digest = string_digest(string, length);; digest++) {
		struct name *name = hash_insert(&names->table, &digest);

		if (!name)
			return NULL;
		if (!name->string) {
			name->string = strndup(string, length);
			return name->string;
		}
		if (strncmp(name->string, string, length) == 0 && !name->string[length])
			return name->string;
	}
}

const char *names_add(struct names *names, const char *string)
{
	return names_add_bounded(names, string, strlen(string));
}

const char *names_format(struct names *names, const char *format, ...)
{
	struct buffer text = { 0 };
	const char *name;
	va_list args;

	va_start(args, format);
	buffer_vprintf(&text, format, args);
	va_end(args);
	name = text.failed ? NULL : names_add(names, buffer_string(&text));
	buffer_free(&text);
	return name;
}

void names_free(struct names *names)
{
	hash_foreach(struct name, name, &names->table)
		free(name->string);
	hash_free(&names->table);
}
