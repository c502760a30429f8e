/* The caveats that travel with a result, each stated once. A zeroed list is empty. */
#pragma once

#include "base/vec.h"

#define NOTE_CODE_SIZE 40

enum note_level {
	NOTE_INFO,    /* is merely true of the method; text shows it under --verbose */
	NOTE_WARNING, /* this result may mislead, so a healthy run has none */
};

struct note {
	enum note_level level;
	char code[NOTE_CODE_SIZE];
	char *text;
	bool comes_first; /* it undermines the whole result, and leads the warnings */
};

struct notes {
	VEC(struct note) list;
	bool failed; /* a note was dropped for lack of memory, so the result must not be shown */
};

/*
 * The text is whole sentences, and may change between releases. @code, in lower case with
 * underscores, never does: programs match on it, and memtype-notes(7) must list it.
 */
void notes_add(struct notes *notes, enum note_level level, const char *code, const char *format,
	       ...) PRINTF_LIKE(4, 5);
void notes_add_all(struct notes *notes, const struct notes *more);
/* One of the same code and level. */
bool notes_have_like(const struct notes *notes, const struct note *like);
bool notes_have_text(const struct notes *notes, const char *text);
void notes_free(struct notes *notes);

static inline const char *note_level_name(enum note_level level)
{
	return level == NOTE_WARNING ? "warning" : "note";
}
