/*
 * Functions that can fail return a negative errno and describe the cause and the remedy in a
 * struct error. -ENOMEM alone may be returned with no message. Only src/cli prints errors.
 */
#pragma once

#include <errno.h>

#include "base/macros.h"

struct error {
	bool usage; /* the command line is at fault, which has its own exit code */
	char message[1024];
};

void error_format(struct error *err, bool usage, const char *format, ...) PRINTF_LIKE(3, 4);
void error_add_cause(struct error *err, int number);

/* These are macros so that static analysis sees that their value is never 0. */

/* Sets the message, and yields -@number. */
#define error_set(err, number, ...) (error_format(err, false, __VA_ARGS__), -(number))

/* The same for wrong usage; yields -EINVAL. */
#define error_usage(err, ...) (error_format(err, true, __VA_ARGS__), -EINVAL)

/* Sets "message: strerror(@number)", and yields -@number. Pass errno, or a negated result. */
#define error_system(err, number, ...)                                                             \
	({                                                                                         \
		int number_ = (number);                                                            \
		error_format(err, false, __VA_ARGS__);                                             \
		error_add_cause(err, number_);                                                     \
		number_ > 0 ? -number_ : -EIO;                                                     \
	})

/* Puts "context: " before the message, if there is one. */
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* The message for a function's negative @result. */
const char *error_message(const struct error *err, int result);

/* -errno, and never 0. */
static inline int errno_result(void)
{
	int number = errno;

	return number > 0 ? -number : -EIO;
}
