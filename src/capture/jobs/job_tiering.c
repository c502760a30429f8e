/* Saves the kernel's tiering settings and counters: at the start, each second, and at the end. */
#include "capture/recorder/job.h"

#include "base/units.h"
#include "machine/meminfo/tiering.h"

#define INTERVAL NS_PER_SEC

struct tiering_reader {
	struct recorder *recorder;
	uint64_t last_time;
};

static int post_reading(void *state, struct buffer *out)
{
	struct tiering_reader *reader = state;
	struct buffer data = { 0 };
	struct tiering tiering;
	int ret = tiering_read(&tiering, reader->recorder->host.root);

	if (ret)
		return ret;
	reader->last_time = monotonic_ns();
	tiering_encode(&tiering, &data);
	recorder_post(reader->recorder, PAYLOAD_TIERING, reader->last_time, &data);
	return 0;
}

static int post_if_due(void *state, struct buffer *out)
{
	const struct tiering_reader *reader = state;

	return monotonic_ns() - reader->last_time < INTERVAL ? 0 : post_reading(state, out);
}

const struct recorder_job tiering_job = {
	.stage = JOB_STARTS_LAST,
	.state_size = sizeof(struct tiering_reader),
	.start = post_reading,
	.end_batch = post_if_due,
	.finish = post_reading,
};
