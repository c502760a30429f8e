#include "features/usage/view_usage.h"

#include <stdio.h>

#include "base/units.h"

#define SECONDS_PER_MINUTE 60
#define NS_PER_HOUR (3600.0 * NS_PER_SEC)

static const char *const counter_titles[KERNEL_TREND_COUNTERS] = {
	[KERNEL_TREND_KERNEL] = "Kernel",
	[KERNEL_TREND_SLAB_RECLAIMABLE] = "Reclaimable slab",
	[KERNEL_TREND_SLAB_UNRECLAIMABLE] = "Unreclaimable slab",
	[KERNEL_TREND_PAGE_TABLES] = "Page tables",
	[KERNEL_TREND_KERNEL_STACKS] = "Stacks",
	[KERNEL_TREND_VMALLOC] = "vmalloc",
	[KERNEL_TREND_PER_CPU] = "Per-CPU",
	[KERNEL_TREND_OTHER] = "Other used memory",
};

static int64_t change_of(const struct kernel_trend *trend)
{
	return (int64_t)(trend->last - trend->first);
}

static struct short_text per_minute(const struct kernel_trend *trend)
{
	return format_size(round_saturating(fabs(trend->per_second) * SECONDS_PER_MINUTE));
}

void view_kernel_trend_line(const struct kernel_history *history, struct buffer *out)
{
	static const char format[] = "%9s %11s %11s %11s %11s %11s %12s\n";
	const struct memory_counters *now = &vec_last(&history->readings)->machine;
	uint64_t kernel = memory_counters_kernel(now);
	uint64_t at_first = memory_counters_kernel(&history->readings.items[0].machine);
	struct buffer change = { 0 };
	char seconds[32];

	if (history->taken == 1)
		buffer_printf(out, format, "Seconds", "Free", "Anonymous", "Page cache",
			      "Unrecl slab", "Kernel", "Its change");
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

static void add_headline(struct doc_node *section, const struct kernel_history *history,
			 const struct kernel_trend *kernel)
{
	uint64_t ns = kernel_history_duration(history);
	struct short_text watched = format_duration(ns);

	if (kernel->verdict == KERNEL_TREND_GROWING || kernel->verdict == KERNEL_TREND_SHRINKING)
		doc_paragraph(section,
			      "Kernel memory is %s: by %s a minute, throughout the %s watched.",
			      kernel_trend_verdict_name(kernel->verdict), per_minute(kernel).text,
			      watched.text);
	else if (kernel->verdict == KERNEL_TREND_LEVEL)
		doc_paragraph(
			section,
			"Kernel memory is level: its floor stayed within %s for %s. Growth of under %s an hour may need a longer watch to show.",
			format_size(kernel->tolerance).text, watched.text,
			format_size(round_saturating((double)kernel->tolerance * NS_PER_HOUR /
						     (double)ns))
				.text);
	else if (ns < KERNEL_TREND_LEVEL_MIN_NS || history->readings.count < KERNEL_TREND_STRETCHES)
		doc_paragraph(
			section,
			"Kernel memory was watched too briefly to tell: %s. Watch for at least %d seconds and %d readings.",
			watched.text, (int)(KERNEL_TREND_LEVEL_MIN_NS / NS_PER_SEC),
			KERNEL_TREND_STRETCHES);
	else
		doc_paragraph(
			section,
			"Kernel memory was watched too briefly to tell: in %s it moved, but not steadily one way. Watch for several times as long.",
			watched.text);
}

/* A part may grow while the sum does not, as when a leak pushes the caches out. */
static void add_advice(struct doc_node *section, const struct kernel_trend *trends)
{
	bool any = trends[KERNEL_TREND_KERNEL].verdict == KERNEL_TREND_GROWING;

	for (enum kernel_trend_counter counter = KERNEL_TREND_KERNEL + 1;
	     counter < KERNEL_TREND_COUNTERS; counter++) {
		const char *remark = "";

		if (trends[counter].verdict != KERNEL_TREND_GROWING)
			continue;
		if (counter == KERNEL_TREND_SLAB_RECLAIMABLE)
			remark =
				" That is cache, which the kernel gives back when memory runs short.";
		else if (counter == KERNEL_TREND_OTHER)
			remark =
				" That is pages which drivers and sockets hold, or free ones which CPUs keep at hand.";
		doc_paragraph(section, "%s: growing by %s a minute.%s", counter_titles[counter],
			      per_minute(&trends[counter]).text, remark);
		any = true;
	}
	if (any)
		doc_paragraph(
			section,
			"To find the call site: sudo memtype kmem --slab --page record --duration 10s && sudo memtype kmem --slab --page --caller stat");
}

static void add_trend(struct doc_node *table, enum kernel_trend_counter counter, const char *type,
		      const struct kernel_trend *trend)
{
	const char *verdict = kernel_trend_verdict_name(trend->verdict);

	doc_row(table, value_text(kernel_trend_counter_name(counter)), value_text(type),
		value_text(type ? doc_format(table, "Kernel in %s", type)
				: counter_titles[counter]),
		value_bytes(trend->first), value_bytes(trend->last),
		value_signed_bytes(change_of(trend)), value_real(trend->per_second),
		value_text(verdict),
		value_text(trend->verdict == KERNEL_TREND_TOO_BRIEF ? "cannot tell" : verdict));
	doc_indent(table, counter > KERNEL_TREND_KERNEL && counter <= KERNEL_TREND_KERNEL_STACKS);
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
	};
	struct doc_node *table = doc_table(section, "trends", "", columns, ARRAY_SIZE(columns));

	if (!history)
		return;
	for (enum kernel_trend_counter counter = 0; counter < KERNEL_TREND_COUNTERS; counter++)
		add_trend(table, counter, NULL, &trends[counter]);
	for (size_t i = 0; i < history->types.count; i++) {
		struct kernel_trend trend = kernel_trend(history, KERNEL_TREND_KERNEL, i);

		add_trend(table, KERNEL_TREND_KERNEL,
			  memory_type_name(types, history->types.items[i]), &trend);
	}
}

