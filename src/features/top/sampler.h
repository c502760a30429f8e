/*
 * Makes top's frames. Each window is recorded into a file with no name and read back like any
 * recording. Only the last scan of resident memory is kept from one to the next.
 */
#pragma once

#include <signal.h>

#include "capture/recorder/recorder.h"
#include "features/top/frame.h"
#include "machine/proc/process.h"

/* Set the first two; the rest starts zeroed. */
struct top_sampler {
	const struct sysroot *root;
	struct record_options *record; /* its pids shrink as processes end */
	struct process_stats named;    /* those pids, as they were at first */
	bool has_begun;
	struct residency residency;
	struct tiering tiering;
	uint64_t tiering_time;
	struct error err;
};

/* Adds the signals that end top without a failure. They must be blocked while it samples. */
void top_add_stop_signals(sigset_t *signals);

/*
 * Samples for @window_ns, and fills the zeroed @frame. It returns -ECANCELED if one of those
 * signals came, -ESRCH once the named processes have all ended, and else sets @sampler->err on
 * failure. The calling thread keeps only the privileges that the next call needs.
 */
int top_sampler_next(struct top_sampler *sampler, uint64_t window_ns, struct top_frame *frame);
void top_sampler_free(struct top_sampler *sampler);

/* Whether @result is an ordinary end. A target that was missing from the start is none. */
static inline bool top_sampler_is_over(const struct top_sampler *sampler, int result)
{
	return result == -ECANCELED || (result == -ESRCH && sampler->has_begun);
}
