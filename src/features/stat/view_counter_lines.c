/* Rows that are written as they come, so their columns cannot be fitted to what follows. */
#include "features/stat/view_counters.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

#define TIME_WIDTH 10
#define NUMBER_WIDTH 17
#define ID_WIDTH 6
#define CORE_WIDTH 11
#define THREAD_WIDTH 23 /* a name, a dash and an id */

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

void view_counters_interval_text(const struct counter_values *values,
				 const struct counter_style *style, struct buffer *out)
{
	enum grouping grouping = values->grouping;
	const char *title = view_count_group_title(grouping);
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
			 view_count_per_second(row, values->round_ns, style->plain_numbers));
		view_count_remark(row, values->round_ns, text, sizeof(text));
		add_cell(out, 0, value_text(text));
		end_line(out);
	}
}

/* A name stays one field, and stays text in a spreadsheet. */
static void add_name(struct buffer *out, const char *name, const char *separator)
{
	struct buffer safe = { 0 };
	bool quoted;

	if (strspn(name + strspn(name, " "), "=+-@"))
		buffer_add_char(&safe, '\'');
	text_escape(&safe, name);
	quoted = strstr(buffer_string(&safe), separator) || strchr(buffer_string(&safe), '"');
	buffer_add_string(out, quoted ? "\"" : "");
	for (const char *at = buffer_string(&safe); *at; at++) {
		if (*at == '"')
			buffer_add_char(out, '"');
		buffer_add_char(out, *at);
	}
	buffer_printf(out, "%s%s", quoted ? "\"" : "", separator);
	out->failed |= safe.failed;
	buffer_free(&safe);
}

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

double view_count_percent_running(const struct count_row *row)
{
	const struct count *raw = &row->raw;
	double percent = raw->running_ns < raw->enabled_ns
				 ? 100 * (double)raw->running_ns / (double)raw->enabled_ns
				 : 100;

	return row->status == COUNT_SCALED || row->status == COUNT_PARTIAL ? fmin(percent, 99.99)
									   : percent;
}

double view_count_in_unit(const struct count_row *row)
{
	return (double)row->value * (row->counter->is_clock ? 1e-6 : row->counter->unit.scale);
}

const char *view_count_unit(const struct count_row *row)
{
	return row->counter->is_clock ? "msec" : row->counter->unit.name;
}

static void add_amount(struct buffer *out, const struct count_row *row, const char *separator)
{
	struct value amount = view_count_amount(row, false);

	if (amount.kind == VALUE_NULL)
		value_format_human(amount, out);
	else if (amount.kind == VALUE_COUNT)
		value_format_exact(amount, out);
	else
		buffer_printf(out, "%.2f", view_count_in_unit(row));
	buffer_add_string(out, separator);
	add_name(out, view_count_unit(row), separator);
}

void view_counters_separated(const struct counter_values *values, const struct count_rows *rows,
			     enum line_span span, const char *separator, struct buffer *out)
{
	vec_foreach(row, rows) {
		double rate = view_count_rate(row, span == LINES_INTERVAL ? values->round_ns
									  : values->elapsed_ns);

		if (span == LINES_INTERVAL)
			value_format_exact(value_seconds(values->elapsed_ns), out);
		if (span != LINES_WHOLE_RUN)
			buffer_printf(out, "%s%s", span == LINES_SUMMARY ? "summary" : "",
				      separator);
		if (values->grouping > GROUP_TOTAL)
			add_name(out, view_count_group_label(row, values->grouping).text,
				 separator);
		if (grouping_joins_cpus(values->grouping))
			buffer_printf(out, "%u%s", row->cpus, separator);
		add_amount(out, row, separator);
		add_name(out, row->counter->name, separator);
		if (row->has_spread)
			buffer_printf(out, "%.2f%%%s", 100 * row->spread, separator);
		buffer_printf(out, "%" PRIu64 "%s%.2f%s", row->raw.running_ns, separator,
			      view_count_percent_running(row), separator);
		if (isnan(rate))
			buffer_printf(out, "%s\n", separator);
		else
			buffer_printf(out, "%.3f%s%s\n", rate, separator,
				      row->counter->is_clock ? "CPUs utilized" : "/sec");
	}
}
