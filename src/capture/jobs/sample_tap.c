#include "capture/jobs/sample_tap.h"

static bool decode(const struct recorder *recorder, const struct record *record,
		   struct tapped_sample *tapped)
{
	const struct event *event = events_of_sample(&recorder->written, record);
	struct sample sample;
	uint64_t physical;

	if (!event || event->measurement == NO_MEASUREMENT ||
	    !sample_decode(&sample, event, record))
		return false;
	tapped->measurement = &recorder->measurements.items[event->measurement];
	if (!measurement_address(tapped->measurement, &sample, &physical) || !physical)
		return false;
	tapped->address = sample_addr(&sample);
	tapped->frame = physical / recorder->host.machine.page_size;
	tapped->pid = (int)sample_pid(&sample);
	return true;
}

int sample_tap_read(const struct recorder *recorder, const struct buffer *batch, bool kernel_only,
		    int (*take)(void *state, const struct tapped_sample *sample), void *state)
{
	int ret = 0;

	for (size_t at = 0; !ret && !batch->failed && at < batch->size;) {
		const struct record *record = (const struct record *)(batch->data + at);
		struct tapped_sample sample;

		if (record->type == PERF_RECORD_SAMPLE &&
		    (!kernel_only || sample_in_kernel(&(struct sample){ .record = record })) &&
		    decode(recorder, record, &sample))
			ret = take(state, &sample);
		at += record->size;
	}
	return ret;
}
