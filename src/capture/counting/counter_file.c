/* The file of "stat record": perf's stat records, between our SESSION and END payloads. */
#include "capture/counting/counter_session.h"

#include <unistd.h>

#include "base/file.h"
#include "capture/events/tracing_data.h"
#include "recording/format/payload.h"

#define FILE_MODE 0600 /* it names processes, and the addresses of devices */

static int explain_write(const struct counter_session *counters, int result, struct error *err)
{
	const char *output = counters->options->output;

	if (result >= 0 || result == -ENOMEM)
		return result;
	if (result == -E2BIG)
		return error_set(
			err, E2BIG,
			"the target has too many threads for a pipe: write to a file, or use -G");
	return error_system(err, -result, "cannot write %s",
			    string_equal(output, "-") ? "to standard output" : output);
}

static int write_header(struct counter_session *counters)
{
	VEC(struct writer_event) events = { 0 };
	VEC(uint64_t) ids = { 0 };
	size_t id_count = 0;
	int ret;

	vec_foreach(event, &counters->list)
		id_count += event->descriptors.count;
	ret = vec_reserve(&ids, id_count);
	vec_foreach(event, &counters->list) {
		ret = ret ? ret
			  : vec_append(&events, (struct writer_event){ event->attr, event->name,
								       ids.items + ids.count,
								       event->descriptors.count });
		for (size_t i = 0; !ret && i < event->descriptors.count; i++)
			ids.items[ids.count++] = event->descriptors.items[i].id;
	}
	ret = ret ? ret : writer_begin(&counters->writer, events.items, events.count);
	vec_free(&events);
	vec_free(&ids);
	return ret;
}

/* Takes over @json. */
static int write_payload(struct counter_session *counters, enum payload_kind kind, uint64_t time,
			 struct buffer *json)
{
	struct payload_queue queue = { 0 };
	struct buffer records = { 0 };
	int ret;

	payload_queue_add(&queue, kind, time, json);
	payload_queue_flush(&queue, &records);
	ret = writer_add(&counters->writer, &records);
	buffer_free(&queue.chunks);
	buffer_free(&records);
	buffer_free(json);
	return ret;
}

static int write_description(struct counter_session *counters)
{
	struct buffer machine = { 0 }, session = { 0 };
	int ret;

	/* Counting needs no memory map, and without root /proc/iomem shows only zeros. */
	buffer_free(&counters->host.machine.iomem);
	machine_encode(&counters->host.machine, &machine);
	ret = write_payload(counters, PAYLOAD_MACHINE, 0, &machine);
	if (ret)
		return ret;
	session_encode(&counters->session, &counters->events, &(struct measurements){ 0 },
		       &session);
	return write_payload(counters, PAYLOAD_SESSION, 0, &session);
}

static int add_features(struct counter_session *counters, struct error *err)
{
	struct features *features = &counters->writer.features;
	bool has_tracepoint = false;

	features_begin(features, FEATURE_STAT);
	features_add_machine(features, &counters->host.machine,
			     target_options_words(&counters->options->target,
						  counters->options->argv,
						  (char *[TARGET_BRIEF_WORDS]){ 0 }));
	vec_foreach(event, &counters->list)
		has_tracepoint |= event->attr.type == PERF_TYPE_TRACEPOINT;
	/* perf stat report needs the tracepoint formats in a file, but fails on them in a pipe. */
	if (!has_tracepoint || counters->writer.is_pipe)
		return 0;
	return tracing_data_build(&counters->list, &counters->host,
				  features_begin(features, FEATURE_TRACING_DATA), err);
}

int counter_file_begin(struct counter_session *counters, struct error *err)
{
	const char *output = counters->options->output;
	struct writer *writer = &counters->writer;
	int ret;

	if (!output)
		return 0;
	writer->fd =
		string_equal(output, "-") ? STDOUT_FILENO : file_create(output, FILE_MODE, err);
	if (writer->fd < 0)
		return writer->fd;
	writer->is_pipe = writer->fd == STDOUT_FILENO || writer_needs_pipe_form(writer->fd);
	ret = add_features(counters, err);
	if (ret)
		return ret;
	ret = write_header(counters);
	return explain_write(counters, ret ? ret : write_description(counters), err);
}

int counter_file_add(struct counter_session *counters, struct error *err)
{
	if (!counters->options->output)
		return 0;
	return explain_write(counters, writer_add(&counters->writer, &counters->records), err);
}

int counter_file_end(struct counter_session *counters, struct error *err)
{
	struct buffer json = { 0 };
	int ret;

	if (!counters->options->output)
		return 0;
	session_encode_end(&counters->session, &json);
	ret = write_payload(counters, PAYLOAD_END, counters->session.end, &json);
	return explain_write(counters, ret ? ret : writer_finish(&counters->writer), err);
}
