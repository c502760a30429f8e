#include "features/stat/view_counters.h"

#include <stdio.h>

#include "base/units.h"

#define TIME_WIDTH 10
#define NUMBER_WIDTH 17
#define ID_WIDTH 6
#define CORE_WIDTH 11
#define THREAD_WIDTH 23 /* a name, a dash and an id */

static const char *const status_names[] = {
	[COUNT_EXACT] = "counted",
	[COUNT_PARTIAL] = "partial",
	[COUNT_SCALED] = "scaled",
	[COUNT_NOT_COUNTED] = "not_counted",
	[COUNT_NOT_SUPPORTED] = "not_supported",
};

static const struct {
	const char *title;
	const char *heading;
} groupings[] = {
	[GROUP_CPU] = { "CPU", "By CPU" },    [GROUP_CORE] = { "Core", "By core" },
	[GROUP_DIE] = { "Die", "By die" },    [GROUP_SOCKET] = { "Socket", "By socket" },
	[GROUP_NODE] = { "Node", "By node" }, [GROUP_THREAD] = { "Thread", "By thread" },
};

struct group_label view_count_group_label(const struct count_row *row, enum grouping grouping)
{
	const struct machine_cpu *cpu = &row->topology;
	struct group_label label = { "" };
	size_t size = sizeof(label.text);

	if (grouping == GROUP_THREAD)
		snprintf(label.text, size, "%s-%d", row->thread, row->group_id);
	else if (grouping == GROUP_CORE)
		snprintf(label.text, size, "S%d-D%d-C%d", cpu->socket, cpu->die, cpu->core);
	else if (grouping == GROUP_DIE)
		snprintf(label.text, size, "S%d-D%d", cpu->socket, cpu->die);
	else if (grouping > GROUP_TOTAL)
		snprintf(label.text, size, "%s%d",
			 grouping == GROUP_CPU	    ? "CPU"
			 : grouping == GROUP_SOCKET ? "S"
						    : "N",
			 row->group_id);
	return label;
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

static struct value without_commas(struct value number)
{
	if (number.kind == VALUE_REAL && number.real >= 1000)
		number = value_count(round_saturating(number.real));
	if (number.kind == VALUE_COUNT)
		number.kind = VALUE_ID;
	return number;
}

struct value view_count_amount(const struct count_row *row, bool plain_numbers)
{
	if (row->counter->is_clock && has_value(row))
		return value_seconds(row->value);
	return plain_numbers ? without_commas(exact_amount(row)) : exact_amount(row);
}

static struct value per_second(const struct count_row *row, uint64_t ns, bool plain_numbers)
{
	double rate = view_count_rate(row, ns);

