#include "options/what_if.h"

#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "machine/memory_tier.h"

#define FILE_SIZE_MAX MIB
#define GROWTH_MAX 1000
#define SLOWDOWN_MAX 100
#define LATENCY_MAX_NS (100 * NS_PER_MS)
#define TIER_SIZE_MAX (GIB << 20)

struct parser {
	struct what_if *what_if;
	struct error *err;
	/* Of the section at hand. Returns the number of the key, or a negative errno. */
	int (*set)(struct parser *parser, const char *key, char *value);
	size_t index;		     /* of the section's tier, candidate or service */
	unsigned int keys_seen;	     /* in the section: a bit for each */
	unsigned int tiers_declared; /* likewise */
	bool has_growth;
};

static bool same_word(const char *a, const char *b)
{
	return strcasecmp(a, b) == 0;
}

/* Drops quotes around @text, and makes each run of blanks one space. */
static char *tidy(char *text)
{
	size_t length;

	text = text_squeeze(text);
	length = strlen(text);
	if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
		return text;
	text[length - 1] = '\0';
	return text_trim(text + 1);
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

static int price_parse(const char *text, double *price, char currency[CURRENCY_SIZE],
		       struct error *err)
{
	char own[CURRENCY_SIZE] = "";

	if (parse_gib_price(text, price, own) || !(*price > 0))
		return error_usage(err, "'%s' is not the price of a GiB, such as 4.50 or $4.50",
				   text);
	if (*own && *currency && !string_equal(own, currency))
		return error_usage(err, "'%s' is not in %s, like the other prices: convert it",
				   text, currency);
	if (*own)
		string_copy(currency, CURRENCY_SIZE, own);
	return 0;
}

int option_dram_price(void *member, const char *argument, struct error *err)
{
	struct prices *prices = member;

	return price_parse(argument, &prices->dram, prices->currency, err);
}

int option_slow_price(void *member, const char *argument, struct error *err)
{
	struct prices *prices = member;

	return price_parse(argument, &prices->slow, prices->currency, err);
}

int option_latency(void *member, const char *text, struct error *err)
{
	struct latency *latency = member;
	char copy[64];
	bool is_factor;

	*latency = (struct latency){ 0 };
	string_copy(copy, sizeof(copy), text);
	is_factor = cut_suffix(copy, "x");
	if (is_factor ? parse_real(copy, &latency->factor) || latency->factor > LATENCY_FACTOR_MAX
		      : parse_duration(text, &latency->ns) || !latency->ns ||
				latency->ns > LATENCY_MAX_NS)
		return error_usage(
			err,
			"'%s' is neither a time with its unit, up to 100ms, such as 250ns, nor a factor of DRAM's latency, up to 1000x, such as 2x",
			text);
	if (is_factor && latency->factor <= 1)
		return error_usage(err, "a slow tier must be slower than DRAM: give more than 1x");
	return 0;
}

int option_bandwidth(void *member, const char *text, struct error *err)
{
	if (parse_bandwidth(text, member) || !*(uint64_t *)member)
		return error_usage(err, "'%s' is not a bandwidth in bytes, such as 36GB/s", text);
	return 0;
}

int option_slowdown(void *member, const char *text, struct error *err)
{
	if (parse_percent(text, member) || *(double *)member > SLOWDOWN_MAX)
		return error_usage(err, "'%s' is not a percentage from 0 to %d, such as 5", text,
				   100 * SLOWDOWN_MAX);
	return 0;
}

const struct what_if_service *what_if_service(const struct what_if *what_if, const char *name)
{
	const char *slash = strrchr(name, '/');
	const struct what_if_service *found = NULL;

	for (size_t i = 0; i < what_if->service_count; i++) {
		const char *wanted = what_if->services[i].name;

		if (string_equal(wanted + (*wanted == '/'), name + (*name == '/')))
			return &what_if->services[i];
		if (slash && string_equal(wanted, slash + 1))
			found = &what_if->services[i];
	}
	return found;
}

/* DDR5, RDIMM and the like are names for the first tier. */
static int find_tier(const struct what_if *what_if, const char *name)
{
	for (size_t i = 0; i < what_if->tier_count; i++)
		if (same_word(name, what_if->tiers[i].name))
			return (int)i;
	return same_word(name, "System RAM") || memory_tier_of_name(name) == TIER_DRAM
		       ? WHAT_IF_DRAM
		       : -1;
}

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
	int ret;

	if (same_word(key, "price"))
		return price_parse(value, &tier->price, parser->what_if->currency, parser->err);
	if (same_word(key, "bandwidth"))
		return (ret = option_bandwidth(&tier->bandwidth, value, parser->err)) ? ret : 1;
	if (!same_word(key, "latency"))
		return error_set(parser->err, EINVAL,
				 "a tier takes 'latency', 'bandwidth' and 'price'");
	ret = option_latency(&tier->latency, value, parser->err);
	if (!ret && parser->index == WHAT_IF_DRAM && !tier->latency.ns)
		return error_set(parser->err, EINVAL,
				 "write DRAM's latency as a time, such as 110ns");
	return ret ? ret : 2;
}

