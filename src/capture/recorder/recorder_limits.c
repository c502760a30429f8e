/* Decides when a file is large enough: by --max-size, the file system's room or --switch-output. */
#include "capture/recorder/recorder_private.h"

#include <sys/statvfs.h>

#include "base/units.h"

#define TAIL_BYTES (64 * KIB) /* kept back for the payloads that end a recording */
#define SPARE_PARTS 20	      /* one of so many parts of a file system is left free, */
#define SPARE_MOST GIB	      /* or this much */

/* A file system that was nearly full from the start may lose half of what it had left. */
static uint64_t room_on_file_system(struct recorder *recorder)
{
	struct recorder_private *core = recorder->core;
	uint64_t *spare = &core->series->spare_bytes, available;
	struct statvfs status;

	if (core->writer.is_pipe || fstatvfs(core->writer.fd, &status) || !status.f_blocks)
		return UINT64_MAX;
	available = (uint64_t)status.f_bavail * status.f_frsize;
	if (!*spare) {
		*spare = MIN_OF((uint64_t)status.f_blocks * status.f_frsize / SPARE_PARTS,
				SPARE_MOST);
		*spare = MIN_OF(*spare, available / 2);
	}
	return excess_over(available, *spare);
}

/* The size of the batch's records up to @time. If @drops_rest, those are moved to the front. */
static size_t size_until(struct recorder *recorder, uint64_t time, bool drops_rest)
{
	struct buffer *records = &recorder->core->batch.records;
	size_t kept = 0;

	for (size_t at = 0, size; at < records->size; at += size) {
		const struct record *record = (const struct record *)(records->data + at);

		size = record->size;
		/* A sample's time comes before the fields that a job may have rewritten. */
		if (record_origin(&recorder->core->opened, record).time <= time) {
			if (drops_rest)
				memmove(records->data + kept, record, size);
			kept += size;
		} else if (drops_rest && record->type == PERF_RECORD_SAMPLE) {
			recorder->samples--;
		}
	}
	return kept;
}

/* Ends the recording at the latest moment up to which the batch fits, on all CPUs alike. */
static void cut_batch(struct recorder *recorder, uint64_t room)
{
	struct recorder_private *core = recorder->core;
	struct buffer *records = &core->batch.records;
	uint64_t fits = core->session.start, too_late = core->session.end + 1;

	if (records->failed || records->size <= room)
		return;
	while (too_late - fits > 1000) {
		uint64_t middle = fits + (too_late - fits) / 2;

		if (size_until(recorder, middle, false) <= room)
			fits = middle;
		else
			too_late = middle;
	}
	buffer_truncate(records, size_until(recorder, fits, true));
	core->session.end = fits;
}

/* The bytes of records that may still be added, and which limit leaves no more. */
static uint64_t room_for_records(struct recorder *recorder, enum end_reason *limit)
{
	struct recorder_private *core = recorder->core;
	struct write_progress progress = write_queue_progress(&core->queue);
	uint64_t max_size = recorder->options->max_size, room = room_on_file_system(recorder);
	uint64_t allowed = excess_over(max_size, core->series->bytes + progress.written);
	uint64_t tail = max_size ? MIN_OF(TAIL_BYTES, max_size / 8) : TAIL_BYTES;

	*limit = max_size && allowed <= room ? END_MAX_SIZE : END_FILE_SYSTEM_FULL;
	room = excess_over(max_size ? MIN_OF(room, allowed) : room, tail + core->features_bytes);
	return excess_over(round_saturating((double)room / progress.ratio), progress.waiting);
}

static bool switch_is_due(struct recorder *recorder)
{
	const struct switch_options *when = &recorder->options->switches;
	struct recorder_private *core = recorder->core;
	struct write_progress progress = write_queue_progress(&core->queue);
	double unwritten = (double)(progress.waiting + core->batch.records.size);

	return (when->at_signal && series_take_signal()) ||
	       (when->ns && monotonic_ns() - core->session.start >= when->ns) ||
	       (when->bytes && recorder->samples &&
		(double)progress.written + unwritten * progress.ratio >= (double)when->bytes);
}

enum end_reason recorder_check_limits(struct recorder *recorder)
{
	enum end_reason limit;

	if (room_for_records(recorder, &limit) <= recorder->core->batch.records.size)
		return limit;
	return switch_is_due(recorder) ? END_SWITCHED : END_UNKNOWN;
}

void recorder_keep_to_limits(struct recorder *recorder)
{
	struct session *session = &recorder->core->session;
	enum end_reason limit;
	uint64_t room = room_for_records(recorder, &limit);

	if (room < recorder->core->batch.records.size) {
		session->end_reason = limit;
		cut_batch(recorder, room);
	}
	if (session->end_reason == END_MAX_SIZE)
		recorder_note(
			recorder, NOTE_WARNING, "max_size_reached",
			"The recording ended after %s, at its size limit of %s. What the target did later is not in it.",
			format_duration(session->end - session->start).text,
			format_size(recorder->options->max_size).text);
	else if (session->end_reason == END_FILE_SYSTEM_FULL)
		recorder_note(
			recorder, NOTE_WARNING, "file_system_full",
			"The recording ended after %s, to leave %s of its file system free. What the target did later is not in it. Make room, or write less with 'memtype record -z' or a lower -F.",
			format_duration(session->end - session->start).text,
			format_size(recorder->core->series->spare_bytes).text);
}
