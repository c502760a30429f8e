/* Matches the rows of two recordings by name, and measures each one's change. */
#include "features/diff/diff.h"

#include <math.h>
#include <strings.h>

/* A row of either recording. Its labels are a type, a process and a mapping, as the levels are. */
struct entry {
	const struct attribution_row *row;
	enum side side;
};

struct entries {
	VEC(struct entry);
};

static const char *name_of(const struct entry *entry, enum diff_level level)
{
	return entry->row->labels[level].name;
}

static enum memory_tier tier_of(const struct diff *diff, const struct entry *entry)
{
	return memory_type_tier(&diff->inputs[entry->side].recording.types,
				(uint32_t)entry->row->labels[DIFF_TYPES].number);
}

static int compare_down_to(const struct entry *a, const struct entry *b, enum diff_level last)
{
	int order = 0;

	for (enum diff_level level = DIFF_TYPES; !order && level <= last; level++)
		order = strcmp(name_of(a, level), name_of(b, level));
	return order;
}

static int compare_entries(const void *a, const void *b)
{
	return compare_down_to(a, b, DIFF_MAPPINGS);
}

static struct diff_row measure_row(const struct change_test *test,
				   const struct block_sums parts[SIDES], double margin)
{
	return (struct diff_row){ .samples = { parts[OLD].samples, parts[NEW].samples },
				  .change = change_measure(test, parts, margin) };
}

static int fill_level(const struct diff *diff, const struct change_test *test,
		      const struct entries *entries, enum diff_level level, struct diff_rows *rows)
{
	for (size_t start = 0, end = 0; start < entries->count; start = end) {
		const struct entry *first = &entries->items[start];
		struct block_sums parts[SIDES] = { 0 };
		struct diff_row row;

		for (; end < entries->count && !compare_down_to(first, &entries->items[end], level);
		     end++)
			block_sums_merge(&parts[entries->items[end].side],
					 entries->items[end].row->sums);
		row = measure_row(test, parts, diff->options->min_effect);
		row.type = name_of(first, DIFF_TYPES);
		row.tier = tier_of(diff, first);
		for (size_t i = start; i < end; i++)
			if (tier_of(diff, &entries->items[i]) != tier_of(diff, first))
				row.tier = TIER_UNKNOWN;
		row.process = level >= DIFF_PROCESSES ? name_of(first, DIFF_PROCESSES) : NULL;
		row.mapping = level >= DIFF_MAPPINGS ? name_of(first, DIFF_MAPPINGS) : NULL;
		if (vec_append(rows, row))
			return -ENOMEM;
	}
	return 0;
}

static bool is_slow(const struct diff *diff, const struct entry *entry)
{
	vec_foreach(name, &diff->options->slow_types)
		if (strcasecmp(*name, name_of(entry, DIFF_TYPES)) == 0)
			return true;
	return !diff->options->slow_types.count && tier_of(diff, entry) == TIER_SLOW;
}

static bool can_be_judged(const struct diff *diff, const struct entry *entry)
{
	if (diff->options->slow_types.count)
		return entry->row->labels[DIFF_TYPES].number != MEMORY_UNKNOWN;
	return tier_of(diff, entry) != TIER_UNKNOWN;
}

/* Samples of unknown type are left out, or more of them would pass for less use of slow memory. */
static void fill_slow(const struct diff *diff, const struct change_test *all,
		      const struct entries *entries, struct diff_pair *pair)
{
	const struct diff_options *options = diff->options;
	struct block_sums parts[SIDES] = { 0 };
	struct change_test test = { 0 };

	vec_foreach(entry, entries) {
		pair->has_unknown_type |= !can_be_judged(diff, entry);
		if (!can_be_judged(diff, entry))
			continue;
		block_sums_merge(&test.wholes[entry->side].sums, entry->row->sums);
		if (is_slow(diff, entry))
			block_sums_merge(&parts[entry->side], entry->row->sums);
	}
	for (enum side side = OLD; side < SIDES; side++) {
		struct change_whole *known = &test.wholes[side];
		const struct change_whole *whole = &all->wholes[side];

		if (!(block_sums_weight(&known->sums) > 0))
			return;
		known->draws =
			whole->draws * (double)known->sums.samples / (double)whole->sums.samples;
		known->is_exact = whole->is_exact;
	}
	change_test_prepare(&test);
	pair->has_slow = true;
	pair->slow = measure_row(&test, parts,
				 options->fail_above < 0
					 ? options->min_effect
					 : fmin(options->min_effect, options->fail_above));
}

int diff_fill_pair(const struct diff *diff, struct diff_pair *pair)
{
	struct entries entries = { 0 };
	struct change_test test;
	int ret = 0;

	for (enum side side = OLD; side < SIDES; side++) {
		const struct attribution_table *table =
			&diff->inputs[side].attribution.tables.items[pair->indexes[side]];

		test.wholes[side] = (struct change_whole){ table->sums, pair->counts[side]->draws,
							   pair->counts[side]->is_exact };
		for (size_t i = 0; !ret && i < table->rows.count; i++)
			ret = vec_append(&entries, (struct entry){ &table->rows.items[i], side });
	}
	change_test_prepare(&test);
	vec_sort(&entries, compare_entries);
	for (enum diff_level level = DIFF_TYPES; !ret && level < DIFF_LEVELS; level++)
		ret = fill_level(diff, &test, &entries, level, &pair->levels[level]);
	fill_slow(diff, &test, &entries, pair);
	vec_free(&entries);
	return ret;
}