static int set_service(struct parser *parser, const char *key, char *value)
{
	if (!same_word(key, "slowdown"))
		return error_set(parser->err, EINVAL, "a service takes 'slowdown', in percent");
	return option_slowdown(&parser->what_if->services[parser->index].slowdown, value,
			       parser->err);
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
	parser->set = set_tier;
	what_if->tiers[parser->index].price = NAN;
	string_copy(what_if->tiers[parser->index].name, WHAT_IF_NAME_SIZE, name);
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
	parser->set = set_candidate;
	parser->index = what_if->candidate_count++;
	string_copy(what_if->candidates[parser->index].name, WHAT_IF_NAME_SIZE, name);
	return 0;
}

static int begin_service(struct parser *parser, const char *name)
{
	struct what_if *what_if = parser->what_if;

	for (size_t i = 0; i < what_if->service_count; i++)
		if (string_equal(name, what_if->services[i].name))
			return error_set(parser->err, EINVAL, "service '%s' comes twice: keep one",
					 name);
	if (what_if->service_count == WHAT_IF_SERVICES)
		return error_set(parser->err, E2BIG, "more than %d services, which is the limit",
				 WHAT_IF_SERVICES);
	parser->set = set_service;
	parser->index = what_if->service_count++;
	what_if->services[parser->index].slowdown = NAN;
	string_copy(what_if->services[parser->index].name, WHAT_IF_SERVICE_SIZE, name);
	return 0;
}

static int take_heading(struct parser *parser, char *line)
{
	bool is_closed = cut_suffix(line, "]");
	char *rest = tidy(line + 1);
	const char *kind = strsep(&rest, " .:"), *name = rest ? tidy(rest) : "";
	size_t size = same_word(kind, "service") ? WHAT_IF_SERVICE_SIZE : WHAT_IF_NAME_SIZE;

	parser->keys_seen = 0;
	if (strlen(name) >= size)
		return error_set(parser->err, EINVAL, "a name may have at most %zu bytes",
				 size - 1);
	if (is_closed && *name && same_word(kind, "service"))
		return begin_service(parser, name);
	if (is_closed && *name && same_word(kind, "tier"))
		return begin_tier(parser, name);
	if (is_closed && *name && same_word(kind, "candidate"))
		return begin_candidate(parser, name);
	if (!is_closed || *name || !same_word(kind, "growth"))
		return error_set(
			parser->err, EINVAL,
			"a heading is one of [growth], [tier NAME], [candidate NAME] and [service NAME]");
	if (parser->has_growth)
		return error_set(parser->err, EINVAL, "[growth] comes twice: keep one");
	parser->has_growth = true;
	parser->set = set_growth;
	return 0;
}

