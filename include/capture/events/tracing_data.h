/* The formats of tracepoints, as perf's TRACING_DATA feature holds them. */
#pragma once

#include "capture/events/event_list.h"

/*
 * Appends the feature for the tracepoints in @list that are not private, or nothing if it has
 * none. Stock perf refuses a file that has a tracepoint and lacks this.
 */
int tracing_data_build(const struct event_list *list, const struct host *host, struct buffer *out,
		       struct error *err);
/* How many distinct tracepoints that would describe. */
uint32_t tracing_data_count(const struct event_list *list);
