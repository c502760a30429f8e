/* The parts of reading a recording that its files share. Others use recording.h and replay.h. */
#pragma once

#include "recording/recording.h"

/* Reads the file's headers, events and features, and sets up the streams. Takes over @fd. */
int reader_open_container(struct recording *recording, int fd, struct error *err);

/*
 * Returns 1 and the next record, 0 at the end, or a negative errno. What a record that is no
 * sample says of the recording is taken in first; whole payloads then wait in the assembler.
 */
int reader_next(struct recording *recording, const struct record **record, struct error *err);

/* Builds the first map, from the options, the snapshot or the live machine. */
int reader_add_first_map(struct recording *recording, struct error *err);
int reader_add_later_map(struct recording *recording, const struct whole_payload *payload,
			 struct error *err);

/* Puts the recording's name in the message for the negative @result, and returns that. */
int reader_name_failure(const struct recording *recording, int result, struct error *err);

/* The message for -E2BIG from the table of events. */
int reader_too_many_events(struct error *err);
