#include "features/plan/buying/what_if.h"

#include <ini.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"

#define FILE_SIZE_MAX MIB
#define GROWTH_MAX 1000
#define LATENCY_MAX NS_PER_MS
#define TIER_SIZE_MAX (GIB << 20)

enum section {
	SECTION_NONE,
	SECTION_GROWTH,
	SECTION_TIER,
	SECTION_CANDIDATE,
};

struct parser {
	struct what_if *what_if;
	struct error *err;
	struct lines lines;
	char shown[80]; /* the line at hand, for a message */
	int result;
	enum section section;
	size_t index;		     /* of the section's tier or candidate */
	unsigned int keys_seen;	     /* in the section: a bit for each */
	unsigned int tiers_declared; /* likewise */
	bool has_growth;
};

static bool same_word(const char *a, const char *b)
{
	return strcasecmp(a, b) == 0;
}

static char *squeeze_blanks(char *text)
{
	char *to = text;

	for (const char *from = text; *from; from++)
		if (!strchr(" \t", *from) || (to > text && to[-1] != ' '))
			*to++ = (char)(*from == '\t' ? ' ' : *from);
	*to = '\0';
	return text;
}

/* Drops quotes around @text, and makes each run of blanks one space. */
static char *tidy(char *text)
{
	size_t length;

	text = text_trim(text);
	length = strlen(text);
	if (length >= 2 && strchr("\"'", text[0]) && text[length - 1] == text[0]) {
		text[length - 1] = '\0';
		text = text_trim(text + 1);
	}
	return squeeze_blanks(text);
}

static bool cut_suffix(char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	if (length <= suffix_length || !same_word(text + length - suffix_length, suffix))
		return false;
	text[length - suffix_length] = '\0';
	text_trim(text);
	return true;
}

/*
 * A comma before three digits could be a thousands separator, so it is left in place and the value
 * is refused.
 */
static void accept_decimal_comma(char *text)
{
	char *comma = strchr(text, ',');
	size_t digits = comma ? strspn(comma + 1, "0123456789") : 0;

	if (digits == 1 || digits == 2)
		*comma = '.';
}

static int parse_growth(char *text, double *factor)
{
	bool is_percent = cut_suffix(text, "%"), shrinks = *text == '-';

	if (is_percent && (shrinks || *text == '+'))
		text++;
	if ((!is_percent && !cut_suffix(text, "x") && !cut_suffix(text, "\u00d7")) ||
	    parse_real(text, factor))
		return -EINVAL;
	if (is_percent)
		*factor = 1 + (shrinks ? -*factor : *factor) / 100;
	return *factor >= 1.0 / GROWTH_MAX && *factor <= GROWTH_MAX ? 0 : -EINVAL;
}

static int parse_price(char *text, double *price)
{
	static const char *const signs[] = { "$", "\u20ac", "\u00a3", "\u00a5" };

	if (!cut_suffix(text, "/GiB"))
		cut_suffix(text, "/GB");
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		cut_suffix(text, signs[i]);
		if (string_starts(text, signs[i]))
			text = text_trim(text + strlen(signs[i]));
	}
	return parse_real(text, price);
}

static int find_tier(const struct what_if *what_if, const char *name)
{
	for (size_t i = 0; i < what_if->tier_count; i++)
		if (same_word(name, what_if->tiers[i].name))
			return (int)i;
	return same_word(name, "System RAM") ? WHAT_IF_DRAM : -1;
}

static int begin_tier(struct parser *parser, const char *name)
{
	struct what_if *what_if = parser->what_if;
	int found = find_tier(what_if, name);

	if (found < 0 && what_if->tier_count == WHAT_IF_TIERS)
		return error_set(parser->err, E2BIG, "more than %d tiers, which is the limit",
				 WHAT_IF_TIERS);
	parser->index = found < 0 ? what_if->tier_count++ : (size_t)found;
	if (parser->tiers_declared >> parser->index & 1)
		return error_set(parser->err, EINVAL, "tier '%s' is described twice: keep one",
				 name);
	parser->tiers_declared |= 1U << parser->index;
	parser->section = SECTION_TIER;
	if (found < 0) {
		what_if->tiers[parser->index].price = NAN;
		string_copy(what_if->tiers[parser->index].name, WHAT_IF_NAME_SIZE, name);
	}
	return 0;
}

