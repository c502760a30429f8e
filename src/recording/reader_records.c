/* Takes in what records other than samples say about the recording as a whole. */
#include "recording/reader.h"

#include "base/json.h"
#include "base/units.h"

#define EVENT_UPDATE_NAME 2
#define AUXTRACE_ARM_SPE 4

static int absorb_attr(struct recording *recording, const struct record *record, struct error *err)
{
	struct events *events = &recording->events;
	struct cursor body = record_body(record);
	uint32_t size = body.left >= 8 ? load_u32(record->body + 4) : 0;
	const void *attr = cursor_take(&body, size ? size : PERF_ATTR_SIZE_VER0);
	int ret;

	/* Analyses size their tables by the events that there are at the start. */
	if (!attr || recording->is_open) {
		recording_mark_damaged(recording,
				       "an event is described badly, or after the samples");
		return 0;
	}
	ret = events_add(events, attr, size ? size : PERF_ATTR_SIZE_VER0);
	while (!ret && body.left >= sizeof(uint64_t))
		ret = events_add_id(events, *vec_last(events), cursor_u64(&body));
	return ret == -E2BIG ? reader_too_many_events(err) : ret;
}

/* One that comes after the samples is passed over. */
static int keep_feature(struct recording *recording, uint64_t feature, const void *bytes,
			size_t size)
{
	struct buffer *data;

	if (!feature || feature >= FEATURES_KNOWN || recording->is_open)
		return 0;
	data = features_begin(&recording->features, (enum feature)feature);
	buffer_add(data, bytes, size);
	return buffer_status(data);
}

static void absorb_event_update(struct recording *recording, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t what = cursor_u64(&body);
	struct event *event = events_by_id(&recording->events, cursor_u64(&body));
	const char *name = cursor_string(&body);

	if (what == EVENT_UPDATE_NAME && event && *name)
		string_copy(event->name, sizeof(event->name), name);
}

/* These two records are followed by data that their size leaves out. */
static int absorb_outside_data(struct recording *recording, const struct record *record,
			       struct error *err)
{
	struct cursor body = record_body(record);
	uint32_t size;

	if (record->type == RECORD_AUXTRACE)
		return stream_take_bytes(recording->stream, cursor_u64(&body), NULL);
	size = cursor_u32(&body);
	if (size > FEATURES_SIZE_MAX)
		return error_set(err, E2BIG, "its tracepoint formats exceed the limit of %s",
				 format_size(FEATURES_SIZE_MAX).text);
	return stream_take_bytes(
		recording->stream, size,
		recording->is_open ? NULL
				   : features_begin(&recording->features, FEATURE_TRACING_DATA));
}

static int absorb_first_machine(struct recording *recording, const struct whole_payload *payload)
{
	int ret = machine_decode(&recording->machine, payload->data.data, payload->data.size);

	recording->is_ours = !ret;
	if (ret) {
		machine_free(&recording->machine);
		machine_init(&recording->machine);
	}
	/*
	 * The recorder was killed after writing these records, before it updated the size in the
	 * header.
	 */
	if (!ret && recording->lacks_features)
		recording->stream->limit = STREAM_TO_END;
	return ret;
}

static int absorb_json(struct recording *recording, const struct whole_payload *payload)
{
	json_t *object;
	int ret = json_parse_object(payload->data.data, payload->data.size, &object);

	if (ret)
		return ret;
	if (payload->kind == PAYLOAD_END)
		session_decode_end(&recording->session, object);
	else if (payload->kind == PAYLOAD_NOTE)
		session_decode_note(&recording->notes, object);
	else if (recording->is_open || recording->session.version[0])
		ret = -EBADMSG; /* there is one session, and it comes before the samples */
	else
		ret = session_decode(&recording->session, &recording->events,
				     &recording->measurements, &recording->machine, object);
	json_decref(object);
	return ret;
}

static int absorb_payload(struct recording *recording, const struct whole_payload *payload,
			  struct error *err)
{
	switch (payload->kind) {
	case PAYLOAD_MACHINE:
		if (recording->is_ours)
			return reader_add_later_map(recording, payload, err);
		return recording->is_open ? -EBADMSG : absorb_first_machine(recording, payload);
	case PAYLOAD_SESSION:
	case PAYLOAD_END:
	case PAYLOAD_NOTE:
		return absorb_json(recording, payload);
	case PAYLOAD_TRACING_DATA:
		return keep_feature(recording, FEATURE_TRACING_DATA, payload->data.data,
				    payload->data.size);
	default:
		return 0;
	}
}

