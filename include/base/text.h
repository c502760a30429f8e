/* Text that people saved or pasted, on the way in; names that we do not trust, on the way out. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/*
 * Appends @bytes to @out with LF line ends. Terminal colours and invisible characters are dropped,
 * and typographic spaces, dashes and quotes become plain ones. Returns -EILSEQ if a byte is NUL,
 * which would hide the rest from a parser.
 */
int text_normalize(struct buffer *out, const void *bytes, size_t size);

/* Reads the file, or standard input for "-", refusing more than @limit bytes, and normalizes it. */
int text_load(struct buffer *out, const char *path, size_t limit, struct error *err);

/* Gives text_load()'s text to @parse, which may change or take it; its message gets the path. */
int text_parse_file(const char *path, size_t limit,
		    int (*parse)(void *result, struct buffer *text, struct error *err),
		    void *result, struct error *err);

/* Walks over the lines of a string, which it cuts up in place. */
struct lines {
	char *rest;
	unsigned int number; /* of the line last returned, from 1 */
};

/* The next line without the space around it, or NULL after the last. */
char *lines_next(struct lines *lines);

char *text_trim(char *text);
/* Trims @text in place, so that it begins where it did, and makes each gap in it one space. */
char *text_squeeze(char *text);

/*
 * Appends @text as valid UTF-8 that is inert on a terminal: control characters, those that change
 * the direction of writing, and bytes that are not UTF-8 become \xNN.
 */
void text_escape(struct buffer *out, const char *text);

/* Appends @text as valid UTF-8, for formats that quote control characters themselves. */
void text_repair(struct buffer *out, const char *text);
