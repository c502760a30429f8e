/* Saves the formats of the recorded tracepoints, which a reader needs to decode their samples. */
#include "capture/events/tracing_data.h"
#include "capture/recorder/job.h"

static int prepare(struct recorder *recorder, void **state)
{
	if (tracing_data_count(&recorder->events))
		*state = recorder;
	return 0;
}

static int start(void *state, struct buffer *out)
{
	struct recorder *recorder = state;
	struct buffer *formats = features_begin(recorder->features, FEATURE_TRACING_DATA);
	int ret = tracing_data_build(&recorder->events, &recorder->host, formats, recorder->err);

	if (!ret)
		recorder_post(recorder, PAYLOAD_TRACING_DATA, 0, formats);
	return ret;
}

const struct recorder_job tracing_data_job = { .stage = JOB_DESCRIBES_EVENTS,
					       .prepare = prepare,
					       .start = start };
