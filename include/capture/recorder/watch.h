/*
 * Records a running target in one window of time after another, as top and export do. Each window
 * is read back like any recording. The caller blocks target_stop_signals() throughout.
 */
#pragma once

#include "capture/recorder/recorder.h"
#include "machine/proc/process.h"
#include "recording/payloads/residency.h"

/* Set the first three; the rest starts zeroed. */
struct watch {
	const struct sysroot *root;
	struct record_options *record; /* its duration is the window's; pids go as processes end */
	uint64_t scan_rest_factor; /* resident memory is scanned for at most one part in so many */

	bool has_begun;		    /* a window has been recorded */
	struct process_stats named; /* the pids as they were at first, since a pid may be reused */
	struct residency residency; /* the last scan */
};

/*
 * Records a window and opens it. Returns -ECANCELED if a stop signal came, and -ESRCH once all
 * named processes have ended. The caller calls watch_close_window() even on failure. Its thread
 * keeps only the privileges that the next window needs.
 */
int watch_open_window(struct watch *watch, struct recording *recording, struct error *err);
void watch_close_window(struct recording *recording);

/*
 * Scans the target's resident memory if that is due, and gives the last scan the types of the
 * window's map. Returns -ECANCELED if a stop signal came.
 */
int watch_update_residency(struct watch *watch, const struct recording *recording,
			   struct error *err);

void watch_free(struct watch *watch);
