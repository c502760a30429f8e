#include "features/usage/view_usage.h"

#include <stdio.h>

#include "base/units.h"

#define TRACE_ADVICE                                                                               \
	"to find the caller, run: sudo memtype kmem record -g --duration 10 && sudo memtype kmem stat"

static const char *const verdict_names[] = { "too_brief", "level", "growing", "shrinking" };

static const char *counter_name(enum kernel_trend_counter counter)
{
	const struct kernel_trend_spec *spec = &kernel_trend_specs[counter];

	return spec->name ? spec->name : memory_stat_name(spec->stat);
}

static struct short_text per_minute(const struct kernel_trend *trend)
{
	return format_size(round_saturating(fabs(trend->per_second) * SECONDS_PER_MINUTE));
}

void view_kernel_trend_line(const struct kernel_history *history, struct buffer *out)
{
	static const char format[] = "%9s %11s %11s %11s %11s %11s %12s\n";
	const struct memory_counters *now = &vec_last(&history->readings)->machine;
	uint64_t kernel = kernel_trend_value(now, KERNEL_TREND_ALL);
	uint64_t at_first =
		kernel_trend_value(&history->readings.items[0].machine, KERNEL_TREND_ALL);
	struct buffer change = { 0 };
	char seconds[32];

	if (history->taken == 1)
		buffer_printf(out, format, "Seconds", "Free", "Anonymous", "Page cache",
			      "Unrecl slab", "All kernel", "Its change");
	snprintf(seconds, sizeof(seconds), "%.1f",
		 (double)kernel_history_duration(history) / NS_PER_SEC);
	value_format_human(value_signed_bytes((int64_t)(kernel - at_first)), &change);
	buffer_printf(out, format, seconds, format_size(now->bytes[MEMSTAT_FREE]).text,
		      format_size(now->bytes[MEMSTAT_ANONYMOUS]).text,
		      format_size(now->bytes[MEMSTAT_PAGE_CACHE]).text,
		      format_size(now->bytes[MEMSTAT_SLAB_UNRECLAIMABLE]).text,
		      format_size(kernel).text, buffer_string(&change));
	out->failed |= change.failed;
	buffer_free(&change);
}

static void add_dying_cgroups(struct doc_node *section, const struct kernel_history *history,
			      const struct kernel_verdict *verdict)
{
	int64_t first = history->taken ? history->readings.items[0].dying_cgroups : -1;
	int64_t last = history->taken ? vec_last(&history->readings)->dying_cgroups : -1;

	doc_field(
		section, "new_dying_cgroups", NULL,
		value_if(first >= 0 && last >= 0, value_count((uint64_t)MAX_OF(last - first, 0))));
	if (verdict->dying_cgroups_pile_up)
		doc_paragraph(
			section,
			"Dying cgroups rose from %s to %s. They have been removed, but each holds slab and per-CPU memory until the pages charged to it are reclaimed.",
			format_count((uint64_t)first).text, format_count((uint64_t)last).text);
}

static void add_no_verdict(struct doc_node *section, const struct kernel_history *history)
{
	uint64_t ns = kernel_history_duration(history);

	if (ns < KERNEL_TREND_LEVEL_MIN_NS || history->readings.count < KERNEL_TREND_STRETCHES)
		doc_paragraph(
			section,
			"Kernel memory was watched too briefly to tell: %s. Watch for at least %d seconds and %d readings.",
			format_duration(ns).text, (int)(KERNEL_TREND_LEVEL_MIN_NS / NS_PER_SEC),
			KERNEL_TREND_STRETCHES);
	else
		doc_paragraph(
			section,
			"Kernel memory was watched too briefly to tell: in %s it moved, but not steadily one way. Watch for several times as long.",
			format_duration(ns).text);
}

static void add_sentence(struct doc_node *section, const struct kernel_history *history,
			 const struct kernel_verdict *verdict)
{
	const struct kernel_trend *trend = &verdict->trends[verdict->decisive];
	const char *part = kernel_trend_specs[verdict->main_part].in_sentence;
	const char *advice = kernel_trend_specs[verdict->main_part].advice;

	switch (trend->verdict) {
	case KERNEL_TREND_GROWING:
		doc_paragraph(section, "Kernel memory is growing by %s a minute%s in %s; %s",
			      per_minute(trend).text,
			      verdict->decisive == KERNEL_TREND_ALL ? ", mostly" : "", part,
			      advice ? advice : TRACE_ADVICE);
		break;
	case KERNEL_TREND_SHRINKING:
		doc_paragraph(section, "Kernel memory is shrinking by %s a minute, mostly in %s.",
			      per_minute(trend).text, part);
		break;
	case KERNEL_TREND_LEVEL:
		doc_paragraph(
			section,
			"Kernel memory is level: its floor stayed within %s for %s, so any growth is under %s an hour.",
			format_size(trend->tolerance).text,
			format_duration(kernel_history_duration(history)).text,
			format_size(verdict->hidden_per_hour).text);
		break;
	default:
		add_no_verdict(section, history);
	}
}

/* What a row is about. Both are NULL for the whole machine. */
struct row_type {
	const char *name, *tier;
};