int recording_survive(struct recording *recording, int result, const char *damage)
{
	if (result != -EBADMSG)
		return result;
	recording_mark_damaged(recording, damage);
	return 0;
}

/* A damaged payload does not spoil the samples around it. */
static int pass_damage(struct recording *recording, int result)
{
	return recording_survive(recording, result, "some of memtype's own data in it is damaged");
}

static int absorb_round(struct recording *recording, const struct record *record, struct error *err)
{
	struct payload_assembler *assembler = &recording->payloads;
	size_t first = assembler->whole.count;
	int ret = pass_damage(recording, payload_assemble(assembler, record));

	if (ret == -ENOTSUP)
		return error_set(
			err, ENOTSUP,
			"it was written in a later format than version %d: read it with a newer memtype",
			RECORDING_FORMAT_VERSION);
	for (size_t i = first; !ret && i < assembler->whole.count; i++)
		ret = pass_damage(recording,
				  absorb_payload(recording, &assembler->whole.items[i], err));
	return ret;
}

static int absorb(struct recording *recording, const struct record *record, struct error *err)
{
	struct cursor body = record_body(record);
	uint64_t feature;

	switch (record->type) {
	case RECORD_ATTR:
		return recording->is_pipe ? absorb_attr(recording, record, err) : 0;
	case RECORD_FEATURE:
		feature = cursor_u64(&body);
		return keep_feature(recording, feature, body.at, body.left);
	case RECORD_EVENT_UPDATE:
		absorb_event_update(recording, record);
		return 0;
	case RECORD_FINISHED_ROUND:
		return absorb_round(recording, record, err);
	case RECORD_AUXTRACE_INFO:
		recording->has_arm_spe |= cursor_u32(&body) == AUXTRACE_ARM_SPE;
		return 0;
	default:
		return losses_add(&recording->losses, &recording->events, record);
	}
}

/* Of a directory's files, the one that is furthest behind in time; NULL when all have ended. */
static struct stream *choose_stream(const struct recording *recording)
{
	struct stream *earliest = NULL;

	vec_foreach(stream, &recording->streams)
		if ((*stream)->last_time != UINT64_MAX &&
		    (!earliest || (*stream)->last_time < earliest->last_time))
			earliest = *stream;
	return earliest;
}

/* Reads a directory's files in step, so that putting their records in order takes little memory. */
static void take_turns(struct recording *recording, const struct record *record)
{
	const uint64_t turn = 10 * NS_PER_MS;
	uint64_t time = sample_record_time(&recording->events, record);

	if (time == UINT64_MAX || time < add_saturating(recording->stream->last_time, turn))
		return;
	recording->stream->last_time = time;
	recording->stream = choose_stream(recording);
}

static int next_from_streams(struct recording *recording, const struct record **record,
			     struct error *err)
{
	/* What follows END in an unfinished file is the start of the feature table. */
	while (recording->stream && !(recording->session.end && recording->lacks_features)) {
		int ret = stream_next(recording->stream, record);

		if (ret == -E2BIG)
			return error_set(
				err, E2BIG,
				"its compressed data expands more than %d times, which is the limit",
				INFLATED_RATIO_MAX);
		if (ret)
			return ret;
		if (recording->stream->damage)
			recording_mark_damaged(recording, recording->stream->damage);
		recording->stream->last_time = UINT64_MAX;
		recording->stream = choose_stream(recording);
	}
	recording->stream = NULL;
	return 0;
}

int reader_next(struct recording *recording, const struct record **record, struct error *err)
{
	for (;;) {
		int ret = next_from_streams(recording, record, err);
		uint32_t type;

		if (ret <= 0)
			return ret;
		type = (*record)->type;
		if (type == PERF_RECORD_SAMPLE) {
			if (recording->is_directory)
				take_turns(recording, *record);
			return 1;
		}
		if (type < RECORD_TYPES_COUNTED)
			recording->record_counts[type]++;
		if (type != RECORD_AUXTRACE && type != RECORD_TRACING_DATA) {
			ret = absorb(recording, *record, err);
			return ret ? ret : 1;
		}
		ret = absorb_outside_data(recording, *record, err);
		if (ret)
			return ret;
	}
}
