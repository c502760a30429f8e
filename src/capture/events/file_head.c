#include "capture/events/file_head.h"

#include <unistd.h>

#include "base/file.h"
#include "recording/format/payload.h"

#define FILE_MODE 0600 /* it names processes, and holds physical and kernel addresses */

int file_open_output(struct writer *writer, const char *output, struct error *err)
{
	if (output && string_equal(output, "-")) {
		writer->fd = STDOUT_FILENO;
		writer->is_pipe = true;
		return 0;
	}
	writer->fd = output ? file_create(output, FILE_MODE, err) : file_create_unnamed(err);
	writer->is_pipe = writer_needs_pipe_form(writer->fd);
	return MIN_OF(writer->fd, 0);
}

static int write_header(struct writer *writer, const struct event_list *list)
{
	VEC(struct writer_event) events = { 0 };
	VEC(uint64_t) ids = { 0 };
	size_t id_count = 0;
	int ret;

	vec_foreach(event, list)
		id_count += event->descriptors.count;
	ret = vec_reserve(&ids, id_count);
	for (size_t i = 0; !ret && i < list->count; i++) {
		const struct capture_event *event = &list->items[i];
		struct writer_event written = { event->attr, event->name, ids.items + ids.count,
						event->descriptors.count };

		vec_foreach(descriptor, &event->descriptors)
			ids.items[ids.count++] = descriptor->id;
		ret = vec_append(&events, written);
	}
	ret = ret ? ret : writer_begin(writer, events.items, events.count);
	vec_free(&events);
	vec_free(&ids);
	return ret;
}

/* Frees @json. */
static void add_payload(struct buffer *out, enum payload_kind kind, uint64_t time,
			struct buffer *json)
{
	struct payload_queue queue = { 0 };

	payload_queue_add(&queue, kind, time, json);
	payload_queue_flush(&queue, out);
	buffer_free(&queue.chunks);
	buffer_free(json);
}

int file_write_head(struct writer *writer, const struct file_head *head)
{
	struct buffer json = { 0 }, payloads = { 0 };
	char *brief[TARGET_BRIEF_WORDS];
	int ret;

	features_add_machine(&writer->features, head->machine,
			     target_options_words(head->target, head->argv, brief));
	machine_encode(head->machine, &json);
	add_payload(&payloads, PAYLOAD_MACHINE, 0, &json);
	session_encode(head->session, head->decoded, head->measurements, &json);
	add_payload(&payloads, PAYLOAD_SESSION, 0, &json);
	ret = write_header(writer, head->events);
	ret = ret ? ret : writer_add(writer, &payloads);
	buffer_free(&payloads);
	return ret;
}

void file_add_end(struct buffer *out, const struct session *session)
{
	struct buffer json = { 0 };

	session_encode_end(session, &json);
	add_payload(out, PAYLOAD_END, session->end, &json);
}
