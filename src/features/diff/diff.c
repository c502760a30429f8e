/* Pairs the measurements of two recordings, and judges the rows that diff_rows.c measures. */
#include "features/diff/diff.h"

#include <math.h>
#include <strings.h>

static const char *const side_names[SIDES] = { "old", "new" };

static const struct measurement *measurement_at(const struct diff *diff, enum side side,
						size_t index)
{
	return &diff->inputs[side].recording.measurements.items[index];
}

static int pair_up(struct diff *diff, bool paired[SIDES][EVENTS_MAX], bool by_name)
{
	const struct measurements *olds = &diff->inputs[OLD].recording.measurements;
	const struct measurements *news = &diff->inputs[NEW].recording.measurements;

	for (size_t i = 0; i < olds->count; i++) {
		for (size_t j = 0; !paired[OLD][i] && j < news->count; j++) {
			const struct measurement *old = &olds->items[i], *new = &news->items[j];

			/* Faults need the same name too: minor ones are unlike major ones. */
			if (paired[NEW][j] || !measurements_alike(old, new) ||
			    ((by_name || old->access == ACCESS_FAULTS) &&
			     !string_equal(old->name, new->name)))
				continue;
			paired[OLD][i] = paired[NEW][j] = true;
			if (vec_append(&diff->pairs, (struct diff_pair){ .indexes = { i, j } }))
				return -ENOMEM;
		}
	}
	return 0;
}

static int refuse_unlike(const struct diff *diff, struct error *err)
{
	const struct measurement *old = measurement_at(diff, OLD, 0);
	const struct measurement *new = measurement_at(diff, NEW, 0);

	return error_set(
		err, EINVAL,
		"the recordings measure different things, which cannot be compared: %s has %s (%s, by %s) and %s has %s (%s, by %s). Record both with the same --source, --access and -e",
		diff->inputs[OLD].recording.name, old->name, access_name(old->access),
		weight_name(old->weight), diff->inputs[NEW].recording.name, new->name,
		access_name(new->access), weight_name(new->weight));
}

static int pair_measurements(struct diff *diff, struct error *err)
{
	bool paired[SIDES][EVENTS_MAX] = { 0 };

	if (pair_up(diff, paired, true) || pair_up(diff, paired, false))
		return -ENOMEM;
	for (enum side side = OLD; side < SIDES; side++)
		for (size_t i = 0; i < diff->inputs[side].recording.measurements.count; i++)
			if (!paired[side][i])
				notes_add(&diff->notes, NOTE_WARNING, "measurement_unmatched",
					  "Only the %s recording has %s, so that is not compared.",
					  side_names[side], measurement_at(diff, side, i)->name);
	return diff->pairs.count ? 0 : refuse_unlike(diff, err);
}

static int analyse(struct diff_input *input, struct progress progress, struct error *err)
{
	static const struct attribution_query query = {
		.keys = { [DIFF_TYPES] = KEY_TYPE,
			  [DIFF_PROCESSES] = KEY_PROCESS,
			  [DIFF_MAPPINGS] = KEY_MAPPING },
		.key_count = DIFF_LEVELS,
		.by_name = true,
		.wants_block_sums = true,
	};
	int ret = model_init(&input->model, &input->recording, (struct time_span){ 0 });

	ret = ret ? ret : attribution_begin(&input->attribution, &input->model, &query);
	ret = ret ? ret : model_replay(&input->model, progress, err);
	ret = ret ? ret : attribution_finish(&input->attribution);
	notes_add_all(&input->model.notes, &input->attribution.notes);
	quality_ignore_sizing(&input->model.notes);
	return ret;
}

/* A caveat that holds for just one recording says which. */
static void add_caveats(struct diff *diff, enum side side)
{
	const struct notes *own = &diff->inputs[side].model.notes;
	const struct notes *other = &diff->inputs[side == OLD ? NEW : OLD].model.notes;

	diff->notes.failed |= own->failed;
	vec_foreach(note, &own->list) {
		if (notes_have_text(other, note->text))
			notes_add(&diff->notes, note->level, note->code, "%s", note->text);
		else
			notes_add(&diff->notes, note->level, note->code, "In the %s recording: %s",
				  side_names[side], note->text);
	}
}

static int drop_empty_pairs(struct diff *diff, struct error *err)
{
	enum side empty = OLD;
	size_t kept = 0;

	vec_foreach(pair, &diff->pairs) {
		bool has_both = true;

		for (enum side side = OLD; side < SIDES; side++) {
			pair->counts[side] =
				&diff->inputs[side].model.counts.items[pair->indexes[side]];
			if (block_sums_weight(&pair->counts[side]->all) > 0)
				continue;
			has_both = false;
			empty = side;
			notes_add(&diff->notes, NOTE_WARNING, "measurement_empty",
				  "The %s recording has no samples of %s, so that is not compared.",
				  side_names[side], pair->counts[side]->measurement->name);
		}
		if (has_both)
			diff->pairs.items[kept++] = *pair;
	}
	diff->pairs.count = kept;
	if (!kept)
		return error_set(
			err, ENODATA,
			"%s has no samples to compare: record for longer, or sample more often",
			diff->inputs[empty].recording.name);
	return 0;
}

