/* The caveats that travel with a result, each stated once. A zeroed list is empty. */
#pragma once

#include "base/vec.h"

enum note_level {
	NOTE_INFO,    /* helps to read the figures */
	NOTE_WARNING, /* the figures may mislead */
};

struct note {
	enum note_level level;
	char *text;
};

struct notes {
	VEC(struct note) list;
	bool failed; /* a note was dropped for lack of memory, so the result must not be shown */
};

/* Notes are whole sentences. */
void notes_add(struct notes *notes, enum note_level level, const char *format, ...)
	PRINTF_LIKE(3, 4);
void notes_add_all(struct notes *notes, const struct notes *more);
void notes_free(struct notes *notes);

static inline const char *note_level_name(enum note_level level)
{
	return level == NOTE_WARNING ? "warning" : "note";
}
