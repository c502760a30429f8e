/* Moves records from the rings to the batch: most as they are, and the rest by way of the tasks. */
#include "capture/recorder_private.h"

static inline void count_sample(struct recorder *recorder, const struct record *record)
{
	recorder->samples++;
	recorder->kernel_samples += sample_in_kernel(&(struct sample){ .record = record });
}

/* Counts the samples that tasks have put in the batch since it was @from bytes long. */
static void count_made_samples(struct recorder *recorder, size_t from)
{
	const struct buffer *records = &recorder->private->batch.records;

	while (!records->failed && from < records->size) {
		const struct record *record = (const struct record *)(records->data + from);

		if (record->type == PERF_RECORD_SAMPLE)
			count_sample(recorder, record);
		from += record->size;
	}
}

/* perf stops at a record with an id that the file does not list. */
static void disown_private_event(struct recorder *recorder, const struct record *record)
{
	struct buffer *out = &recorder->private->batch.records;
	const struct event *writer = events_origin(&recorder->private->opened, record).event;
	uint64_t id = recorder_tracking_id(recorder);

	if (!writer || !recorder->events.items[writer->index].is_private)
		return;
	buffer_patch(out, out->size - sizeof(id), &id, sizeof(id));
	if (record->type == PERF_RECORD_LOST)
		buffer_patch(out, out->size - record->size + sizeof(*record), &id, sizeof(id));
}

static int take_side_band(struct recorder *recorder, const struct record *record)
{
	struct recorder_private *private = recorder->private;
	int ret = tasks_record(recorder, record, &private->batch.records);

	if (ret)
		return MIN_OF(ret, 0);
	buffer_add(&private->batch.records, record, record->size);
	disown_private_event(recorder, record);
	return losses_add(&private->losses, &private->opened, record);
}

static int take_sample(struct recorder *recorder, const struct event *event,
		       const struct record *record)
{
	struct buffer *out = &recorder->private->batch.records;
	struct sample sample;
	int ret;

	if (!event || !sample_decode(&sample, event, record))
		return -EPROTO;
	ret = tasks_sample(recorder, &sample, out);
	if (!ret && !recorder->events.items[event->index].is_private)
		buffer_add(out, record, record->size);
	return MIN_OF(ret, 0);
}

static inline bool is_for_tasks(const struct recorder *recorder, const struct event *event)
{
	const struct capture_event *opened = &recorder->events.items[event->index];

	return opened->is_private || opened->file_sample_type;
}

static int take_records(struct recorder *recorder, const char *records, size_t size)
{
	struct buffer *out = &recorder->private->batch.records;
	size_t copied = 0; /* the samples from here to the record at hand are copied together */
	int ret = 0;

	for (size_t at = 0, before; !ret && at < size;) {
		const struct record *record = (const struct record *)(records + at);
		const struct event *event = NULL;

		if (size - at < sizeof(*record) || record->size < sizeof(*record) ||
		    record->size > size - at)
			return -EPROTO;
		at += record->size;
		if (record->type == PERF_RECORD_SAMPLE)
			event = events_of_sample(&recorder->private->opened, record);
		if (likely(event && !is_for_tasks(recorder, event))) {
			count_sample(recorder, record);
			continue;
		}
		buffer_add(out, records + copied, at - record->size - copied);
		copied = at;
		before = out->size;
		ret = record->type == PERF_RECORD_SAMPLE ? take_sample(recorder, event, record)
							 : take_side_band(recorder, record);
		count_made_samples(recorder, before);
	}
	buffer_add(out, records + copied, ret ? 0 : size - copied);
	return ret;
}

int recorder_drain(struct recorder *recorder)
{
	struct recorder_private *private = recorder->private;
	struct buffer *drained = &private->drained;
	size_t before;
	int ret = 0;

	for (size_t i = 0; !ret && i < private->rings.all.count; i++) {
		buffer_truncate(drained, 0);
		ring_drain(&private->rings.all.items[i], drained);
		ret = drained->failed
			      ? -ENOMEM
			      : take_records(recorder, buffer_string(drained), drained->size);
	}
	if (ret == -EPROTO)
		return error_set(
			recorder->err, EPROTO,
			"the kernel wrote a record that does not fit its event; please report this with 'uname -a'");
	before = private->batch.records.size;
	ret = ret ? ret : tasks_end_pass(recorder, &private->batch.records);
	count_made_samples(recorder, before);
	return ret;
}