static int check_slow_types(const struct diff *diff, struct error *err)
{
	vec_foreach(name, &diff->options->slow_types) {
		bool exists = false;

		for (enum side side = OLD; side < SIDES; side++) {
			const struct memory_types *types = &diff->inputs[side].recording.types;

			for (uint32_t type = 0; type < memory_type_count(types); type++)
				exists |= type != MEMORY_UNKNOWN &&
					  strcasecmp(*name, memory_type_name(types, type)) == 0;
		}
		if (!exists)
			return error_usage(
				err,
				"--slow: neither recording has a memory type '%s'; give one as 'memtype report' names it",
				*name);
	}
	return 0;
}

/*
 * Rows that are smaller than the least effect in both recordings cannot be significant, so they do
 * not count as tests.
 */
static int adjust_for_many_rows(struct diff *diff)
{
	VEC(double *) tested = { 0 };
	int ret = 0;

	vec_foreach(pair, &diff->pairs)
		for (enum diff_level level = DIFF_TYPES; level < DIFF_LEVELS; level++)
			vec_foreach(row, &pair->levels[level])
				if (!ret && fmax(row->change.shares[OLD], row->change.shares[NEW]) >
						    diff->options->min_effect)
					ret = vec_append(&tested, &row->change.p_value);
	change_adjust(tested.items, tested.count);
	vec_free(&tested);
	return ret;
}

static int compare_names(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : 0;
}

/* Changes that differ only by rounding, such as a loss and its matching gain, are ties. */
static int compare_rows(const void *first, const void *second)
{
	const struct diff_row *a = first, *b = second;
	int order = COMPARE(b->is_significant, a->is_significant);

	order = order ? order
		      : COMPARE(round(fabs(b->change.difference) * 1e9),
				round(fabs(a->change.difference) * 1e9));
	order = order ? order : COMPARE(b->change.shares[NEW], a->change.shares[NEW]);
	order = order ? order : compare_names(a->process, b->process);
	order = order ? order : compare_names(a->mapping, b->mapping);
	return order ? order : compare_names(a->type, b->type);
}

static void judge_rows(struct diff *diff, struct diff_pair *pair)
{
	for (enum diff_level level = DIFF_TYPES; level < DIFF_LEVELS; level++) {
		vec_foreach(row, &pair->levels[level]) {
			row->is_significant = row->change.p_value < DIFF_FALSE_ALARMS;
			pair->significant += row->is_significant;
		}
		vec_sort(&pair->levels[level], compare_rows);
	}
	diff->significant += pair->significant;
}

/* The gate is one test for each measurement, so it is not adjusted for the number of rows. */
static int judge_slow(struct diff *diff, struct diff_pair *pair, struct error *err)
{
	const char *name = pair->counts[NEW]->measurement->name;
	struct change *change = &pair->slow.change;
	double limit = diff->options->fail_above;

	if (!pair->has_slow && limit >= 0)
		return error_set(
			err, ENODATA,
			"--fail-above cannot judge %s: in one recording, none of its samples has a known memory type; 'memtype report' says why",
			name);
	if (!pair->has_slow)
		return 0;
	change->p_value = fmin(change->p_value * (double)diff->pairs.count, 1);
	pair->slow.is_significant = change->p_value < DIFF_FALSE_ALARMS;
	if (limit < 0 || change->interval.high <= limit)
		return 0;
	/* The margin keeps a rise of exactly the limit from passing it by rounding. */
	pair->is_regression = pair->slow.is_significant && change->difference > limit + 1e-12;
	diff->is_regression |= pair->is_regression;
	if (!pair->is_regression)
		notes_add(
			&diff->notes, NOTE_WARNING, "gate_inconclusive",
			"The noise in %s could hide a rise of %.1f points on slow memory, which is above the limit. Record for longer to be sure.",
			name, 100 * change->interval.high);
	return 0;
}

int diff_compare(struct diff *diff, struct progress progress, struct error *err)
{
	int ret = pair_measurements(diff, err);

	ret = ret ? ret : analyse(&diff->inputs[OLD], progress, err);
	ret = ret ? ret : analyse(&diff->inputs[NEW], progress, err);
	ret = ret ? ret : check_slow_types(diff, err);
	ret = ret ? ret : drop_empty_pairs(diff, err);
	vec_foreach(pair, &diff->pairs)
		ret = ret ? ret : diff_fill_pair(diff, pair);
	ret = ret ? ret : adjust_for_many_rows(diff);
	if (ret)
		return ret;
	vec_foreach(pair, &diff->pairs) {
		judge_rows(diff, pair);
		ret = ret ? ret : judge_slow(diff, pair, err);
	}
	add_caveats(diff, OLD);
	add_caveats(diff, NEW);
	return ret;
}

void diff_free(struct diff *diff)
{
	vec_foreach(pair, &diff->pairs)
		for (enum diff_level level = DIFF_TYPES; level < DIFF_LEVELS; level++)
			vec_free(&pair->levels[level]);
	vec_free(&diff->pairs);
	for (enum side side = OLD; side < SIDES; side++) {
		attribution_free(&diff->inputs[side].attribution);
		model_free(&diff->inputs[side].model);
		recording_close(&diff->inputs[side].recording);
	}
	notes_free(&diff->notes);
}
