/* What jobs ask of their recorder. */
#include "capture/recorder/recorder_private.h"

#include <stdio.h>

#include "base/units.h"

#define REST_PER_WORK 1000

bool recorder_sleep(struct recorder *recorder, uint64_t ns)
{
	struct recorder_private *core = recorder->core;
	uint64_t deadline = add_saturating(monotonic_ns(), ns);
	struct timespec until = timespec_from_ns(deadline);
	bool goes_on;

	pthread_mutex_lock(&core->lock);
	while (ns && core->phase != PHASE_ENDING &&
	       pthread_cond_timedwait(&core->changed, &core->lock, &until) == 0)
		;
	goes_on = core->phase != PHASE_ENDING;
	pthread_mutex_unlock(&core->lock);
	return goes_on;
}

bool recorder_rest(struct recorder *recorder, uint64_t least_ns, uint64_t *woke)
{
	uint64_t work = *woke ? thread_cpu_ns() - *woke : 0;
	bool goes_on = recorder_sleep(recorder, MAX_OF(least_ns, work * REST_PER_WORK));

	*woke = thread_cpu_ns();
	return goes_on;
}

void recorder_post(struct recorder *recorder, enum payload_kind kind, uint64_t time,
		   struct buffer *data)
{
	struct recorder_private *core = recorder->core;

	pthread_mutex_lock(&core->lock);
	payload_queue_add(kind == PAYLOAD_MACHINE ? &core->urgent : &core->payloads, kind, time,
			  data);
	pthread_mutex_unlock(&core->lock);
	buffer_free(data);
}

void recorder_post_records(struct recorder *recorder, struct buffer *records)
{
	struct recorder_private *core = recorder->core;

	pthread_mutex_lock(&core->lock);
	buffer_add(&core->posted_records, records->data, records->size);
	core->posted_records.failed |= records->failed;
	pthread_mutex_unlock(&core->lock);
	buffer_free(records);
}

void recorder_note(struct recorder *recorder, enum note_level level, const char *code,
		   const char *format, ...)
{
	struct recorder_private *core = recorder->core;
	struct notes *notes = &core->result->notes;
	struct buffer json = { 0 };
	char text[1000];
	va_list args;
	size_t known;
	bool is_new;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	pthread_mutex_lock(&core->lock);
	known = notes->list.count;
	notes_add(notes, level, code, "%s", text);
	is_new = notes->list.count > known || notes->failed;
	pthread_mutex_unlock(&core->lock);
	if (!is_new)
		return;
	session_encode_note(level, code, text, &json);
	recorder_post(recorder, PAYLOAD_NOTE, monotonic_ns(), &json);
}

uint64_t recorder_tracking_id(const struct recorder *recorder)
{
	return recorder->events.items[recorder->tracking_event].descriptors.items[0].id;
}
