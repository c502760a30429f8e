/* The formats of tracepoints, as perf's TRACING_DATA feature holds them. */
#pragma once

#include "capture/events/event_list.h"
#include "recording/format/features.h"

/*
 * Adds the feature if @list has tracepoints that are not private. Stock perf refuses a file that
 * has a tracepoint and lacks this.
 */
int tracing_data_add(struct features *features, const struct event_list *list,
		     const struct host *host, struct error *err);
