#include "base/text.h"

#include <ctype.h>

#include "base/file.h"

#define NOT_UTF8 UINT32_MAX
#define REPLACEMENT 0xfffd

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

static void encode_utf8(struct buffer *out, uint32_t code)
{
	int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	buffer_add_char(out, (char)(tail ? 0xff80U >> tail | code >> 6 * tail : code));
	while (tail--)
		buffer_add_char(out, (char)(0x80 | (code >> 6 * tail & 0x3f)));
}

struct decoder {
	const uint8_t *at;
	size_t left;
	size_t width; /* bytes in a code unit */
	bool big_endian;
};

/* Without a BOM, wide text shows by the zero bytes of its ASCII characters. */
static struct decoder detect_encoding(const uint8_t *at, size_t size)
{
	struct decoder in = { at, size, 1, false };

	if (size >= 4 && (!at[0] && !at[1]) != (!at[2] && !at[3]))
		in.width = 4;
	else if (size >= 2 && (!at[0] != !at[1] || at[0] * at[1] == 0xff * 0xfe))
		in.width = 2;
	in.big_endian = in.width > 1 && (!at[0] || at[0] == 0xfe);
	return in;
}

static uint32_t next_unit(struct decoder *in)
{
	uint32_t unit = 0;

	for (size_t i = 0; i < in->width; i++)
		unit = unit << 8 | in->at[in->big_endian ? i : in->width - 1 - i];
	in->at += in->width;
	in->left -= in->width;
	return unit;
}

static uint32_t next_character(struct decoder *in)
{
	uint32_t code;

	if (in->width == 1) {
		size_t length = decode_utf8(in->at, in->left, &code);

		/* Not UTF-8, so most likely Windows-1252, where 0x96 and 0x97 are dashes. */
		if (code == NOT_UTF8)
			code = (*in->at | 1) == 0x97 ? '-' : *in->at;
		in->at += length;
		in->left -= length;
		return code;
	}
	code = next_unit(in);
	if (in->width == 2 && code >= 0xd800 && code < 0xdc00 && in->left >= 2)
		return 0x10000 + ((code & 0x3ff) << 10) + (next_unit(in) & 0x3ff);
	return code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? REPLACEMENT : code;
}

static bool changes_direction(uint32_t code)
{
	return code == 0x61c || code == 0x200e || code == 0x200f ||
	       (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* The plain form of a character, or 0 for one to drop. */
static uint32_t plain_character(uint32_t code)
{
	if (code == 0xfeff || code == 0x1a || code == 0xad || code == 0x2060 ||
	    (code >= 0x200b && code <= 0x200d) || changes_direction(code))
		return 0;
	if (code == 0xa0 || (code >= 0x2000 && code <= 0x200a) || code == 0x202f || code == 0x3000)
		return ' ';
	if ((code >= 0x2010 && code <= 0x2015) || code == 0x2212)
		return '-';
	if (code == 0x2018 || code == 0x2019)
		return '\'';
	if (code == 0x201c || code == 0x201d)
		return '"';
	if (code == '\r' || code == '\f' || code == 0x85 || code == 0x2028 || code == 0x2029)
		return '\n';
	return code;
}

/* After ESC: "[", parameters, and a final letter. */
static void skip_terminal_sequence(struct decoder *in)
{
	struct decoder ahead = *in;

	if (ahead.left < ahead.width || next_character(&ahead) != '[')
		return;
	while (ahead.left >= ahead.width) {
		uint32_t code = next_character(&ahead);

		if (code >= '@' && code <= '~')
			*in = ahead;
		if (code < ' ' || code >= '@')
			return;
	}
}

int text_normalize(struct buffer *out, const void *bytes, size_t size)
{
	struct decoder in = detect_encoding(bytes, size);
	uint32_t previous = 0;

	buffer_reserve(out, size / in.width);
	while (in.left >= in.width) {
		uint32_t code = next_character(&in), plain = plain_character(code);

		if (code == 0x1b)
			skip_terminal_sequence(&in);
		else if (plain && !(code == '\n' && previous == '\r'))
			encode_utf8(out, plain);
		previous = code;
	}
	return buffer_status(out);
}

int text_load(struct buffer *out, const char *path, size_t limit, struct error *err)
{
	struct buffer raw = { 0 };
	int ret = file_load(&raw, path, limit, err);

	if (!ret)
		ret = text_normalize(out, buffer_string(&raw), raw.size);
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

char *lines_next(struct lines *lines)
{
	if (!lines->rest || !*lines->rest)
		return NULL;
	lines->number++;
	return text_trim(strsep(&lines->rest, "\n"));
}

static bool is_active(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x2028 || code == 0x2029 ||
	       changes_direction(code);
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
