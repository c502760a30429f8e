/*
 * Closing the last event of a tracepoint makes the kernel wait for every CPU to leave it, some
 * 50 ms for each tracepoint. Without this, "record -- true" takes six times as long, and a
 * series of short recordings is blind for that time between each two.
 */
#pragma once

#include "capture/recorder/job.h"

/*
 * Leaves a process behind that holds one descriptor of each of @events, and nothing else, for a
 * fraction of a second. Closing ours then costs nothing. If that fails, closing is merely slow.
 */
void late_close(const struct capture_event *events, size_t count);

/* Whether that wait would show: after a short recording, or as a gap before the next file. */
bool late_close_pays(const struct recorder *recorder);