static struct doc_node *begin_readings(struct doc_node *section, const char *key)
{
	static const struct doc_column columns[] = {
		{ "seconds" }, { "type" }, { "used_bytes" }, { "free_bytes" }
	};
	struct doc_node *table = doc_table(section, key, NULL, columns, ARRAY_SIZE(columns));

	view_counter_columns(table);
	return table;
}

static void add_reading(struct doc_node *table, uint64_t time, const char *type,
			const struct memory_counters *counters)
{
	bool known = counters->bytes[MEMSTAT_TOTAL];

	doc_row(table, value_seconds(time), value_text(type),
		value_if(known, value_bytes(memory_counters_used(counters))),
		value_if(known, value_bytes(counters->bytes[MEMSTAT_FREE])));
	view_counter_cells(table, counters, known);
}

static void add_readings(struct doc_node *section, const struct kernel_history *history,
			 const struct memory_types *types)
{
	struct doc_node *of_machine = begin_readings(section, "readings");
	struct doc_node *by_type = begin_readings(section, "type_readings");

	if (!history)
		return;
	vec_foreach(reading, &history->readings) {
		add_reading(of_machine, reading->time, NULL, &reading->machine);
		for (size_t i = 0; i < history->types.count; i++)
			add_reading(by_type, reading->time,
				    memory_type_name(types, history->types.items[i]),
				    &reading->types[i]);
	}
}

void view_kernel_trend(struct doc_node *root, const struct kernel_history *history,
		       const struct memory_types *types)
{
	struct doc_node *section = doc_section(root, "growth", history ? "" : NULL);
	struct kernel_trend trends[KERNEL_TREND_COUNTERS] = { 0 };

	for (enum kernel_trend_counter counter = 0; history && counter < KERNEL_TREND_COUNTERS;
	     counter++)
		trends[counter] = kernel_trend(history, counter, KERNEL_TREND_MACHINE);
	doc_field(section, "verdict", NULL,
		  value_if(history, value_text(kernel_trend_verdict_name(
					    trends[KERNEL_TREND_KERNEL].verdict))));
	doc_field(section, "seconds", NULL,
		  history ? value_seconds(kernel_history_duration(history)) : value_null());
	add_trends(section, history, trends, types);
	if (history) {
		add_headline(section, history, &trends[KERNEL_TREND_KERNEL]);
		add_advice(section, trends);
	}
	add_readings(section, history, types);
}
