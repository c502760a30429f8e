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
	json_finish(json,
		    json_pack("{ss ss so si sI sI so so}", "version", session->version, "target",
			      target_kind_name(session->target), "target_text",
			      json_from_text(session->target_text), "recorder_pid",
			      session->recorder_pid, "wall_time", (json_int_t)session->wall_time,
			      "start", (json_int_t)session->start, "events", event_list,
			      "measurements", measurement_list));
}

void session_encode_end(const struct session *session, struct buffer *json)
{
	json_finish(json, json_pack("{sI sI ss? sI sI}", "start", (json_int_t)session->start, "end",
				    (json_int_t)session->end, "reason",
				    end_reason_name(session->end_reason), "recorder_cpu_ns",
				    (json_int_t)session->recorder_cpu_ns, "bytes",
				    (json_int_t)session->bytes));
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
	string_copy(session->version, sizeof(session->version), json_get_text(object, "version"));
	for (enum target_kind kind = TARGET_COMMAND; kind <= TARGET_MACHINE; kind++)
		if (string_equal(json_get_text(object, "target"), target_names[kind]))
			session->target = kind;
	string_copy(session->target_text, sizeof(session->target_text),
		    json_get_text(object, "target_text"));
	session->recorder_pid = json_get_int(object, "recorder_pid", -1);
	session->wall_time = json_get_count(object, "wall_time");
	session->start = json_get_count(object, "start");
	/* Without a version the file counts as perf's, whose measurements are inferred. */
	return session->version[0] ? decode_events(object, events, measurements, machine)
				   : -EBADMSG;
}

void session_decode_end(struct session *session, const json_t *object)
{
	session->start = json_get_count(object, "start");
	session->end = json_get_count(object, "end");
	for (enum end_reason reason = END_TARGET_ENDED; reason < END_REASONS; reason++)
		if (string_equal(json_get_text(object, "reason"), end_reason_names[reason]))
			session->end_reason = reason;
	session->recorder_cpu_ns = json_get_count(object, "recorder_cpu_ns");
	session->bytes = json_get_count(object, "bytes");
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
