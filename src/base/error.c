#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *err, bool usage, const char *format, ...)
{
	struct error next = { .usage = usage }; /* the old message may be an argument */
	va_list args;

	va_start(args, format);
	vsnprintf(next.message, sizeof(next.message), format, args);
	va_end(args);
	*err = next;
}

void error_add_cause(struct error *err, int number)
{
	error_format(err, false, "%s: %s", err->message, strerror(number));
}

void error_prefix(struct error *err, const char *format, ...)
{
	char context[sizeof(err->message)];
	va_list args;

	if (!err->message[0])
		return;
	va_start(args, format);
	vsnprintf(context, sizeof(context), format, args);
	va_end(args);
	error_format(err, err->usage, "%s: %s", context, err->message);
}

const char *error_message(const struct error *err, int result)
{
	if (result == -ENOMEM && !err->message[0])
		return "out of memory: free some, or ask for less detail";
	return err->message[0] ? err->message : strerror(-result);
}