static int take_setting(struct parser *parser, char *line)
{
	char *key = strsep(&line, "=:");
	int number;

	if (!line)
		return error_set(parser->err, EINVAL,
				 "write NAME = VALUE, or begin a comment with #");
	if (!parser->set)
		return error_set(parser->err, EINVAL,
				 "put a heading such as [growth] or [tier NAME] above it");
	number = parser->set(parser, tidy(key), tidy(line));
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

	if (parser->set || *line == '[')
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

/* If the file gives DRAM's latency, the other times are set against that, and become factors. */
static int relate_latencies(struct what_if *what_if, struct error *err)
{
	uint64_t dram_ns = what_if->tiers[WHAT_IF_DRAM].latency.ns;

	for (size_t i = WHAT_IF_SLOW; dram_ns && i < what_if->tier_count; i++) {
		struct latency *latency = &what_if->tiers[i].latency;

		if (latency->ns && latency->ns <= dram_ns)
			return error_set(err, EINVAL,
					 "tier '%s' must be slower than DRAM: raise its latency",
					 what_if->tiers[i].name);
		if (latency->ns)
			*latency = (struct latency){ 0, (double)latency->ns / (double)dram_ns };
	}
	return 0;
}

static int check_whole(const struct parser *parser)
{
	struct what_if *what_if = parser->what_if;

	if (!what_if->candidate_count && !what_if->service_count && what_if->tier_count == 1 &&
	    !parser->has_growth)
		return error_set(
			parser->err, ENODATA,
			"it has no candidate, growth, slow tier or service; memtype-plan(1) has an example");
	for (size_t i = 0; i < what_if->candidate_count; i++)
		if (!what_if->candidates[i].bytes[WHAT_IF_DRAM])
			return error_set(parser->err, EINVAL,
					 "candidate '%s' needs a line like 'DRAM = 64GiB'",
					 what_if->candidates[i].name);
	for (size_t i = 0; i < what_if->service_count; i++)
		if (isnan(what_if->services[i].slowdown))
			return error_set(parser->err, EINVAL,
					 "service '%s' needs a line like 'slowdown = 2'",
					 what_if->services[i].name);
	return relate_latencies(what_if, parser->err);
}

int what_if_parse(struct what_if *what_if, char *text, struct error *err)
{
	struct parser parser = { what_if, err };
	struct lines lines = { text };

	*what_if = (struct what_if){ 1, 1, { { .name = "DRAM", .price = NAN } }, 1 };
	for (char *line; (line = lines_next(&lines));) {
		char shown[80]; /* the line before it is cut up */
		int ret;

		line = without_comment(line);
		if (!*line || is_title(&parser, line))
			continue;
		string_copy(shown, sizeof(shown), line);
		ret = *line == '[' ? take_heading(&parser, line) : take_setting(&parser, line);
		if (ret) {
			err->usage = false;
			error_prefix(err, "line %u, '%s'", lines.number, shown);
			return ret;
		}
	}
	return check_whole(&parser);
}

static int parse_loaded(void *what_if, struct buffer *text, struct error *err)
{
	return what_if_parse(what_if, text->data, err);
}

int what_if_load(struct what_if *what_if, const char *path, struct error *err)
{
	return text_parse_file(path, FILE_SIZE_MAX, parse_loaded, what_if, err);
}

int what_if_join_prices(struct what_if *what_if, struct prices *prices, struct error *err)
{
	struct what_if_tier *slow = &what_if->tiers[WHAT_IF_SLOW];

	if (!*prices->currency)
		string_copy(prices->currency, CURRENCY_SIZE, what_if->currency);
	if (*what_if->currency && !string_equal(prices->currency, what_if->currency))
		return error_usage(err,
				   "the what-if file's prices are in %s, and the options' in %s",
				   what_if->currency, prices->currency);
	if (isnan(prices->dram))
		prices->dram = what_if->tiers[WHAT_IF_DRAM].price;
	if (isnan(prices->slow) && what_if->tier_count > WHAT_IF_SLOW)
		prices->slow = slow->price;
	what_if->tiers[WHAT_IF_DRAM].price = prices->dram;
	slow->price = prices->slow;
	return 0;
}
