/* The lines of perf stat -x and -j. Scripts match on their text, so the spacing is perf's too. */
#include "features/stat/view_counters.h"

#include <inttypes.h>

#include "base/text.h"
#include "output/render.h"

static void add_name(struct buffer *out, const char *name, const char *separator)
{
	render_csv_text(out, name, separator);
	buffer_add_string(out, separator);
}

static double percent_running(const struct count_row *row)
{
	const struct count *raw = &row->raw;
	double percent = raw->running_ns < raw->enabled_ns
				 ? 100 * (double)raw->running_ns / (double)raw->enabled_ns
				 : 100;

	return row->status == COUNT_SCALED || row->status == COUNT_PARTIAL ? fmin(percent, 99.99)
									   : percent;
}

static double in_unit(const struct count_row *row)
{
	return (double)row->value * (row->counter->is_clock ? 1e-6 : row->counter->unit.scale);
}

static const char *unit_name(const struct count_row *row)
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
		buffer_printf(out, "%.2f", in_unit(row));
	buffer_add_string(out, separator);
	add_name(out, unit_name(row), separator);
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
			      percent_running(row), separator);
		if (isnan(rate))
			buffer_printf(out, "%s\n", separator);
		else
			buffer_printf(out, "%.3f%s%s\n", rate, separator,
				      row->counter->is_clock ? "CPUs utilized" : "/sec");
	}
}

static void add_string(struct buffer *out, const char *key, const char *text)
{
	struct buffer safe = { 0 };

	text_escape(&safe, text);
	buffer_printf(out, "\"%s\" : \"", key);
	for (const char *at = buffer_string(&safe); *at; at++)
		buffer_printf(out, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
	buffer_add_string(out, "\", ");
	out->failed |= safe.failed;
	buffer_free(&safe);
}

static void add_group(struct buffer *out, enum grouping grouping, const struct count_row *row)
{
	if (grouping == GROUP_CPU)
		buffer_printf(out, "\"cpu\" : \"%d\", ", row->group_id);
	else if (grouping > GROUP_TOTAL)
		add_string(out, grouping_name(grouping),
			   view_count_group_label(row, grouping).text);
	if (grouping_joins_cpus(grouping))
		buffer_printf(out, "\"aggregate-number\" : %u, ", row->cpus);
}

static void add_value(struct buffer *out, const struct count_row *row)
{
	struct value amount = view_count_amount(row, false);

	if (amount.kind == VALUE_NULL)
		add_string(out, "counter-value", amount.text);
	else if (amount.kind == VALUE_COUNT)
		buffer_printf(out, "\"counter-value\" : \"%" PRIu64 ".000000\", ", row->value);
	else
		buffer_printf(out, "\"counter-value\" : \"%f\", ", in_unit(row));
}

/* perf gives a clock by elapsed time, and other events by CPU time if a clock was counted. */
static void add_metric(struct buffer *out, const struct count_row *row, uint64_t elapsed_ns,
		       uint64_t clock_ns)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	bool is_clock = row->counter->is_clock;
	double rate = view_count_rate(row, is_clock ? elapsed_ns : clock_ns);
	size_t unit = 0;

	for (; !is_clock && rate > 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		rate /= 1000;
	buffer_printf(out, "\"metric-value\" : %f, \"metric-unit\" : \"%s\"",
		      isfinite(rate) ? rate : 0,
		      !isfinite(rate) ? ""
		      : is_clock      ? "CPUs utilized"
				      : units[unit]);
}

void view_counters_json_lines(const struct counter_values *values, const struct count_rows *rows,
			      enum line_span span, const char *cgroup, struct buffer *out)
{
	vec_foreach(row, rows) {
		buffer_add_char(out, '{');
		if (span == LINES_INTERVAL)
			buffer_printf(out, "\"interval\" : %.9f, ",
				      (double)values->elapsed_ns / 1e9);
		add_group(out, values->grouping, row);
		add_value(out, row);
		add_string(out, "unit", unit_name(row));
		add_string(out, "event", row->counter->name);
		if (cgroup)
			add_string(out, "cgroup", cgroup);
		if (row->has_spread)
			buffer_printf(out, "\"variance\" : %.2f, ", 100 * row->spread);
		buffer_printf(out, "\"event-runtime\" : %" PRIu64 ", \"pcnt-running\" : %.2f, ",
			      row->raw.running_ns, percent_running(row));
		add_metric(out, row, span == LINES_INTERVAL ? values->round_ns : values->elapsed_ns,
			   count_rows_clock_ns(rows, row, values));
		buffer_add_string(out, "}\n");
	}
}
