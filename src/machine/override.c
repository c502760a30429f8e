#include "machine/override.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"

#define NODE_MAX 65535

/* "node2", or "2" as the end of a range. */
static int parse_node(char *text, int *node)
{
	uint64_t number;

	text = text_trim(text);
	if (strncasecmp(text, "node", 4) == 0)
		text += strncasecmp(text, "nodes", 5) == 0 ? 5 : 4;
	if (parse_u64(text_trim(text), &number) || number > NODE_MAX)
		return -EINVAL;
	*node = (int)number;
	return 0;
}

static int parse_place(struct override *override, char *place, bool is_of_nodes)
{
	char *end = strchr(place, '-');

	if (end)
		*end++ = '\0';
	if (is_of_nodes) {
		if (parse_node(place, &override->node) ||
		    parse_node(end ? end : place, &override->last_node))
			return -EINVAL;
		return override->node <= override->last_node ? 0 : -EINVAL;
	}
	if (!end)
		return -EINVAL;
	override->node = -1;
	if (parse_hex(text_trim(place), &override->start) ||
	    parse_hex(text_trim(end), &override->end))
		return -EINVAL;
	return override->start <= override->end ? 0 : -EINVAL;
}

/* A colon that no tier follows is part of the name, as in "PCI Bus 0000:00". */
static int parse_type(struct override *override, char *type)
{
	char *colon = strrchr(type, ':');

	for (char *quote; (quote = strpbrk(type, "\"'"));)
		*quote = ' ';
	if (colon && (override->tier = memory_tier_parse(text_trim(colon + 1))) != TIER_UNKNOWN)
		*colon = '\0';
	text_squeeze(type);
	if (override->tier == TIER_UNKNOWN)
		override->tier = memory_tier_parse(type);
	string_copy(override->type, sizeof(override->type), type);
	return *type && strlen(type) < sizeof(override->type) && !strchr(type, '=') ? 0 : -EINVAL;
}

/* A rule with a list of places, as in node0,2-3=CXL, adds an override for each. */
int overrides_add_rule(struct overrides *overrides, const char *rule, struct error *err)
{
	struct override override = { 0 };
	char copy[256], *type = copy, *places;
	bool is_of_nodes;
	int ret;

	string_copy(copy, sizeof(copy), rule);
	places = text_trim(strsep(&type, "=:"));
	is_of_nodes = strncasecmp(places, "node", 4) == 0;
	ret = type ? parse_type(&override, type) : -EINVAL;
	while (!ret && places) {
		if (overrides->count == OVERRIDES_MAX)
			return error_set(err, E2BIG, "more than %d overrides, which is the limit",
					 OVERRIDES_MAX);
		ret = parse_place(&override, strsep(&places, ","), is_of_nodes);
		ret = ret ? ret : vec_append(overrides, override);
	}
	if (ret == -EINVAL)
		return error_usage(
			err,
			"'%.80s' is not an override: write nodeN=TYPE, nodeN-M=TYPE, nodeN,M=TYPE or START-END=TYPE, with hex addresses and a type of at most 60 characters, which may end in :fast, :dram, :slow or :device",
			rule);
	return ret;
}

/* A title line may stand above the rules, unless it looks like a mistyped rule. */
static bool is_title(const char *line)
{
	size_t digits = strspn(line, "0123456789abcdefABCDEFx");

	if (strspn(line, "=-") == strlen(line))
		return true;
	return !strchr(line, '=') && strncasecmp(line, "node", 4) != 0 &&
	       !isdigit((unsigned char)*line) && digits < 8;
}

int overrides_add_text(struct overrides *overrides, char *text, struct error *err)
{
	struct lines lines = { .rest = text };
	size_t before = overrides->count;
	char *line;

	while ((line = lines_next(&lines))) {
		int ret;

		line[strcspn(line, "#")] = '\0';
		if (!*line || (overrides->count == before && is_title(line)))
			continue;
		ret = overrides_add_rule(overrides, line, err);
		if (ret) {
			error_prefix(err, "line %u", lines.number);
			err->usage = false;
			return ret;
		}
	}
	if (overrides->count == before)
		return error_set(err, ENODATA, "it has no line like 'node2 = HBM'");
	return 0;
}