static int begin_candidate(struct parser *parser, const char *name)
{
	struct what_if *what_if = parser->what_if;

	for (size_t i = 0; i < what_if->candidate_count; i++)
		if (same_word(name, what_if->candidates[i].name))
			return error_set(parser->err, EINVAL,
					 "two candidates are named '%s': rename one", name);
	if (what_if->candidate_count == WHAT_IF_CANDIDATES)
		return error_set(parser->err, E2BIG, "more than %d candidates, which is the limit",
				 WHAT_IF_CANDIDATES);
	parser->section = SECTION_CANDIDATE;
	parser->index = what_if->candidate_count++;
	string_copy(what_if->candidates[parser->index].name, WHAT_IF_NAME_SIZE, name);
	return 0;
}

static int take_heading(struct parser *parser, char *line)
{
	bool is_closed = cut_suffix(line, "]");
	char *rest = tidy(line + 1);
	const char *kind = strsep(&rest, " .:"), *name = rest ? tidy(rest) : "";

	parser->keys_seen = 0;
	if (strlen(name) >= WHAT_IF_NAME_SIZE)
		return error_set(parser->err, EINVAL, "a name may have at most %d bytes",
				 WHAT_IF_NAME_SIZE - 1);
	if (is_closed && *name && same_word(kind, "tier"))
		return begin_tier(parser, name);
	if (is_closed && *name && same_word(kind, "candidate"))
		return begin_candidate(parser, name);
	if (!is_closed || *name || !same_word(kind, "growth"))
		return error_set(parser->err, EINVAL,
				 "a heading is one of [growth], [tier NAME] and [candidate NAME]");
	if (parser->has_growth)
		return error_set(parser->err, EINVAL, "[growth] comes twice: keep one");
	parser->has_growth = true;
	parser->section = SECTION_GROWTH;
	return 0;
}

/* The three below return the number of the key, or a negative errno. @value may be cut up. */

static int set_growth(struct parser *parser, const char *key, char *value)
{
	bool is_data = same_word(key, "data");

	if (!is_data && !same_word(key, "processes"))
		return error_set(parser->err, EINVAL, "[growth] takes 'data' and 'processes'");
	if (parse_growth(value, is_data ? &parser->what_if->data_growth
					: &parser->what_if->process_growth))
		return error_set(parser->err, EINVAL,
				 "write growth as an increase, 50%%, or a factor, 1.5x, up to %dx",
				 GROWTH_MAX);
	return is_data;
}

static int set_tier(struct parser *parser, const char *key, char *value)
{
	struct what_if_tier *tier = &parser->what_if->tiers[parser->index];

	if (same_word(key, "price"))
		return parse_price(value, &tier->price)
			       ? error_set(
					 parser->err, EINVAL,
					 "write the price of a GiB as a plain number, such as 4.50")
			       : 0;
	if (!same_word(key, "latency"))
		return error_set(parser->err, EINVAL, "a tier takes 'latency' and 'price'");
	if (parse_duration(value, &tier->latency_ns) || !tier->latency_ns ||
	    tier->latency_ns > LATENCY_MAX)
		return error_set(parser->err, EINVAL,
				 "write a latency with its unit, such as 250ns, up to 1ms");
	return 1;
}

static int set_candidate(struct parser *parser, const char *key, char *value)
{
	int tier = find_tier(parser->what_if, key);
	uint64_t bytes;

	if (tier < 0)
		return error_set(parser->err, EINVAL,
				 "there is no such tier: put a [tier %.63s] above the candidates",
				 key);
	/* A bare 64 would be bytes, which nobody means. */
	if (parse_size(value, &bytes) || (bytes && bytes < MIB) || bytes > TIER_SIZE_MAX)
		return error_set(parser->err, EINVAL,
				 "write a size with its unit, such as 64GiB, from 1MiB to 1PiB");
	parser->what_if->candidates[parser->index].bytes[tier] = bytes;
	return tier;
}

