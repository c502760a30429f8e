#include "base/notes.h"

#include "base/buffer.h"

/* The limit is needed since a new note is compared with all, and a file may have any number. */
#define NOTES_MAX 256

bool notes_have_text(const struct notes *notes, const char *text)
{
	vec_foreach(note, &notes->list)
		if (string_equal(note->text, text))
			return true;
	return false;
}

void notes_add(struct notes *notes, enum note_level level, const char *code, const char *format,
	       ...)
{
	struct note note = { .level = level };
	struct buffer text = { 0 };
	va_list args;

	if (notes->list.count >= NOTES_MAX)
		return;
	va_start(args, format);
	buffer_vprintf(&text, format, args);
	va_end(args);
	string_copy(note.code, sizeof(note.code), code);
	note.text = text.data;
	if (!text.failed && notes_have_text(notes, text.data)) {
		buffer_free(&text);
	} else if (text.failed || vec_append(&notes->list, note)) {
		notes->failed = true;
		buffer_free(&text);
	}
}

void notes_add_all(struct notes *notes, const struct notes *more)
{
	notes->failed |= more->failed;
	vec_foreach(note, &more->list) {
		size_t known = notes->list.count;

		notes_add(notes, note->level, note->code, "%s", note->text);
		if (notes->list.count > known)
			vec_last(&notes->list)->comes_first = note->comes_first;
	}
}

void notes_free(struct notes *notes)
{
	vec_foreach(note, &notes->list)
		free(note->text);
	vec_free(&notes->list);
}

bool notes_have_like(const struct notes *notes, const struct note *like)
{
	vec_foreach(note, &notes->list)
		if (string_equal(note->code, like->code) && note->level == like->level)
			return true;
	return false;
}
