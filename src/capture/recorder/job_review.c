/* Lets the caller look at the unfinished recording. Two looks in a row that suffice end it. */
#include "capture/recorder/recorder_private.h"

#include <fcntl.h>

#include "base/units.h"

#define INTERVAL (5 * NS_PER_SEC)
#define REST_FACTOR 100 /* times what the last look took */

static int prepare(struct recorder *recorder, void *state)
{
	return recorder->options->review.is_enough ? 0 : JOB_IDLE;
}

static int run(void *state, struct error *err)
{
	struct recorder *recorder = state;
	struct recorder_private *core = recorder->core;
	const struct review *review = &recorder->options->review;
	uint64_t rest = INTERVAL;
	bool was_enough = false;

	while (recorder_sleep(recorder, rest)) {
		uint64_t began = thread_cpu_ns();
		uint64_t elapsed = monotonic_ns() - recorder->target.started;
		int fd = sysroot_open(&(struct sysroot){ 0 }, O_RDONLY, "/proc/self/fd/%d",
				      core->result->fd);
		char status[sizeof(core->status)] = "";
		bool is_enough =
			review->is_enough(review->context, fd, elapsed, status, sizeof(status));

		if (is_enough && was_enough)
			core->job_ends_it = true;
		was_enough = is_enough;
		pthread_mutex_lock(&core->lock);
		string_copy(core->status, sizeof(core->status), status);
		pthread_mutex_unlock(&core->lock);
		elapsed = monotonic_ns() - recorder->target.started;
		rest = (thread_cpu_ns() - began) * REST_FACTOR / INTERVAL * INTERVAL + INTERVAL -
		       elapsed % INTERVAL;
	}
	return 0;
}

const struct recorder_job review_job = {
	.prepare = prepare,
	.run = run,
};
