/* Lets the caller look at the unfinished recording now and then, and end it. */
#include "capture/recorder/job.h"

#include "base/units.h"

#define INTERVAL (5 * NS_PER_SEC)
#define REST_FACTOR 100 /* times what the last look took */

static int prepare(struct recorder *recorder, void **state)
{
	*state = recorder->options->review.is_enough ? recorder : NULL;
	return 0;
}

static int run(void *state, struct error *err)
{
	struct recorder *recorder = state;
	const struct review *review = &recorder->options->review;
	uint64_t rest = INTERVAL;

	while (recorder_sleep(recorder, rest)) {
		uint64_t began = thread_cpu_ns(),
			 elapsed = monotonic_ns() - recorder->target.started;
		char status[RECORDER_STATUS_SIZE] = "";
		bool is_enough = review->is_enough(review->context, recorder_reopen_file(recorder),
						   elapsed, status, sizeof(status));

		recorder_set_status(recorder, status, is_enough);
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