static int take_setting(struct parser *parser, const char *key, char *value)
{
	int number;

	accept_decimal_comma(value);
	if (parser->section == SECTION_GROWTH)
		number = set_growth(parser, key, value);
	else if (parser->section == SECTION_TIER)
		number = set_tier(parser, key, value);
	else if (parser->section == SECTION_CANDIDATE)
		number = set_candidate(parser, key, value);
	else
		return error_set(parser->err, EINVAL,
				 "put [growth], [tier NAME] or [candidate NAME] above it");
	if (number < 0)
		return number;
	if (parser->keys_seen >> number & 1)
		return error_set(parser->err, EINVAL, "it is set twice in this section: keep one");
	parser->keys_seen |= 1U << number;
	return 0;
}

/* A title may stand above the first heading, and have a colon unless it reads as a growth. */
static bool is_title(const struct parser *parser, const char *line)
{
	char key[WHAT_IF_NAME_SIZE];
	size_t length = strcspn(line, ":");
	const char *word;

	if (parser->section != SECTION_NONE || *line == '[')
		return false;
	if (strchr(line, '='))
		return !line[strspn(line, "=")];
	string_copy(key, MIN_OF(length + 1, sizeof(key)), line);
	word = tidy(key);
	return !line[length] || (!same_word(word, "data") && !same_word(word, "processes"));
}

static char *without_comment(char *line)
{
	/* A name in a heading may hold either mark. */
	for (char *at = *line == '[' ? strchrnul(line, ']') : line; *at; at++) {
		if (strchr("#;", *at) && (at == line || strchr(" \t", at[-1]))) {
			*at = '\0';
			break;
		}
	}
	return text_trim(line);
}

/*
 * Gives inih the next setting. Headings are taken here, because inih reports neither empty nor
 * repeated sections, and cuts their names short.
 */
static char *read_setting(char *to, int size, void *state)
{
	struct parser *parser = state;
	char *line;

	while (!parser->result && (line = lines_next(&parser->lines))) {
		line = without_comment(line);
		if (!*line || is_title(parser, line))
			continue;
		string_copy(parser->shown, sizeof(parser->shown), line);
		if (*line == '[') {
			parser->result = take_heading(parser, line);
			continue;
		}
		/* This stands unless inih finds a setting in the line. */
		parser->result = error_set(parser->err, EINVAL,
					   "write NAME = VALUE, or begin a comment with #");
		squeeze_blanks(line);
		string_copy(to, (size_t)size, line);
		return strlen(line) + 2 < (size_t)size ? to : NULL;
	}
	return NULL;
}

static int on_setting(void *state, const char *section, const char *name, const char *value)
{
	struct parser *parser = state;
	char key[INI_MAX_LINE], text[INI_MAX_LINE];

	string_copy(key, sizeof(key), name);
	string_copy(text, sizeof(text), value);
	*parser->err = (struct error){ 0 };
	parser->result = take_setting(parser, tidy(key), tidy(text));
	return !parser->result;
}

static int check_whole(const struct parser *parser)
{
	const struct what_if *what_if = parser->what_if;

	if (!what_if->candidate_count && !parser->has_growth)
		return error_set(
			parser->err, ENODATA,
			"it has no [candidate NAME] and no [growth]; memtype-plan(1) has an example");
	for (size_t i = 0; i < what_if->candidate_count; i++)
		if (!what_if->candidates[i].bytes[WHAT_IF_DRAM])
			return error_set(parser->err, EINVAL,
					 "candidate '%s' needs a line like 'DRAM = 64GiB'",
					 what_if->candidates[i].name);
	return 0;
}

int what_if_parse(struct what_if *what_if, char *text, struct error *err)
{
	struct parser parser = { what_if, err, .lines.rest = text };

	*what_if = (struct what_if){ 1, 1, { { .name = "DRAM", .price = NAN } }, 1 };
	if (ini_parse_stream(read_setting, &parser, on_setting, &parser) < 0)
		return -ENOMEM;
	if (!parser.result)
		return check_whole(&parser);
	error_prefix(err, "line %u, '%s'", parser.lines.number, parser.shown);
	return parser.result;
}

static int parse_loaded(void *what_if, struct buffer *text, struct error *err)
{
	return what_if_parse(what_if, text->data, err);
}

int what_if_load(struct what_if *what_if, const char *path, struct error *err)
{
	return text_parse_file(path, FILE_SIZE_MAX, parse_loaded, what_if, err);
}
