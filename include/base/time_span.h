/* A stretch of time, as --time gives it. */
#pragma once

#include "base/macros.h"

/* On the samples' clock, both ends included. An @end of 0 means no end. */
struct time_span {
	uint64_t start;
	uint64_t end;
};

/* "A,B" in seconds, as perf's --time; either may be left out. Returns 0 or -EINVAL. */
int time_span_parse(struct time_span *span, const char *text);

static inline bool time_span_is_all(struct time_span span)
{
	return !span.start && !span.end;
}
