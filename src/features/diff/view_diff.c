#include "features/diff/diff.h"

#include "base/units.h"
#include "features/inspect/view_recording.h"

static const struct {
	const char *key, *omitted_key, *title;
} levels[DIFF_LEVELS] = {
	{ "types", NULL, "" },
	{ "processes", "omitted_processes", "By process" },
	{ "mappings", "omitted_mappings", "By mapping" },
};

static void add_input(struct doc_node *root, const struct diff_input *input, enum side side)
{
	const struct recording *recording = &input->recording;
	struct doc_node *node = doc_section(root, side == OLD ? "old" : "new", NULL);
	uint64_t duration_ns = model_duration(&input->model);

	doc_field(node, "file", NULL, value_text(recording->name));
	doc_field(node, "duration", NULL, value_if(duration_ns, value_seconds(duration_ns)));
	doc_field(node, "complete", NULL, value_bool(!recording->damage));
	doc_field(node, "lost", NULL, value_count(losses_total(&recording->losses)));
	doc_field(node, "throttled", NULL, value_count(recording->losses.throttles));
	doc_field(root, NULL, side == OLD ? "Old" : "New",
		  value_text(doc_format(root, "%s, %s samples%s%s", recording->name,
					format_count(recording->samples).text,
					duration_ns ? " in " : "",
					duration_ns ? format_duration(duration_ns).text : "")));
}

/* In the order of change_cells(). */
static const struct doc_column change_columns[] = {
	{ "old_samples" },	{ "new_samples" }, { "old_share", "Old" },
	{ "new_share", "New" }, { "change" },	   { "change_low" },
	{ "change_high" },	{ "p_value" },	   { "significant" },
};

static void change_cells(const struct diff_row *row, struct value *cells)
{
	const struct change *change = &row->change;
	const struct value values[ARRAY_SIZE(change_columns)] = {
		value_count(row->samples[OLD]),	   value_count(row->samples[NEW]),
		value_share(change->shares[OLD]),  value_share(change->shares[NEW]),
		value_real(change->difference),	   value_real(change->interval.low),
		value_real(change->interval.high), value_real(change->p_value),
		value_bool(row->is_significant),
	};

	memcpy(cells, values, sizeof(values));
}

static void add_slow(struct doc_node *section, const struct diff *diff,
		     const struct diff_pair *pair)
{
	struct doc_node *node = doc_section(section, "slow", NULL);
	struct value cells[ARRAY_SIZE(change_columns)];

	change_cells(&pair->slow, cells);
	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		doc_field(node, change_columns[i].key, NULL, value_if(pair->has_slow, cells[i]));
	doc_field(node, "regression", NULL,
		  value_if(diff->options->fail_above >= 0, value_bool(pair->is_regression)));
}

static void add_headline(struct doc_node *section, const struct diff *diff,
			 const struct diff_pair *pair)
{
	const struct change *change = &pair->slow.change;
	const char *noun = view_share_noun(pair->counts[NEW]->measurement);
	const char *where = diff->options->slow_types.count ? "on slow memory" : "on the slow tier";
	const char *known = pair->has_unknown_type ? " (leaving out unknown memory)" : "";

	if (pair->slow.is_significant)
		doc_paragraph(section, "%s: the share of %s %s %s from %s to %s%s.",
			      change->difference < 0 ? "Better" : "Worse", noun, where,
			      change->difference < 0 ? "fell" : "rose",
			      format_percent(change->shares[OLD]).text,
			      format_percent(change->shares[NEW]).text, known);
	else if (pair->has_slow)
		doc_paragraph(section,
			      "No significant change%s: the share of %s %s was %s and is %s%s.",
			      pair->significant ? " in slow memory as a whole" : "", noun, where,
			      format_percent(change->shares[OLD]).text,
			      format_percent(change->shares[NEW]).text, known);
	if (pair->is_regression)
		doc_paragraph(section, "Regression: that is more than the limit of %g points.",
			      100 * diff->options->fail_above);
}

static struct value per_second(const struct diff *diff, const struct diff_pair *pair,
			       const struct diff_row *row, enum side side)
{
	return value_real(row->change.shares[side] * pair->counts[side]->total /
			  ((double)model_duration(&diff->inputs[side].model) / 1e9));
}

static const char *verdict(const struct diff *diff, const struct diff_row *row)
{
	if (row->is_significant)
		return row->change.difference > 0 ? "rose" : "fell";
	return fabs(row->change.difference) > diff->options->min_effect ? "may be noise" : "same";
}

