#include "base/time_span.h"

#include <errno.h>

#include "base/units.h"

int time_span_parse(struct time_span *span, const char *text)
{
	char copy[64], *end = copy, *start;

	*span = (struct time_span){ 0 };
	string_copy(copy, sizeof(copy), text);
	start = strsep(&end, ",");
	if ((*start && parse_seconds(start, &span->start)) ||
	    (end && *end && (parse_seconds(end, &span->end) || !span->end)))
		return -EINVAL;
	return span->end && span->end < span->start ? -EINVAL : 0;
}
