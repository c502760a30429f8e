/* What 'record' and 'stat record' both write, before and after their own records. */
#pragma once

#include "capture/events/event_list.h"
#include "recording/writer.h"

/* Gives @writer its file: a path, "-" for standard output, or NULL for one with no name. */
int file_open_output(struct writer *writer, const char *output, struct error *err);

struct file_head {
	const struct machine *machine;
	const struct event_list *events;
	const struct events *decoded; /* the same, as a reader will have them */
	const struct measurements *measurements;
	const struct session *session;
	const struct target_options *target;
	char *const *argv; /* our own command line */
};

/* Writes the header, and the MACHINE and SESSION payloads. It fails as writer_begin() does. */
int file_write_head(struct writer *writer, const struct file_head *head);

/* Appends the END payload. */
void file_add_end(struct buffer *out, const struct session *session);
