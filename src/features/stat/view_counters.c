#include "features/stat/view_counters.h"

#include <stdio.h>

#include "base/units.h"

static const char *const status_names[] = {
	[COUNT_EXACT] = "counted",
	[COUNT_SCALED] = "scaled",
	[COUNT_NOT_COUNTED] = "not_counted",
	[COUNT_NOT_SUPPORTED] = "not_supported",
};

static const struct {
	const char *key;
	const char *title;
	const char *heading;
} groupings[] = {
	[GROUP_AS_RECORDED] = { "total" },
	[GROUP_TOTAL] = { "total" },
	[GROUP_CPU] = { "cpu", "CPU", "By CPU" },
	[GROUP_SOCKET] = { "socket", "Socket", "By socket" },
	[GROUP_NODE] = { "node", "Node", "By node" },
	[GROUP_THREAD] = { "thread", "Thread", "By thread" },
};

const char *view_count_group_title(enum grouping grouping)
{
	return groupings[grouping].title;
}

static bool has_value(const struct count_row *row)
{
	return row->status <= COUNT_SCALED;
}

static struct value exact_amount(const struct count_row *row)
{
	const struct counter *counter = row->counter;

	if (!has_value(row))
		return value_missing(row->status == COUNT_NOT_COUNTED ? "<not counted>"
								      : "<not supported>");
	if (counter->is_clock || counter->unit.scale == 1)
		return value_count(row->value);
	return value_real((double)row->value * counter->unit.scale);
}

struct value view_count_amount(const struct count_row *row)
{
	return row->counter->is_clock && has_value(row) ? value_seconds(row->value)
							: exact_amount(row);
}

double view_count_rate(const struct count_row *row, uint64_t ns)
{
	double scale = row->counter->is_clock ? 1 : row->counter->unit.scale * 1e9;

	return has_value(row) && ns ? (double)row->value * scale / (double)ns : NAN;
}

static double running_share(const struct count_row *row)
{
	if (!row->raw.enabled_ns)
		return NAN;
	return fmin((double)row->raw.running_ns / (double)row->raw.enabled_ns, 1);
}

static const char *unit_of(const struct counter *counter)
{
	if (counter->is_clock)
		return "ns";
	return counter->unit.name[0] ? counter->unit.name : NULL;
}

void view_count_remark(const struct count_row *row, uint64_t ns, char *text, size_t size)
{
	const char *unit = row->counter->is_clock ? NULL : unit_of(row->counter);

	text[0] = '\0';
	if (row->status == COUNT_SCALED)
		snprintf(text, size, "%s%sscaled from %s of the time", unit ? unit : "",
			 unit ? ", " : "", format_percent(running_share(row)).text);
	else if (row->status == COUNT_EXACT && row->counter->is_clock && ns)
		snprintf(text, size, "%.2f CPUs", view_count_rate(row, ns));
	else if (row->status == COUNT_EXACT && unit)
		string_copy(text, size, unit);
}

static void add_place_columns(struct doc_node *table)
{
	for (enum grouping grouping = GROUP_CPU; grouping <= GROUP_THREAD; grouping++)
		doc_column(table, (struct doc_column){ groupings[grouping].key,
						       groupings[grouping].title, DOC_OPTIONAL });
	doc_column(table, (struct doc_column){ "thread_name", "Name", DOC_OPTIONAL | DOC_SHRINKS });
}

static void add_place_cells(struct doc_node *table, enum grouping chosen,
			    const struct count_row *row)
{
	for (enum grouping grouping = GROUP_CPU; grouping <= GROUP_THREAD; grouping++)
		doc_row(table, value_if(grouping == chosen, value_id(row->group_id)));
	doc_row(table, value_text(row->thread));
}

static void add_count_columns(struct doc_node *table)
{
	static const struct doc_column columns[] = {
		{ "name", "Event", DOC_SHRINKS },
		{ "value" },
		{ "unit" },
		{ "status" },
		{ "per_second" },
		{ "raw_value" },
		{ "enabled_ns" },
		{ "running_ns" },
		{ "running_share" },
		{ NULL, "Count" },
		{ NULL, "Per second", DOC_SPARE },
		{ NULL, "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		doc_column(table, columns[i]);
}

static void add_count_cells(struct doc_node *table, const struct count_row *row, uint64_t ns)
{
	bool is_clock = row->counter->is_clock, was_read = row->counter->is_supported;
	double rate = view_count_rate(row, ns);
	char remark[96];

	view_count_remark(row, ns, remark, sizeof(remark));
	doc_row(table, value_text(row->counter->name), exact_amount(row),
		value_text(unit_of(row->counter)), value_text(status_names[row->status]),
		value_real(is_clock ? rate * 1e9 : rate),
		value_if(has_value(row), value_count(row->raw.value)),
		value_if(was_read, value_count(row->raw.enabled_ns)),
		value_if(was_read, value_count(row->raw.running_ns)),
		value_share(running_share(row)), view_count_amount(row),
		is_clock || isnan(rate) ? value_missing("") : value_real(rate), value_text(remark));
}

struct doc_node *view_counters_intervals(struct doc_node *root)
{
	struct doc_node *table =
		doc_table(root, "intervals", NULL, &(struct doc_column){ "time" }, 1);

	add_place_columns(table);
	add_count_columns(table);
	return table;
}

void view_counters_add_interval(struct doc_node *intervals, const struct counter_values *values)
{
	if (intervals && doc_rows(intervals) >= VIEW_INTERVAL_ROWS_MAX) {
		notes_add(
			&intervals->doc->notes, NOTE_WARNING, "intervals_truncated",
			"The intervals stop after %s rows; the totals cover all of the time. Use -x to get every interval.",
			format_count(VIEW_INTERVAL_ROWS_MAX).text);
		return;
	}
	vec_foreach(row, &values->rows) {
		doc_row(intervals, value_seconds(values->elapsed_ns));
		add_place_cells(intervals, values->grouping, row);
		add_count_cells(intervals, row, values->round_ns);
	}
}

void view_counters(struct doc_node *root, const struct counter_values *values, const char *target)
{
	struct doc_node *table;

	doc_field(root, "target", *target ? "Counted" : NULL, value_text(*target ? target : NULL));
	doc_field(root, "duration", "Elapsed", value_seconds(values->elapsed_ns));
	doc_field(root, "grouping", NULL, value_text(groupings[values->grouping].key));

	table = doc_table(root, "rows", groupings[values->grouping].heading, NULL, 0);
	add_place_columns(table);
	add_count_columns(table);
	vec_foreach(row, &values->rows) {
		add_place_cells(table, values->grouping, row);
		add_count_cells(table, row, values->elapsed_ns);
	}

	table = doc_table(root, "counters", "In total", NULL, 0);
	add_count_columns(table);
	vec_foreach(row, &values->totals)
		add_count_cells(table, row, values->elapsed_ns);
	notes_add_all(&root->doc->notes, &values->notes);
}
