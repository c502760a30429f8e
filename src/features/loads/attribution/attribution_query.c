#include "features/loads/attribution/attribution_query.h"

#include <fnmatch.h>
#include <limits.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "machine/cgroup.h"
#include "machine/memory_tier.h"
#include "model/processes.h"

#define KEY_LIST                                                                                   \
	"type, tier, region, node, locality, process, thread, cgroup, cpu, mapping, data, variable, allocator, symbol, dso, page and time"

static const char *const key_names[ATTRIBUTION_KEYS][2] = {
#define ATTRIBUTION_KEY(enumerator, ...) { __VA_ARGS__ },
#include "attribution_keys.def"
};

struct word {
	char text[PATH_MAX];
};

/* Takes what comes before the next comma, without the space around it; NULL after the last. */
static char *next_word(const char **list, struct word *word)
{
	size_t length;

	if (!*list)
		return NULL;
	length = strcspn(*list, ",");
	string_copy(word->text, MIN_OF(length + 1, sizeof(word->text)), *list);
	*list = (*list)[length] ? *list + length + 1 : NULL;
	return text_trim(word->text);
}

const char *attribution_key_name(enum attribution_key key)
{
	return key_names[key][0];
}

/* ATTRIBUTION_KEYS if there is none. */
static enum attribution_key key_from_name(const char *name)
{
	enum attribution_key key = 0;

	while (key < ATTRIBUTION_KEYS && strcasecmp(name, key_names[key][0]) != 0 &&
	       (!key_names[key][1] || strcasecmp(name, key_names[key][1]) != 0))
		key++;
	return key;
}

int attribution_key_position(const struct attribution_query *query, enum attribution_key key)
{
	for (size_t i = 0; i < query->key_count; i++)
		if (query->keys[i] == key)
			return (int)i;
	return -1;
}

int attribution_parse_keys(struct attribution_query *query, const char *text, struct error *err)
{
	struct word word;

	query->key_count = 0;
	for (char *step; (step = next_word(&text, &word));) {
		const char *name = strsep(&step, ":");
		enum attribution_key key = key_from_name(name);

		if (key == ATTRIBUTION_KEYS)
			return error_usage(err, "'%s' is not a key; the keys are " KEY_LIST, name);
		if (attribution_key_position(query, key) >= 0)
			return error_usage(err, "'%s' is named twice", attribution_key_name(key));
		if (step && (key != KEY_TIME || parse_duration(step, &query->time_step) ||
			     !query->time_step))
			return error_usage(
				err,
				"'%s:%s' makes no sense; only time takes a step, as in time:500ms",
				name, step);
		query->keys[query->key_count++] = key;
	}
	return 0;
}

static int parse_one_sort(const struct attribution_query *query, const char *word,
			  struct attribution_sort *sort, struct error *err)
{
	const char *name = word + (*word == '+' || *word == '-');
	int position = attribution_key_position(query, key_from_name(name));

	if (position >= 0) {
		*sort = (struct attribution_sort){ SORT_BY_KEY, *word == '-', (size_t)position };
		return 0;
	}
	*sort = (struct attribution_sort){ SORT_BY_SHARE, *word == '+' };
	if (strcasecmp(name, "samples") == 0) {
		sort->kind = SORT_BY_SAMPLES;
	} else if (strncasecmp(name, "type=", 5) == 0 && name[5]) {
		sort->kind = SORT_BY_TYPE;
		string_copy(sort->type, sizeof(sort->type), name + 5);
	} else if (strcasecmp(name, "share") != 0) {
		return error_usage(
			err,
			"cannot sort by '%s'; use share, samples, type=NAME or a key that --by names",
			name);
	}
	return 0;
}

int attribution_parse_sort(struct attribution_query *query, const char *text, struct error *err)
{
	struct word word;
	int ret = 0;

	query->sort_count = 0;
	for (const char *name; !ret && (name = next_word(&text, &word));)
		ret = query->sort_count < ARRAY_SIZE(query->sorts)
			      ? parse_one_sort(query, name, &query->sorts[query->sort_count++], err)
			      : error_usage(err, "at most %zu orders can be named",
					    ARRAY_SIZE(query->sorts));
	return ret;
}

/* "N" or "N-M", in decimal or with 0x. */
static bool parse_range(const char *text, uint64_t *first, uint64_t *last)
{
	char copy[48], *end = copy;

	if (strlen(text) >= sizeof(copy))
		return false;
	string_copy(copy, sizeof(copy), text);
	if (parse_u64(strsep(&end, "-"), first))
		return false;
	*last = *first;
	return !end || (!parse_u64(end, last) && *first <= *last);
}

