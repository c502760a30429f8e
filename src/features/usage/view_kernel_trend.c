#include "features/usage/view_usage.h"

#include <stdio.h>

#include "base/units.h"

#define SECONDS_PER_MINUTE 60
#define NS_PER_HOUR (3600.0 * NS_PER_SEC)

static const char *const counter_titles[WATCH_COUNTERS] = {
	[WATCH_KERNEL] = "Kernel",
	[WATCH_SLAB_RECLAIMABLE] = "Reclaimable slab",
	[WATCH_SLAB_UNRECLAIMABLE] = "Unreclaimable slab",
	[WATCH_PAGE_TABLES] = "Page tables",
	[WATCH_KERNEL_STACKS] = "Stacks",
	[WATCH_VMALLOC] = "vmalloc",
	[WATCH_PER_CPU] = "Per-CPU",
	[WATCH_OTHER] = "Other used memory",
};

static int64_t change_of(const struct watch_trend *trend)
{
	return (int64_t)(trend->last - trend->first);
}

static struct short_text per_minute(const struct watch_trend *trend)
{
	return format_size(round_saturating(fabs(trend->per_second) * SECONDS_PER_MINUTE));
}

void view_watch_line(const struct watch *watch, struct buffer *out)
{
	static const char format[] = "%9s %11s %11s %11s %11s %11s %12s\n";
	const struct memory_counters *now = &vec_last(&watch->readings)->machine;
	uint64_t kernel = memory_counters_kernel(now);
	uint64_t at_first = memory_counters_kernel(&watch->readings.items[0].machine);
	struct buffer change = { 0 };
	char seconds[32];

	if (watch->taken == 1)
		buffer_printf(out, format, "Seconds", "Free", "Anonymous", "Page cache",
			      "Unrecl slab", "Kernel", "Its change");
	snprintf(seconds, sizeof(seconds), "%.1f", (double)watch_duration(watch) / NS_PER_SEC);
	value_format_human(value_signed_bytes((int64_t)(kernel - at_first)), &change);
	buffer_printf(out, format, seconds, format_size(now->bytes[MEMSTAT_FREE]).text,
		      format_size(now->bytes[MEMSTAT_ANONYMOUS]).text,
		      format_size(now->bytes[MEMSTAT_PAGE_CACHE]).text,
		      format_size(now->bytes[MEMSTAT_SLAB_UNRECLAIMABLE]).text,
		      format_size(kernel).text, buffer_string(&change));
	out->failed |= change.failed;
	buffer_free(&change);
}

static void add_headline(struct doc_node *section, const struct watch *watch,
			 const struct watch_trend *kernel)
{
	uint64_t ns = watch_duration(watch);
	struct short_text watched = format_duration(ns);

	if (kernel->verdict == WATCH_GROWING || kernel->verdict == WATCH_SHRINKING)
		doc_paragraph(
			section, "Kernel memory is %s: by %s a minute, throughout the %s watched.",
			watch_verdict_name(kernel->verdict), per_minute(kernel).text, watched.text);
	else if (kernel->verdict == WATCH_LEVEL)
		doc_paragraph(
			section,
			"Kernel memory is level: its floor stayed within %s for %s. Growth of under %s an hour may need a longer watch to show.",
			format_size(kernel->tolerance).text, watched.text,
			format_size(round_saturating((double)kernel->tolerance * NS_PER_HOUR /
						     (double)ns))
				.text);
	else if (ns < WATCH_LEVEL_MIN_NS || watch->readings.count < WATCH_STRETCHES)
		doc_paragraph(
			section,
			"Kernel memory was watched too briefly to tell: %s. Watch for at least %d seconds and %d readings.",
			watched.text, (int)(WATCH_LEVEL_MIN_NS / NS_PER_SEC), WATCH_STRETCHES);
	else
		doc_paragraph(
			section,
			"Kernel memory was watched too briefly to tell: in %s it moved, but not steadily one way. Watch for several times as long.",
			watched.text);
}

/* A part may grow while the sum does not, as when a leak pushes the caches out. */
static void add_advice(struct doc_node *section, const struct watch_trend *trends)
{
	bool any = trends[WATCH_KERNEL].verdict == WATCH_GROWING;

	for (enum watch_counter counter = WATCH_KERNEL + 1; counter < WATCH_COUNTERS; counter++) {
		const char *remark = "";

		if (trends[counter].verdict != WATCH_GROWING)
			continue;
		if (counter == WATCH_SLAB_RECLAIMABLE)
			remark =
				" That is cache, which the kernel gives back when memory runs short.";
		else if (counter == WATCH_OTHER)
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

static void add_trend(struct doc_node *table, enum watch_counter counter, const char *type,
		      const struct watch_trend *trend)
{
	const char *verdict = watch_verdict_name(trend->verdict);

	doc_row(table, value_text(watch_counter_name(counter)), value_text(type),
		value_text(type ? doc_format(table, "Kernel in %s", type)
				: counter_titles[counter]),
		value_bytes(trend->first), value_bytes(trend->last),
		value_signed_bytes(change_of(trend)), value_real(trend->per_second),
		value_text(verdict),
		value_text(trend->verdict == WATCH_TOO_BRIEF ? "cannot tell" : verdict));
	doc_indent(table, counter > WATCH_KERNEL && counter <= WATCH_KERNEL_STACKS);
}

static void add_trends(struct doc_node *section, const struct watch *watch,
		       const struct watch_trend *trends, const struct memory_types *types)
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

	if (!watch)
		return;
	for (enum watch_counter counter = 0; counter < WATCH_COUNTERS; counter++)
		add_trend(table, counter, NULL, &trends[counter]);
	for (size_t i = 0; i < watch->types.count; i++) {
		struct watch_trend trend = watch_trend(watch, WATCH_KERNEL, i);

		add_trend(table, WATCH_KERNEL, memory_type_name(types, watch->types.items[i]),
			  &trend);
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

static void add_readings(struct doc_node *section, const struct watch *watch,
			 const struct memory_types *types)
{
	struct doc_node *of_machine = begin_readings(section, "readings");
	struct doc_node *by_type = begin_readings(section, "type_readings");

	if (!watch)
		return;
	vec_foreach(reading, &watch->readings) {
		add_reading(of_machine, reading->time, NULL, &reading->machine);
		for (size_t i = 0; i < watch->types.count; i++)
			add_reading(by_type, reading->time,
				    memory_type_name(types, watch->types.items[i]),
				    &reading->types[i]);
	}
}

void view_watch(struct doc_node *root, const struct watch *watch, const struct memory_types *types)
{
	struct doc_node *section = doc_section(root, "growth", watch ? "" : NULL);
	struct watch_trend trends[WATCH_COUNTERS] = { 0 };

	for (enum watch_counter counter = 0; watch && counter < WATCH_COUNTERS; counter++)
		trends[counter] = watch_trend(watch, counter, WATCH_MACHINE);
	doc_field(section, "verdict", NULL,
		  value_if(watch, value_text(watch_verdict_name(trends[WATCH_KERNEL].verdict))));
	doc_field(section, "seconds", NULL,
		  watch ? value_seconds(watch_duration(watch)) : value_null());
	add_trends(section, watch, trends, types);
	if (watch) {
		add_headline(section, watch, &trends[WATCH_KERNEL]);
		add_advice(section, trends);
	}
	add_readings(section, watch, types);
}