static void add_row(struct doc_node *table, const struct diff *diff, const struct diff_pair *pair,
		    const struct diff_row *row)
{
	const struct change *change = &row->change;
	double reach = fmax(change->interval.high - change->difference,
			    change->difference - change->interval.low);
	struct value cells[ARRAY_SIZE(change_columns)];

	if (row->process)
		doc_row(table, value_text(row->process));
	if (row->mapping)
		doc_row(table, value_text(row->mapping));
	doc_row(table, value_text(row->type), value_text(memory_tier_name(row->tier)));
	change_cells(row, cells);
	doc_cells(table, cells, ARRAY_SIZE(cells));
	doc_row(table,
		value_text(doc_format(table, "%+6.1f +/- %.1f", 100 * change->difference,
				      100 * reach)),
		value_text(verdict(diff, row)), per_second(diff, pair, row, OLD),
		per_second(diff, pair, row, NEW));
}

static void add_level(struct doc_node *section, const struct diff *diff,
		      const struct diff_pair *pair, enum diff_level level, size_t limit)
{
	struct doc_node *table =
		doc_table_of(section, levels[level].key, levels[level].title, NULL, 0);
	const struct diff_rows *rows = &pair->levels[level];
	size_t shown = limit && level != DIFF_TYPES ? MIN_OF(limit, rows->count) : rows->count;
	bool has_rates = level == DIFF_TYPES;

	if (level >= DIFF_PROCESSES)
		doc_columns(table, { "process", "Process", DOC_SHRINKS });
	if (level >= DIFF_MAPPINGS)
		doc_columns(table, { "mapping", "Mapping", DOC_SHRINKS });
	doc_columns(table, { "type", "Memory type", DOC_SHRINKS });
	doc_columns(table,
		    { "tier", level == DIFF_TYPES ? "Tier" : NULL, DOC_CSV_LAST | DOC_SPARE });
	doc_add_columns(table, change_columns, ARRAY_SIZE(change_columns));
	doc_columns(table, { NULL, "Points (95%)" }, { NULL, "Verdict" },
		    { "old_per_second", has_rates ? "Old/s" : NULL, DOC_OPTIONAL | DOC_SPARE },
		    { "new_per_second", has_rates ? "New/s" : NULL, DOC_OPTIONAL | DOC_SPARE });
	for (size_t i = 0; i < shown; i++)
		add_row(table, diff, pair, &rows->items[i]);
	if (level != DIFF_TYPES)
		doc_field(section, levels[level].omitted_key, NULL,
			  value_count(rows->count - shown));
	if (shown < rows->count)
		doc_paragraph(section, "%s more, %s; --verbose or --limit shows them.",
			      format_count(rows->count - shown).text,
			      rows->items[shown].is_significant ? "some significant"
								: "none significant");
}

void view_diff(struct doc_node *root, const struct diff *diff, size_t limit)
{
	const struct diff_options *options = diff->options;
	bool is_complete = true, has_gate = options->fail_above >= 0;
	struct doc_node *list;

	for (enum side side = OLD; side < SIDES; side++) {
		add_input(root, &diff->inputs[side], side);
		is_complete &= !diff->inputs[side].recording.damage;
	}
	doc_csv_field(root, "complete", NULL, value_bool(is_complete));
	doc_field(root, "min_effect", NULL, value_share(options->min_effect));
	doc_field(root, "fail_above", NULL, value_if(has_gate, value_share(options->fail_above)));
	doc_field(root, "significant_rows", NULL, value_count(diff->significant));
	doc_field(root, "regression", NULL, value_if(has_gate, value_bool(diff->is_regression)));
	list = doc_list(root, "events");
	vec_foreach(pair, &diff->pairs) {
		const struct measurement *measurement = pair->counts[NEW]->measurement;
		struct doc_node *section =
			doc_section(list, NULL,
				    doc_format(list, "%s: shares of %s", measurement->name,
					       view_share_noun(measurement)));

		view_measurement(section, measurement);
		add_slow(section, diff, pair);
		add_headline(section, diff, pair);
		for (enum diff_level level = DIFF_TYPES; level < DIFF_LEVELS; level++)
			add_level(section, diff, pair, level, limit);
	}
	notes_add_all(&root->doc->notes, &diff->notes);
	notes_add(
		&root->doc->notes, NOTE_INFO, "significance",
		"A row rose or fell if its change exceeds %g point%s by more than sampling noise, allowing for the number of rows. Runs can differ for other reasons: compare two runs of one setup to see by how much.",
		100 * options->min_effect, options->min_effect == 0.01 ? "" : "s");
}
