#include "recording/payloads/session.h"

#include "base/json.h"

/* A list of notes is bounded, and those that an analysis adds later must still find room. */
#define RECORDED_NOTES_MAX 64
#define END_SIZE 192

static const char *const target_names[] = {
	[TARGET_COMMAND] = "command", [TARGET_PROCESSES] = "processes", [TARGET_CGROUP] = "cgroup",
	[TARGET_CPUS] = "cpus",	      [TARGET_MACHINE] = "machine",
};

static const char *const end_reason_names[END_REASONS] = {
	[END_TARGET_ENDED] = "target_ended",
	[END_DURATION] = "duration",
	[END_SIGNAL] = "signal",
	[END_MAX_SIZE] = "max_size",
	[END_FILE_SYSTEM_FULL] = "file_system_full",
	[END_SWITCHED] = "switch_output",
};

static const struct json_member session_members[] = {
	MEMBER_OF(session, version, TEXT),
	WORD_AS("target", session, target, target_names),
	MEMBER_OF(session, target_text, TEXT),
	MEMBER_OF(session, recorder_pid, INT),
	MEMBER_OF(session, wall_time, COUNT),
	MEMBER_OF(session, start, COUNT),
	{ 0 },
};

static const struct json_member end_members[] = {
	MEMBER_OF(session, start, COUNT),
	MEMBER_OF(session, end, COUNT),
	WORD_AS("reason", session, end_reason, end_reason_names),
	MEMBER_OF(session, recorder_cpu_ns, COUNT),
	MEMBER_OF(session, bytes, COUNT),
	{ 0 },
};

const char *end_reason_name(enum end_reason reason)
{
	return end_reason_names[reason];
}

const char *target_kind_name(enum target_kind kind)
{
	return target_names[kind];
}

void session_encode(const struct session *session, const struct events *events,
		    const struct measurements *measurements, struct buffer *json)
{
	json_t *object = json_from_struct(session_members, session);
	json_t *event_list = json_array(), *measurement_list = json_array();

	vec_foreach(event, events)
		if (json_array_append_new(
			    event_list, json_pack("{so si}", "name", json_from_text((*event)->name),
						  "measurement", (*event)->measurement)))
			json->failed = true;
	vec_foreach(measurement, measurements)
		if (json_array_append_new(measurement_list,
					  json_pack("{so ss ss}", "name",
						    json_from_text(measurement->name), "source",
						    source_name(measurement->source), "access",
						    access_name(measurement->access))))
			json->failed = true;
	json->failed |= json_object_set_new(object, "events", event_list) != 0;
	json->failed |= json_object_set_new(object, "measurements", measurement_list) != 0;
	json_finish(json, object);
}

void session_encode_end(const struct session *session, struct buffer *json)
{
	json_finish(json, json_from_struct(end_members, session));
	while (!json->failed && json->size < END_SIZE)
		buffer_add_char(json, ' ');
}

void session_encode_note(enum note_level level, const char *code, const char *text,
			 struct buffer *json)
{
	json_finish(json, json_pack("{ss ss so}", "level", note_level_name(level), "code", code,
				    "text", json_from_text(text)));
}

/*
 * The stored fields override the attr: the timer looks like any clock event, and IBS has one attr
 * for all accesses.
 */
static int add_measurement(struct measurements *measurements, const json_t *stored,
			   const struct event *first_event, const struct machine *machine)
{
	struct measurement measurement = measurement_of(first_event, machine);

	if (!json_is_object(stored))
		return -EBADMSG;
	string_copy(measurement.name, sizeof(measurement.name), json_get_text(stored, "name"));
	measurement.source = source_from_name(json_get_text(stored, "source"));
	measurement.access = access_from_name(json_get_text(stored, "access"));
	return vec_append(measurements, measurement);
}

/* Measurements are numbered in the order of their first events. */
static int decode_events(const json_t *object, struct events *events,
			 struct measurements *measurements, const struct machine *machine)
{
	const json_t *stored_events = json_object_get(object, "events");
	const json_t *stored_measurements = json_object_get(object, "measurements");

	if (json_array_size(stored_events) != events->count)
		return -EBADMSG;
	for (size_t i = 0; i < events->count; i++) {
		const json_t *stored = json_array_get(stored_events, i);
		int index = json_get_int(stored, "measurement", NO_MEASUREMENT), ret = 0;
		struct event *event = events->items[i];

		string_copy(event->name, sizeof(event->name), json_get_text(stored, "name"));
		if (index < NO_MEASUREMENT || index > (int)measurements->count)
			return -EBADMSG;
		if (index == (int)measurements->count)
			ret = add_measurement(measurements,
					      json_array_get(stored_measurements, (size_t)index),
					      event, machine);
		if (ret)
			return ret;
		event->measurement = index;
	}
	return 0;
}

int session_decode(struct session *session, struct events *events,
		   struct measurements *measurements, const struct machine *machine,
		   const json_t *object)
{
	json_to_struct(session_members, object, session);
	/* Without a version the file counts as perf's, whose measurements are inferred. */
	return session->version[0] ? decode_events(object, events, measurements, machine)
				   : -EBADMSG;
}

void session_decode_end(struct session *session, const json_t *object)
{
	json_to_struct(end_members, object, session);
}

void session_decode_note(struct notes *notes, const json_t *object)
{
	bool is_warning = !string_equal(json_get_text(object, "level"), "note");
	const char *code = json_get_text(object, "code");

	/* Files of release 1 have no codes, and no file can be trusted to hold a sound one. */
	if (!*code || code[strspn(code, "abcdefghijklmnopqrstuvwxyz0123456789_")])
		code = "recorder_note";
	if (notes->list.count < RECORDED_NOTES_MAX)
		notes_add(notes, is_warning ? NOTE_WARNING : NOTE_INFO, code, "%.1000s",
			  json_get_text(object, "text"));
	else
		notes_add(notes, NOTE_WARNING, "notes_truncated",
			  "The recorder's notes after the first %d are left out.",
			  RECORDED_NOTES_MAX);
}
