#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

static void append(char *message, size_t size, const char *tail)
{
	size_t length = strlen(message);

	string_copy(message + length, size - length, ": ");
	length = strlen(message);
	string_copy(message + length, size - length, tail);
}

void error_format(struct error *err, bool usage, const char *format, ...)
{
	struct error next = { .usage = usage }; /* the old message may be an argument */
	va_list args;

	va_start(args, format);
	vsnprintf(next.message, sizeof(next.message), format, args);
	va_end(args);
	*err = next;
}

void error_format_system(struct error *err, int number, const char *format, ...)
{
	va_list args;

	err->usage = false;
	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
	append(err->message, sizeof(err->message), strerror(number));
}

void error_prefix(struct error *err, const char *format, ...)
{
	struct error next = { .usage = err->usage };
	va_list args;

	if (!err->message[0])
		return;
	va_start(args, format);
	vsnprintf(next.message, sizeof(next.message), format, args);
	va_end(args);
	append(next.message, sizeof(next.message), err->message);
	*err = next;
}

const char *error_message(const struct error *err, int result)
{
	if (result == -ENOMEM && !err->message[0])
		return "out of memory: free some, or ask for less detail";
	return err->message[0] ? err->message : strerror(-result);
}