	if (row->counter->is_clock || string_equal(row->counter->unit.name, "ns") || isnan(rate))
		return value_missing("");
	return plain_numbers ? without_commas(value_real(rate)) : value_real(rate);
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

static void write_remark(const struct count_row *row, uint64_t ns, char *text, size_t size)
{
	const char *unit = row->counter->is_clock ? NULL : unit_of(row->counter);

	text[0] = '\0';
	if (row->status == COUNT_SCALED || row->status == COUNT_PARTIAL)
		snprintf(text, size, "%s%s%s %s of the time", unit ? unit : "", unit ? ", " : "",
			 row->status == COUNT_SCALED ? "scaled from" : "counted for",
			 format_percent(running_share(row)).text);
	else if (row->status == COUNT_EXACT && row->counter->is_clock && ns)
		snprintf(text, size, "%.2f CPUs", view_count_rate(row, ns));
	else if (row->status == COUNT_EXACT && unit)
		string_copy(text, size, unit);
}

static const struct doc_column group_columns[] = {
	{ "cpu", "CPU", DOC_OPTIONAL },
	{ "socket", "Socket", DOC_OPTIONAL },
	{ "die", "Die", DOC_OPTIONAL | DOC_CSV_LAST },
	{ "core", "Core", DOC_OPTIONAL | DOC_CSV_LAST },
	{ "node", "Node", DOC_OPTIONAL },
	{ "thread", "Thread", DOC_OPTIONAL },
	{ "thread_name", "Name", DOC_OPTIONAL | DOC_SHRINKS },
};

static void add_group_cells(struct doc_node *table, enum grouping grouping,
			    const struct count_row *row)
{
	bool has_die = grouping == GROUP_CORE || grouping == GROUP_DIE;
	struct value id = value_id(row->group_id);

	doc_row(table, value_if(grouping == GROUP_CPU, id),
		has_die ? value_id(row->topology.socket) : value_if(grouping == GROUP_SOCKET, id),
		value_if(has_die, value_id(row->topology.die)),
		value_if(grouping == GROUP_CORE, value_id(row->topology.core)),
		value_if(grouping == GROUP_NODE, id), value_if(grouping == GROUP_THREAD, id),
		value_text(row->thread));
}

static const struct doc_column count_columns[] = {
	{ "name", "Event", DOC_SHRINKS },
	{ "value" },
	{ "unit" },
	{ "status" },
	{ "per_second" },
	{ "raw_value" },
	{ "enabled_ns" },
	{ "running_ns" },
	{ "running_share" },
	{ "spread", NULL, DOC_CSV_LAST },
	{ NULL, "Count" },
	{ NULL, "Spread", DOC_OPTIONAL },
	{ NULL, "Per second", DOC_SPARE },
	{ NULL, "" },
};

static struct value describe_spread(struct doc_node *node, double spread)
{
	return value_text(isnan(spread) ? NULL : doc_format(node, "+- %.2f%%", 100 * spread));
}

static void add_count_cells(struct doc_node *table, const struct count_row *row, uint64_t ns,
			    bool plain_numbers)
{
	bool is_clock = row->counter->is_clock, was_read = row->counter->is_supported;
	double rate = view_count_rate(row, ns);
	double spread = row->has_spread && has_value(row) ? row->spread : NAN;
	char remark[128];

	write_remark(row, ns, remark, sizeof(remark));
	doc_row(table, value_text(row->counter->name), exact_amount(row),
		value_text(unit_of(row->counter)), value_text(status_names[row->status]),
		value_real(is_clock ? rate * 1e9 : rate),
		value_if(has_value(row), value_count(row->raw.value)),
		value_if(was_read, value_count(row->raw.enabled_ns)),
		value_if(was_read, value_count(row->raw.running_ns)),
		value_share(running_share(row)), value_share(spread),
		view_count_amount(row, plain_numbers), describe_spread(table, spread),
		per_second(row, ns, plain_numbers), value_text(remark));
}

struct doc_node *view_counters_intervals(struct doc_node *root)
{
	struct doc_node *table =
		doc_table_of(root, "intervals", NULL, &(struct doc_column){ "time" }, 1);

