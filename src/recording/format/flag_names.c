/* The masks are C expressions, of constants, casts and the operators ~, <<, & and |. */
#include "recording/format/flag_names.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#define NESTING_MAX 128
#define TYPE_CHARACTERS " _abcdefghijklmnopqrstuvwxyz"

struct expression {
	const char *at;
	unsigned int depth;
	bool failed;
};

static bool take(struct expression *text, const char *token)
{
	text->at += strspn(text->at, " ");
	if (text->failed || !string_starts(text->at, token))
		return false;
	text->at += strlen(token);
	return true;
}

static uint64_t evaluate(struct expression *text);

static uint64_t evaluate_operand(struct expression *text)
{
	uint64_t value = 0;
	char *end;

	text->failed |= ++text->depth > NESTING_MAX;
	if (take(text, "~")) {
		value = ~evaluate_operand(text);
	} else if (take(text, "(")) {
		const char *after_type = text->at + strspn(text->at, TYPE_CHARACTERS);

		if (*after_type == ')') { /* a cast */
			text->at = after_type + 1;
			value = evaluate_operand(text);
		} else {
			value = evaluate(text);
			text->failed |= !take(text, ")");
		}
	} else if (isdigit((unsigned char)*text->at)) {
		value = strtoull(text->at, &end, 0);
		text->at = end + strspn(end, "uUlL");
	} else {
		text->failed = true;
	}
	text->depth--;
	return value;
}

static uint64_t evaluate_shifts(struct expression *text)
{
	uint64_t value = evaluate_operand(text);

	while (take(text, "<<")) {
		uint64_t bits = evaluate_operand(text);

		value = bits < 64 ? value << bits : 0;
	}
	return value;
}

static uint64_t evaluate(struct expression *text)
{
	uint64_t value = 0;

	do {
		uint64_t term = evaluate_shifts(text);

		while (take(text, "&"))
			term &= evaluate_shifts(text);
		value |= term;
	} while (take(text, "|"));
	return value;
}

/* @text is just inside {MASK, "NAME"}. */
static void add_entry(struct flag_names *names, struct expression *text)
{
	struct flag_name *entry = &names->items[names->count];
	size_t length;

	entry->mask = evaluate(text);
	if (!entry->mask || !take(text, ",") || !take(text, "\""))
		return;
	length = strcspn(text->at, "\"");
	if (!length || length >= sizeof(entry->name))
		return;
	string_copy(entry->name, length + 1, text->at);
	names->count++;
}

void flag_names_parse(struct flag_names *names, const char *format)
{
	const char *at = strstr(format, "__print_flags(");

	names->count = 0;
	while (at && names->count < FLAG_NAMES_MAX && (at = strchr(at, '{'))) {
		struct expression text = { .at = at + 1 };

		add_entry(names, &text);
		at = strchr(text.at, '}');
		if (at && at[1 + strspn(at + 1, " ")] != ',')
			break;
	}
}

uint64_t flag_names_mask(const struct flag_names *names, const char *name)
{
	for (size_t i = 0; i < names->count; i++)
		if (string_equal(names->items[i].name, name))
			return names->items[i].mask;
	return 0;
}

void flag_names_format(const struct flag_names *names, uint64_t flags, struct buffer *out)
{
	const char *separator = "";

	if (!flags)
		buffer_add_string(out, "none");
	for (const struct flag_name *entry = names->items; entry < names->items + names->count;
	     entry++) {
		if ((flags & entry->mask) != entry->mask)
			continue;
		buffer_printf(out, "%s%s", separator, entry->name);
		flags &= ~entry->mask;
		separator = "|";
	}
	if (flags)
		buffer_printf(out, "%s0x%" PRIx64, separator, flags);
}