static struct row_type row_type_of(const struct memory_types *types, uint32_t type)
{
	return (struct row_type){ memory_type_name(types, type),
				  memory_type_tier_name(types, type) };
}

static void add_trend(struct doc_node *table, enum kernel_trend_counter counter,
		      struct row_type type, const struct kernel_trend *trend)
{
	const char *verdict = verdict_names[trend->verdict];

	doc_row(table, value_text(counter_name(counter)), value_text(type.name),
		value_text(type.name ? doc_format(table, "%s in %s",
						  counter == KERNEL_TREND_ALL ? "All" : "Named",
						  type.name)
				     : kernel_trend_specs[counter].title),
		value_bytes(trend->first), value_bytes(trend->last),
		value_signed_bytes((int64_t)(trend->last - trend->first)),
		value_real(trend->per_second), value_text(verdict),
		value_text(trend->verdict == KERNEL_TREND_TOO_BRIEF ? "cannot tell" : verdict),
		value_text(type.tier));
	doc_indent(table,
		   (counter > KERNEL_TREND_KERNEL && counter <= KERNEL_TREND_KERNEL_STACKS) ||
			   counter > KERNEL_TREND_ALL);
}

static void add_trends(struct doc_node *section, const struct kernel_history *history,
		       const struct kernel_trend *trends, const struct memory_types *types)
{
	static const struct doc_column columns[] = {
		{ "counter" },
		{ "type" },
		{ NULL, "Counter", DOC_SHRINKS },
		{ "first_bytes", "First" },
		{ "last_bytes", "Last" },
		{ "change_bytes", "Change" },
		{ "bytes_per_second" },
		{ "verdict" },
		{ NULL, "Verdict" },
		{ "tier", NULL, DOC_CSV_LAST },
	};
	struct doc_node *table = doc_table(section, "trends", "", columns);

	if (!history->taken)
		return;
	for (enum kernel_trend_counter counter = 0; counter < KERNEL_TREND_COUNTERS; counter++)
		if (counter <= KERNEL_TREND_ALL || trends[counter].first || trends[counter].last)
			add_trend(table, counter, (struct row_type){ 0 }, &trends[counter]);
	for (size_t i = 0; i < history->types.count; i++) {
		struct row_type type = row_type_of(types, history->types.items[i]);
		struct kernel_trend named = kernel_trend(history, KERNEL_TREND_KERNEL, i);
		struct kernel_trend all = kernel_trend(history, KERNEL_TREND_ALL, i);

		add_trend(table, KERNEL_TREND_KERNEL, type, &named);
		add_trend(table, KERNEL_TREND_ALL, type, &all);
	}
}

static struct doc_node *begin_readings(struct doc_node *section, const char *key)
{
	static const struct doc_column columns[] = {
		{ "seconds" },
		{ "type" },
		{ "used_bytes" },
		{ "free_bytes" },
		{ "tier", NULL, DOC_CSV_LAST },
	};
	struct doc_node *table = doc_table(section, key, NULL, columns);

	view_counter_columns(table);
	return table;
}

static void add_reading(struct doc_node *table, uint64_t time, struct row_type type,
			const struct memory_counters *counters)
{
	bool known = counters->bytes[MEMSTAT_TOTAL];

	doc_row(table, value_seconds(time), value_text(type.name),
		value_if(known, value_bytes(memory_counters_used(counters))),
		value_if(known, value_bytes(counters->bytes[MEMSTAT_FREE])), value_text(type.tier));
	view_counter_cells(table, counters, known);
}

static void add_readings(struct doc_node *section, const struct kernel_history *history,
			 const struct memory_types *types)
{
	struct doc_node *of_machine = begin_readings(section, "readings");
	struct doc_node *by_type = begin_readings(section, "type_readings");

	vec_foreach(reading, &history->readings) {
		add_reading(of_machine, reading->time, (struct row_type){ 0 }, &reading->machine);
		for (size_t i = 0; i < history->types.count; i++)
			add_reading(by_type, reading->time,
				    row_type_of(types, history->types.items[i]),
				    &reading->types[i]);
	}
}

void view_kernel_trend(struct doc_node *root, const struct kernel_history *history,
		       const struct memory_types *types)
{
	bool is_watched = history->taken;
	struct doc_node *section = doc_section(root, "growth", is_watched ? "" : NULL);
	struct kernel_verdict verdict =
		is_watched ? kernel_verdict(history) : (struct kernel_verdict){ 0 };
	const struct kernel_trend *trend = &verdict.trends[verdict.decisive];
	bool moves =
		trend->verdict == KERNEL_TREND_GROWING || trend->verdict == KERNEL_TREND_SHRINKING;

	doc_field(section, "verdict", NULL,
		  value_if(is_watched, value_text(verdict_names[trend->verdict])));
	doc_field(section, "seconds", NULL,
		  value_if(is_watched, value_seconds(kernel_history_duration(history))));
	doc_field(section, "bytes_per_second", NULL,
		  value_if(moves, value_real(trend->per_second)));
	doc_field(section, "part", NULL,
		  value_if(moves, value_text(counter_name(verdict.main_part))));
	add_trends(section, history, verdict.trends, types);
	add_sentence(section, history, &verdict);
	add_dying_cgroups(section, history, &verdict);
	add_readings(section, history, types);
}