	doc_add_columns(table, group_columns, ARRAY_SIZE(group_columns));
	doc_add_columns(table, count_columns, ARRAY_SIZE(count_columns));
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
		add_group_cells(intervals, values->grouping, row);
		add_count_cells(intervals, row, values->round_ns, false);
	}
}

static void add_times(struct doc_node *root, const struct counter_values *values,
		      const struct run_series *series)
{
	const struct cpu_time *cpu = &series->cpu_time;
	double spread = moments_spread(&series->elapsed);
	size_t runs = series->elapsed.count;

	doc_field(root, "run_count", runs > 1 ? "Mean of runs" : NULL, value_count(runs));
	doc_field(root, "duration", "Elapsed", value_seconds(values->elapsed_ns));
	doc_field(root, "duration_spread", NULL, value_share(spread));
	if (runs > 1)
		doc_field(root, NULL, "Its spread", describe_spread(root, spread));
	doc_field(root, "user_time", cpu->is_known ? "User time" : NULL,
		  value_if(cpu->is_known, value_seconds(cpu->user_ns / runs)));
	doc_field(root, "system_time", cpu->is_known ? "System time" : NULL,
		  value_if(cpu->is_known, value_seconds(cpu->system_ns / runs)));
}

static void add_runs(struct doc_node *root, const struct run_series *series, bool is_shown)
{
	static const struct doc_column columns[] = { { "run", "Run" }, { "duration", "Elapsed" } };
	struct doc_node *table = doc_table(root, "runs", is_shown ? "Each run" : NULL, columns);

	for (size_t run = 0; run < series->elapsed_ns.count; run++)
		doc_row(table, value_count(run + 1), value_seconds(series->elapsed_ns.items[run]));
}

void view_counters(struct doc_node *root, const struct counter_values *values,
		   const struct run_series *series, const struct counter_style *style,
		   const char *target)
{
	struct doc_node *table;

	doc_field(root, "target", *target ? "Counted" : NULL, value_text(*target ? target : NULL));
	add_times(root, values, series);
	doc_field(root, "grouping", NULL, value_text(grouping_name(values->grouping)));

	table = doc_table(root, "rows", groupings[values->grouping].heading, group_columns);
	doc_add_columns(table, count_columns, ARRAY_SIZE(count_columns));
	vec_foreach(row, &values->rows) {
		add_group_cells(table, values->grouping, row);
		add_count_cells(table, row, values->elapsed_ns, style->plain_numbers);
	}

	table = doc_table(root, "counters", "In total", count_columns);
	vec_foreach(row, &values->totals)
		add_count_cells(table, row, values->elapsed_ns, style->plain_numbers);
	add_runs(root, series, style->lists_runs);
}

static int name_width(const struct counter_values *values)
{
	size_t width = strlen("Event");

	vec_foreach(counter, &values->counters)
		width = MAX_OF(width, strlen(counter->name));
	return (int)width;
}

/* A negative @width aligns to the left, as in printf(). */
static void add_cell(struct buffer *out, int width, struct value value)
{
	struct buffer text = { 0 };

	value_format_human(value, &text);
	buffer_printf(out, "  %*s", width, buffer_string(&text));
	out->failed |= text.failed;
	buffer_free(&text);
}

static void end_line(struct buffer *out)
{
	while (out->size && out->data[out->size - 1] == ' ')
		buffer_truncate(out, out->size - 1);
	buffer_add_char(out, '\n');
}

/* Rows are written as they come, so their columns cannot be fitted to what follows. */
void view_counters_interval_text(const struct counter_values *values,
				 const struct counter_style *style, struct buffer *out)
{
	enum grouping grouping = values->grouping;
	const char *title = groupings[grouping].title;
	bool is_labelled =
		grouping == GROUP_THREAD || grouping == GROUP_CORE || grouping == GROUP_DIE;
	int group_width = grouping == GROUP_THREAD ? -THREAD_WIDTH
			  : is_labelled		   ? -CORE_WIDTH
						   : ID_WIDTH;
	int width = name_width(values);
	char text[96];

	if (values->rounds == 1 || style->repeats_header) {
		buffer_printf(out, "%*s", TIME_WIDTH, "Seconds");
		if (title)
			add_cell(out, group_width, value_text(title));
		buffer_printf(out, "  %-*s  %*s  %*s\n", width, "Event", NUMBER_WIDTH, "Count",
			      NUMBER_WIDTH, "Per second");
	}
	vec_foreach(row, &values->rows) {
		struct group_label label = view_count_group_label(row, grouping);

		buffer_printf(out, "%*.3f", TIME_WIDTH, (double)values->elapsed_ns / 1e9);
		if (title)
			add_cell(out, group_width,
				 is_labelled ? value_text(label.text) : value_id(row->group_id));
		add_cell(out, -width, value_text(row->counter->name));
		add_cell(out, NUMBER_WIDTH, view_count_amount(row, style->plain_numbers));
		add_cell(out, NUMBER_WIDTH,
			 per_second(row, values->round_ns, style->plain_numbers));
		write_remark(row, values->round_ns, text, sizeof(text));
		add_cell(out, 0, value_text(text));
		end_line(out);
	}
}
