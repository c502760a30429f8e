/* Makes top's frames, one from each window of a watch. */
#pragma once

#include "capture/recorder/watch.h"
#include "features/top/frame.h"

#define TOP_SCAN_REST_FACTOR 20

/* Set up the watch; the rest starts zeroed. */
struct top_sampler {
	struct watch watch;
	struct tiering tiering; /* as of the last frame */
	uint64_t tiering_time;
	struct error err;
};

/* Samples for @window_ns, and fills the zeroed @frame. Returns like watch_open_window(). */
int top_sampler_next(struct top_sampler *sampler, uint64_t window_ns, struct top_frame *frame);

/* Whether @result is an ordinary end. A target that was missing from the start is none. */
static inline bool top_sampler_is_over(const struct top_sampler *sampler, int result)
{
	return result == -ECANCELED || (result == -ESRCH && sampler->watch.has_begun);
}
