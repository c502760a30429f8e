#include "machine/memory_tier.h"

#include <ctype.h>
#include <strings.h>

#include "base/macros.h"

const char *const memory_tier_names[MEMORY_TIERS] = {
	[TIER_FAST] = "fast",
	[TIER_DRAM] = "dram",
	[TIER_SLOW] = "slow",
	[TIER_DEVICE] = "device",
};

static const struct {
	const char *word;
	enum memory_tier tier;
} known_names[] = {
#define NAME(word, tier) { word, tier },
#include "tier_names.def"
#undef NAME
};

const char *memory_tier_name(enum memory_tier tier)
{
	return memory_tier_names[tier];
}

enum memory_tier memory_tier_parse(const char *word)
{
	for (enum memory_tier tier = TIER_FAST; tier < MEMORY_TIERS; tier++)
		if (strcasecmp(word, memory_tier_names[tier]) == 0)
			return tier;
	return TIER_UNKNOWN;
}

/* The index in known_names of the word that @text begins with, or the size of that table. */
static size_t find_word(const char *text)
{
	size_t index = 0, length = 0;

	while (isalpha((unsigned char)text[length]))
		length++;
	while (index < ARRAY_SIZE(known_names) &&
	       (strlen(known_names[index].word) != length ||
		strncasecmp(text, known_names[index].word, length) != 0))
		index++;
	return index;
}

enum memory_tier memory_tier_of_name(const char *name)
{
	size_t first = find_word(name);

	if (first == ARRAY_SIZE(known_names))
		return TIER_UNKNOWN;
	for (const char *at = name + 1; *at; at++)
		if (!isalpha((unsigned char)at[-1]))
			first = MIN_OF(first, find_word(at));
	return known_names[first].tier;
}
