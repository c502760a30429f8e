/* Rows that are written as they come, so their columns cannot be fitted to what follows. */
#include "features/stat/view_counters.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

#define TIME_WIDTH 10
#define NUMBER_WIDTH 17
#define ID_WIDTH 6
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

static void name_thread(const struct count_row *row, char *text, size_t size)
{
	snprintf(text, size, "%s-%d", row->thread, row->group_id);
}

void view_counters_interval_text(const struct counter_values *values, struct buffer *out)
{
	const char *group_id = view_count_group_title(values->grouping);
	int place_width = values->grouping == GROUP_THREAD ? -THREAD_WIDTH : ID_WIDTH;
	int width = name_width(values);
	char text[96];

	if (values->rounds == 1) {
		buffer_printf(out, "%*s", TIME_WIDTH, "Seconds");
		if (group_id)
			add_cell(out, place_width, value_text(group_id));
		buffer_printf(out, "  %-*s  %*s  %*s\n", width, "Event", NUMBER_WIDTH, "Count",
			      NUMBER_WIDTH, "Per second");
	}
	vec_foreach(row, &values->rows) {
		double rate = view_count_rate(row, values->round_ns);

		buffer_printf(out, "%*.3f", TIME_WIDTH, (double)values->elapsed_ns / 1e9);
		if (row->thread)
			name_thread(row, text, sizeof(text));
		if (group_id)
			add_cell(out, place_width,
				 row->thread ? value_text(text) : value_id(row->group_id));
		add_cell(out, -width, value_text(row->counter->name));
		add_cell(out, NUMBER_WIDTH, view_count_amount(row));
		add_cell(out, NUMBER_WIDTH,
			 row->counter->is_clock || isnan(rate) ? value_text("") : value_real(rate));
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

static void add_place(struct buffer *out, enum grouping grouping, const struct count_row *row,
		      const char *separator)
{
	char thread[64];

	if (grouping == GROUP_CPU) {
		buffer_printf(out, "CPU%d%s", row->group_id, separator);
	} else if (grouping == GROUP_SOCKET || grouping == GROUP_NODE) {
		buffer_printf(out, "%c%d%s%u%s", grouping == GROUP_SOCKET ? 'S' : 'N',
			      row->group_id, separator, row->cpus, separator);
	} else if (row->thread) {
		name_thread(row, thread, sizeof(thread));
		add_name(out, thread, separator);
	}
}

static void add_amount(struct buffer *out, const struct count_row *row, const char *separator)
{
	const struct counter *counter = row->counter;
	struct value amount = view_count_amount(row);

	if (amount.kind == VALUE_NULL)
		value_format_human(amount, out);
	else if (amount.kind == VALUE_COUNT)
		value_format_exact(amount, out);
	else
		buffer_printf(out, "%.2f",
			      counter->is_clock ? (double)row->value / 1e6 : amount.real);
	buffer_add_string(out, separator);
	add_name(out, counter->is_clock ? "msec" : counter->unit.name, separator);
}

void view_counters_separated(const struct counter_values *values, const struct count_rows *rows,
			     bool is_interval, const char *separator, struct buffer *out)
{
	vec_foreach(row, rows) {
		double rate =
			view_count_rate(row, is_interval ? values->round_ns : values->elapsed_ns);
		const struct count *raw = &row->raw;
		double percent = raw->running_ns < raw->enabled_ns
					 ? 100 * (double)raw->running_ns / (double)raw->enabled_ns
					 : 100;

		if (is_interval) {
			value_format_exact(value_seconds(values->elapsed_ns), out);
			buffer_add_string(out, separator);
		}
		add_place(out, values->grouping, row, separator);
		add_amount(out, row, separator);
		add_name(out, row->counter->name, separator);
		buffer_printf(out, "%" PRIu64 "%s%.2f%s", raw->running_ns, separator,
			      row->status == COUNT_SCALED ? fmin(percent, 99.99) : percent,
			      separator);
		if (isnan(rate))
			buffer_printf(out, "%s\n", separator);
		else
			buffer_printf(out, "%.3f%s%s\n", rate, separator,
				      row->counter->is_clock ? "CPUs utilized" : "/sec");
	}
}
