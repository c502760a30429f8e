#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/file.h"

#define NOT_UTF8 UINT32_MAX

/* Decodes one character and returns its length; a bad byte is NOT_UTF8, and 1 long. */
static size_t decode_utf8(const uint8_t *at, size_t left, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = (size_t)(at[0] >= 0xc0) * 2 + (at[0] >= 0xe0) + (at[0] >= 0xf0);
	uint32_t value = at[0] & (0x7fU >> length);

	*code = at[0] < 0x80 ? at[0] : NOT_UTF8;
	if (!length || length > left || at[0] >= 0xf8)
		return 1;
	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 1;
		value = value << 6 | (at[i] & 0x3f);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
		return 1;
	*code = value;
	return length;
}

/* What editors, mail and web pages put in place of plain characters, in UTF-8. */
static const struct {
	const char *pasted, *plain;
} replacements[] = {
	{ "\r\n", "\n" },  { "\r", "\n" },    { "\x1a", "" },	  { "\ufeff", "" },
	{ "\u00ad", "" },  { "\u200b", "" },  { "\u200c", "" },	  { "\u200d", "" },
	{ "\u200e", "" },  { "\u200f", "" },  { "\u2060", "" },	  { "\u00a0", " " },
	{ "\u2002", " " }, { "\u2003", " " }, { "\u2007", " " },  { "\u2009", " " },
	{ "\u202f", " " }, { "\u3000", " " }, { "\u2010", "-" },  { "\u2011", "-" },
	{ "\u2012", "-" }, { "\u2013", "-" }, { "\u2014", "-" },  { "\u2212", "-" },
	{ "\u2018", "'" }, { "\u2019", "'" }, { "\u201c", "\"" }, { "\u201d", "\"" },
};

/* Appends the plain form of what begins at @at, which a NUL follows. Returns the bytes used. */
static size_t add_plain(struct buffer *out, const char *at)
{
	size_t length = 0;

	while (at[length] == '\n' || (at[length] >= ' ' && at[length] <= '~'))
		length++;
	if (length) {
		buffer_add(out, at, length);
		return length;
	}
	if (string_starts(at, "\033[")) { /* a terminal's colour code */
		length = 2 + strspn(at + 2, "0123456789;?");
		if (isalpha((unsigned char)at[length]))
			return length + 1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(replacements); i++) {
		if (string_starts(at, replacements[i].pasted)) {
			buffer_add_string(out, replacements[i].plain);
			return strlen(replacements[i].pasted);
		}
	}
	buffer_add_char(out, *at);
	return 1;
}

int text_normalize(struct buffer *out, const void *bytes, size_t size)
{
	char *text;

	if (memchr(bytes, '\0', size))
		return -EILSEQ;
	text = strndup(bytes, size);
	if (!text)
		return -ENOMEM;
	buffer_reserve(out, size);
	for (const char *at = text; *at;)
		at += add_plain(out, at);
	free(text);
	return buffer_status(out);
}

int text_load(struct buffer *out, const char *path, size_t limit, struct error *err)
{
	struct buffer raw = { 0 };
	int ret = file_load(&raw, path, limit, err);

	if (!ret)
		ret = text_normalize(out, buffer_string(&raw), raw.size);
	if (ret == -EILSEQ)
		ret = error_set(
			err, EILSEQ,
			"%s has NUL bytes, so it is UTF-16 or not text at all: save it as UTF-8",
			path);
	buffer_free(&raw);
	return ret;
}

int text_parse_file(const char *path, size_t limit,
		    int (*parse)(void *result, struct buffer *text, struct error *err),
		    void *result, struct error *err)
{
	struct buffer text = { 0 };
	int ret = text_load(&text, path, limit, err);

	if (!ret && (ret = parse(result, &text, err)))
		error_prefix(err, "%s", path);
	buffer_free(&text);
	return ret;
}

char *text_trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

char *text_squeeze(char *text)
{
	char *to = text;

	for (const char *from = text; *from; from++) {
		if (!isspace((unsigned char)*from))
			*to++ = *from;
		else if (to > text && to[-1] != ' ')
			*to++ = ' ';
	}
	*to = '\0';
	return text_trim(text);
}

char *lines_next(struct lines *lines)
{
	if (!lines->rest || !*lines->rest)
		return NULL;
	lines->number++;
	return text_trim(strsep(&lines->rest, "\n"));
}

/* Control characters, ends of lines, and marks that change the direction of writing. */
static bool is_active(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

static void add_checked(struct buffer *out, const char *text, bool escape_active)
{
	const uint8_t *at = (const uint8_t *)text;

	buffer_reserve(out, 0);
	for (size_t left = strlen(text), length; left; at += length, left -= length) {
		uint32_t code;

		length = decode_utf8(at, left, &code);
		if (code != NOT_UTF8 && !(escape_active && is_active(code))) {
			buffer_add(out, at, length);
			continue;
		}
		for (size_t i = 0; i < length; i++)
			buffer_printf(out, "\\x%02x", at[i]);
	}
}

void text_escape(struct buffer *out, const char *text)
{
	add_checked(out, text, true);
}

void text_repair(struct buffer *out, const char *text)
{
	add_checked(out, text, false);
}