static int check_values(enum attribution_key key, const char *values, struct error *err)
{
	bool takes_numbers = key == KEY_NODE || key == KEY_CPU || key == KEY_PAGE;
	uint64_t first, last;
	struct word word;

	for (const char *value; (value = next_word(&values, &word));) {
		if (!*value)
			return error_usage(err, "a value is missing for %s",
					   attribution_key_name(key));
		if (takes_numbers && !parse_range(value, &first, &last))
			return error_usage(
				err, "%s takes numbers and ranges such as 0-3 or 0x1000, not '%s'",
				attribution_key_name(key), value);
		if (key == KEY_LOCALITY && strcasecmp(value, "local") != 0 &&
		    strcasecmp(value, "remote") != 0)
			return error_usage(err, "locality is local or remote, not '%s'", value);
		if (key == KEY_TIER && memory_tier_parse(value) == TIER_UNKNOWN &&
		    !string_equal(value, UNKNOWN_NAME))
			return error_usage(err,
					   "tier is fast, dram, slow, device or " UNKNOWN_NAME
					   ", not '%s'",
					   value);
	}
	return 0;
}

int attribution_parse_filter(struct attribution_query *query, const char *text, struct error *err)
{
	const char *equals = strchr(text, '=');
	struct attribution_filter filter;
	char name[32];
	int ret;

	if (!equals)
		return error_usage(
			err, "'%s' is not KEY=VALUE or KEY!=VALUE, as in process=postgres", text);
	filter.excludes = equals > text && equals[-1] == '!';
	filter.values = equals + 1;
	string_copy(name, MIN_OF((size_t)(equals - text) + !filter.excludes, sizeof(name)), text);
	filter.key = key_from_name(text_trim(name));
	if (filter.key == ATTRIBUTION_KEYS)
		return error_usage(err, "'%s' is not a key; the keys are " KEY_LIST, name);
	if (filter.key == KEY_TIME)
		return error_usage(err, "use --time A,B to choose a span of time");
	ret = check_values(filter.key, filter.values, err);
	return ret ? ret : vec_append(&query->filters, filter);
}

/* Names such as "[heap]" would be read as patterns, so brackets alone do not make one. */
static bool name_matches(const char *pattern, const char *name, int flags)
{
	if (strpbrk(pattern, "*?") && fnmatch(pattern, name, flags) == 0)
		return true;
	return (flags & FNM_CASEFOLD ? strcasecmp(pattern, name) : strcmp(pattern, name)) == 0;
}

static bool value_matches(enum attribution_key key, const struct label *label, const char *value)
{
	const char *name = label->name, *slash = name ? strrchr(name, '/') : NULL;
	uint64_t first, last;

	if (key != KEY_TYPE && key != KEY_DATA && label->number != NO_NUMBER &&
	    parse_range(value, &first, &last))
		return label->number <= last &&
		       (label->number >= first ||
			(key == KEY_PAGE && first - label->number < label->extra));
	if (!name)
		return false;
	switch (key) {
	case KEY_TYPE:
	case KEY_TIER:
	case KEY_LOCALITY:
		return name_matches(value, name, FNM_CASEFOLD);
	case KEY_REGION:
		return name_matches(value, name, FNM_CASEFOLD) || strcasestr(name, value);
	case KEY_CGROUP:
		return name_matches(value, name, 0) || cgroup_is_within(name, value);
	case KEY_MAPPING:
	case KEY_DSO:
	case KEY_DATA:
		return name_matches(value, name, 0) || (slash && name_matches(value, slash + 1, 0));
	default:
		return name_matches(value, name, 0);
	}
}

bool label_matches(enum attribution_key key, const struct label *label, const char *values)
{
	struct word word;

	/* The name of a C++ function may have commas of its own. */
	if (label->name && string_equal(label->name, values))
		return true;
	for (const char *value; (value = next_word(&values, &word));)
		if (value_matches(key, label, value))
			return true;
	return false;
}

bool attribution_keeps(const struct attribution_query *query, enum attribution_key key,
		       const struct label *label)
{
	bool has_choice = false, is_chosen = false;

	vec_foreach(filter, &query->filters) {
		bool matches = filter->key == key && label_matches(key, label, filter->values);

		if (matches && filter->excludes)
			return false;
		has_choice |= filter->key == key && !filter->excludes;
		is_chosen |= matches;
	}
	return is_chosen || !has_choice;
}
