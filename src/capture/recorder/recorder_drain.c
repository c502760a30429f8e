/* Moves records from the rings to the batch: most unchanged, the rest through the jobs. */
#include "capture/recorder/recorder_private.h"

#include "base/units.h"
#include "recording/stream.h"

#define FORGET_INTERVAL NS_PER_SEC

static inline bool is_in_kernel(const struct record *record)
{
	return sample_in_kernel(&(struct sample){ .record = record });
}

/* Counts the samples that jobs have added to the batch since it was @from bytes long. */
static void count_made_samples(struct recorder *recorder, size_t from)
{
	const struct buffer *records = &recorder->core->batch.records;

	while (!records->failed && from < records->size) {
		const struct record *record = (const struct record *)(records->data + from);

		if (record->type == PERF_RECORD_SAMPLE) {
			recorder->samples++;
			recorder->kernel_samples += is_in_kernel(record);
		}
		from += record->size;
	}
}

/* perf stops at a record with an id that the file does not list. */
static void disown(struct recorder *recorder, const struct record *record)
{
	struct buffer *out = &recorder->core->batch.records;
	uint64_t id = recorder_tracking_id(recorder);

	buffer_patch(out, out->size - sizeof(id), &id, sizeof(id));
	if (record->type == PERF_RECORD_LOST)
		buffer_patch(out, out->size - record->size + sizeof(*record), &id, sizeof(id));
}

static int take_side_band(struct recorder *recorder, const struct record *record)
{
	struct recorder_private *core = recorder->core;
	struct origin origin = events_origin(&core->opened, record);
	int ret = CALL_JOBS(recorder, record, record, &origin, &core->batch.records);

	if (ret)
		return MIN_OF(ret, 0);
	buffer_add(&core->batch.records, record, record->size);
	if (origin.event && recorder->events.items[origin.event->index].is_private)
		disown(recorder, record);
	return losses_add(&core->losses, &core->opened, record);
}

static int take_sample(struct recorder *recorder, const struct record *record)
{
	const struct event *event = events_of_sample(&recorder->core->opened, record);
	struct buffer *out = &recorder->core->batch.records;
	struct sample sample;
	int ret;

	if (!event || !sample_decode(&sample, event, record))
		return -EPROTO;
	ret = CALL_JOBS(recorder, sample, &sample, out);
	if (!ret && !recorder->events.items[event->index].is_private)
		buffer_add(out, record, record->size);
	return MIN_OF(ret, 0);
}

static inline bool is_for_jobs(const struct recorder *recorder, const struct event *event)
{
	const struct capture_event *opened = &recorder->events.items[event->index];

	return opened->is_private || opened->is_inspected || opened->file_sample_type;
}

/* Counts the samples at the front that go into the file as they are. Returns their size. */
static size_t count_plain_samples(struct recorder *recorder, const char *records, size_t size)
{
	const struct events *opened = &recorder->core->opened;
	struct window window = { (uint8_t *)records, 0, size };
	uint64_t samples = 0, in_kernel = 0;
	const struct record *record;

	for (; (record = window_peek_sample(&window)); window.at += record->size) {
		const struct event *event = events_of_sample(opened, record);

		if (unlikely(!event || is_for_jobs(recorder, event)))
			break;
		samples++;
		in_kernel += is_in_kernel(record);
	}
	recorder->samples += samples;
	recorder->kernel_samples += in_kernel;
	return window.at;
}

static int take_records(struct recorder *recorder, const char *records, size_t size)
{
	struct buffer *out = &recorder->core->batch.records;
	int ret = 0;

	for (size_t at = 0; !ret && at < size;) {
		const struct record *record = (const struct record *)(records + at);
		size_t before = out->size, plain;

		if (size - at < sizeof(*record) || record->size < sizeof(*record) ||
		    record->size > size - at)
			return -EPROTO;
		at += record->size;
		ret = record->type == PERF_RECORD_SAMPLE ? take_sample(recorder, record)
							 : take_side_band(recorder, record);
		count_made_samples(recorder, before);
		plain = count_plain_samples(recorder, records + at, size - at);
		buffer_add(out, records + at, plain);
		at += plain;
	}
	return ret;
}

static void drain_ring(struct recorder_private *core, struct ring *ring, struct buffer *out)
{
	size_t before = out->size;

	ring_drain(ring, out);
	record_rewriter_apply(&core->rewriter, &core->opened, out, before);
}

/* At high sample rates a ring holds only plain samples, so it is copied straight into the batch. */
static int take_ring(struct recorder *recorder, struct ring *ring)
{
	struct buffer *out = &recorder->core->batch.records, *rest = &recorder->core->drained;
	size_t kept = out->size;

	drain_ring(recorder->core, ring, out);
	if (out->failed || out->size == kept)
		return buffer_status(out);
	kept += count_plain_samples(recorder, out->data + kept, out->size - kept);
	buffer_truncate(rest, 0);
	buffer_add(rest, out->data + kept, out->size - kept);
	buffer_truncate(out, kept);
	return rest->failed ? -ENOMEM : take_records(recorder, rest->data, rest->size);
}

static int take_filtered_rings(struct recorder *recorder, uint64_t horizon)
{
	struct recorder_private *core = recorder->core;
	struct record_filter *filter = &core->filter;
	int ret = vec_extend(&filter->rings, core->rings.all.count);

	for (size_t i = 0; !ret && i < filter->rings.count; i++)
		drain_ring(core, &core->rings.all.items[i], &filter->rings.items[i].records);
	ret = ret ? ret : record_filter_begin_pass(filter, horizon);
	vec_foreach(ring, &filter->rings) {
		if (ret)
			break;
		ret = take_records(recorder, ring->records.data,
				   record_filter_select(filter, ring));
		record_filter_release(ring);
	}
	return ret;
}

static void take_posted_records(struct recorder_private *core)
{
	struct buffer *out = &core->batch.records, *posted = &core->posted_records;

	pthread_mutex_lock(&core->lock);
	buffer_add(out, posted->data, posted->size);
	out->failed |= posted->failed;
	buffer_truncate(posted, 0);
	pthread_mutex_unlock(&core->lock);
}

int recorder_drain(struct recorder *recorder)
{
	struct recorder_private *core = recorder->core;
	uint64_t began = monotonic_ns();
	size_t before;
	int ret = 0;

	if (recorder->is_filtering)
		ret = take_filtered_rings(recorder, began);
	else
		vec_foreach(ring, &core->rings.all)
			ret = ret ? ret : take_ring(recorder, ring);
	core->rewriter.passes++;
	if (began - core->forgot_at >= FORGET_INTERVAL) {
		members_forget_ended(&recorder->members, core->forgot_at);
		core->forgot_at = began;
	}
	take_posted_records(core);
	if (ret == -EPROTO)
		return error_set(
			recorder->err, EPROTO,
			"the kernel wrote a record that does not fit its event; please report this with 'uname -a'");
	before = core->batch.records.size;
	ret = ret ? ret : CALL_JOBS(recorder, end_pass, &core->batch.records);
	count_made_samples(recorder, before);
	return ret;
}

int recorder_drain_jobs(struct recorder *recorder)
{
	struct buffer *out = &recorder->core->batch.records;
	size_t before = out->size;
	int ret = CALL_JOBS(recorder, finish, out);

	count_made_samples(recorder, before);
	take_posted_records(recorder->core);
	return ret;
}
