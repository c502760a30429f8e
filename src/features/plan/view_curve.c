/* A plan's curve, and its need over time. */
#include "features/inspect/view_recording.h"
#include "features/plan/view_plan.h"

#define FILES_FOR_PEOPLE 3

static void draw_line(struct doc_node *section, struct line_chart chart, struct chart_line line)
{
	struct buffer markup = { .failed = !line.points ||
					   (chart.mark_count && !chart.marks->label) };

	chart.lines = &line;
	chart.line_count = 1;
	if (!markup.failed)
		chart_lines(&markup, &chart);
	doc_figure(section, "", &markup);
	buffer_free(&markup);
}

static struct chart_point point_of(const struct plan *plan, const struct forecast *at)
{
	if (plan->untimed)
		return (struct chart_point){ at->bytes, at->shares[NEED_ESTIMATE],
					     at->shares[NEED_HIGH], at->shares[NEED_LOW] };
	return (struct chart_point){ at->bytes * plan->growth, 100 * at->slowdown.estimate,
				     100 * at->slowdown.low, 100 * at->slowdown.high };
}

static void draw_curve(struct doc_node *section, const struct plan *plan)
{
	struct chart_point *points = calloc(plan->curve.count + 1, sizeof(*points));
	struct chart_point at = point_of(plan, &plan->decision);
	struct chart_mark mark = { at.x, at.y,
				   doc_format(
					   section, "%s: %s%s", SIZE(at.x),
					   format_percent(plan->untimed ? at.y : at.y / 100).text,
					   plan->untimed ? "" : " slower") };
	struct line_chart chart = { "How much slower it runs, by the size of DRAM",
				    { "DRAM for the workload", CHART_BYTES, plan->untimed > 0 },
				    { "Percent slower", CHART_COUNT },
				    .marks = &mark,
				    .mark_count = at.x >= 0 };

	if (plan->untimed) {
		chart.description = "The share that DRAM serves, by its size";
		chart.y = (struct chart_axis){ "Share that DRAM serves", CHART_SHARE };
	}
	for (size_t i = 0; points && i < plan->curve.count; i++)
		points[i] = point_of(plan, &plan->curve.items[i]);
	draw_line(section, chart,
		  (struct chart_line){ "Estimate", points, plan->curve.count, 0, "Likely range" });
	free(points);
}

static void add_point(struct doc_node *table, const struct plan *plan, const struct forecast *point)
{
	doc_row(table, value_size(point->bytes),
		value_share(point->bytes / plan->total.holds.resident),
		value_share(point->shares[NEED_ESTIMATE]), value_share(point->shares[NEED_HIGH]),
		value_share(point->shares[NEED_LOW]), value_share(point->in_sample),
		value_bytes(plan->detail.sampled.granule), value_real(point->slowdown.estimate),
		value_real(point->slowdown.low), value_real(point->slowdown.high));
}

static void add_choice(struct doc_node *table, const struct plan *plan, struct forecast at)
{
	doc_row(table, value_size(at.bytes),
		value_size(fmax(total_movable(&plan->total) - at.bytes, 0)),
		value_share(at.slowdown.estimate), value_share(at.slowdown.low),
		value_share(at.slowdown.high),
		value_text(at.bytes == plan->total.answer.bytes && !plan->request->fast_bytes
				   ? "needed"
				   : ""));
}

/* People see a few sizes around the answer. */
static void list_choices(struct doc_node *section, const struct plan *plan)
{
	static const struct doc_column columns[] = {
		{ NULL, "DRAM" },      { NULL, "Slow tier", DOC_SPARE },
		{ NULL, "Slower by" }, { NULL, "At least" },
		{ NULL, "At most" },   { NULL, " " },
	};
	struct doc_node *table = doc_table(section, NULL, "", columns, ARRAY_SIZE(columns));
	double least = curve_least_bytes(&plan->services.items[0].curve), last = -1;
	double answer = plan->total.answer.bytes, all = total_movable(&plan->total);
	const double sizes[] = { least, (least + answer) / 2, answer, (answer + all) / 2, all };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		bool is_answer = sizes[i] == answer;

		if (sizes[i] > last && (is_answer || fabs(sizes[i] - answer) > all / 100))
			add_choice(table, plan,
				   is_answer ? plan->total.answer : plan_forecast(plan, sizes[i]));
		last = fmax(last, sizes[i]);
	}
}

static void list_targets(struct doc_node *section, const struct plan *plan)
{
	static const struct doc_column columns[] = {
		{ "share", "To serve" },
		{ "bytes", "DRAM" },
		{ "bytes_low", "At least" },
		{ "bytes_high", "At most" },
		{ "in_sample_bytes", "Optimistic", DOC_SPARE },
		{ "granule_bytes", "Granule" },
	};
	struct doc_node *table = doc_table(section, "targets", plan->untimed ? "" : NULL, columns,
					   ARRAY_SIZE(columns));

	for (size_t i = 0; i < PLAN_TARGETS; i++) {
		const double *edges = plan->targets[i].edges;

		doc_row(table, value_share(plan_target_share(i)),
			isnan(edges[NEED_ESTIMATE]) ? value_missing("cannot tell")
						    : value_size(edges[NEED_ESTIMATE]),
			value_size(edges[NEED_LOW]), value_size(edges[NEED_HIGH]),
			value_known_size((double)plan->detail.in_sample_bytes[i]),
			value_bytes(plan->detail.target_granules[i]));
	}
}

void view_curve(struct doc_node *root, const struct plan *plan)
{
	static const struct doc_column columns[] = {
		{ "bytes" },
		{ "share_of_resident" },
		{ "share" },
		{ "share_low" },
		{ "share_high" },
		{ "in_sample_share" },
		{ "granule_bytes" },
		{ "slowdown", NULL, DOC_CSV_LAST },
		{ "slowdown_low", NULL, DOC_CSV_LAST },
		{ "slowdown_high", NULL, DOC_CSV_LAST },
	};
	const struct hot_point *sampled = &plan->detail.sampled;
	struct doc_node *section = doc_section(root, NULL, ""), *table;

	doc_field(section, "samples", NULL, value_count(plan_peak(plan)->samples));
	doc_field(section, "sampled_bytes", NULL, value_bytes(sampled->sampled_bytes));
	doc_field(section, "resident_bytes", NULL, value_known_size(plan->total.holds.resident));
	doc_field(section, "coverage", NULL, value_share(sampled->coverage));
	draw_curve(section, plan);
	table = doc_table(section, "curve", NULL, columns, ARRAY_SIZE(columns));
	vec_foreach(point, &plan->curve)
		add_point(table, plan, point);
	if (!plan->untimed && plan_name(plan))
		list_choices(plan->growth == 1
				     ? section
				     : doc_verbose(doc_section(section, NULL, "Before the growth")),
			     plan);
	list_targets(section, plan);
	if (plan->untimed)
		doc_paragraph(
			section,
			"%s samples of %s fell on %s; no other memory is proven cold. Each block of time is scored on a ranking made from the others, and \"optimistic\" on its own samples.",
			format_count(plan_peak(plan)->samples).text, plan->detail.measurement.name,
			format_size(sampled->sampled_bytes).text);
}

static void list_stretches(struct doc_node *section, const struct plan_detail *detail)
{
	static const struct doc_column columns[] = {
		{ "start_seconds" }, { "end_seconds" }, { "resident_bytes" },
		{ "dram_bytes" },    { "worst" },
	};
	struct doc_node *table =
		doc_table(section, "stretches", NULL, columns, ARRAY_SIZE(columns));
	struct chart_point *points = calloc(2 * detail->need.count + 1, sizeof(*points));

	for (size_t i = 0; points && i < detail->need.count; i++) {
		const struct need_point *point = &detail->need.items[i];

		doc_row(table, value_seconds(point->start), value_seconds(point->end),
			value_size(point->held_bytes), value_size(point->dram_bytes),
			value_bool(i == detail->worst_stretch));
		points[2 * i] = (struct chart_point){ (double)point->start, point->dram_bytes };
		points[2 * i + 1] = (struct chart_point){ (double)point->end, point->dram_bytes };
	}
	if (detail->need.count > 1)
		draw_line(section,
			  (struct line_chart){ "The DRAM needed, over time",
					       { "Time", CHART_NANOSECONDS },
					       { "DRAM needed", CHART_BYTES } },
			  (struct chart_line){ "DRAM needed", points, 2 * detail->need.count });
	free(points);
}

static void say_when(struct doc_node *section, const struct plan *plan)
{
	const struct plan_detail *detail = &plan->detail;
	const struct need_point *worst = &detail->need.items[detail->worst_stretch];
	bool is_many = plan->windows.count > 1;
	double least = INFINITY;

	vec_foreach(point, &detail->need)
		least = fmin(least, point->dram_bytes);
	doc_paragraph(
		section,
		"It was watched for %s, and whatever runs at other times is not in the plan.%s%s%s The worst stretch was from %s to %s after the start, and the lightest needed %s.",
		format_duration(plan->observed_ns).text, is_many ? " The peak is in " : "",
		is_many ? plan_peak(plan)->name : "", is_many ? "." : "",
		format_duration(worst->start).text, format_duration(worst->end).text, SIZE(least));
}

static void list_files(struct doc_node *section, const struct plan *plan)
{
	static const struct doc_column columns[] = {
		{ "service" },
		{ "file", "File that it reads", DOC_SHRINKS },
		{ "cached_bytes", "Cached" },
		{ "read_bytes", "Read in one stretch" },
	};
	struct doc_node *table = doc_table(section, "files", "", columns, ARRAY_SIZE(columns));
	double cached = 0;

	vec_foreach(service, &plan->services) {
		vec_foreach(file, &service->files) {
			doc_row(table, value_text(service->name), value_text(file->name),
				value_bytes(file->cached_bytes),
				file->is_unseen ? value_missing("unseen")
						: value_bytes(file->read_bytes));
			cached += (double)file->cached_bytes;
		}
	}
	doc_brief_rows(table, FILES_FOR_PEOPLE);
	if (cached < plan->total.holds.resident / 20 || !plan_name(plan))
		doc_verbose(table);
}

static void list_working_set(struct doc_node *root, const struct plan *plan)
{
	static const struct doc_column columns[] = { { "seconds", "Within" },
						     { "bytes", "Read or written" } };
	struct doc_node *section = doc_verbose(doc_section(root, NULL, "What this rests on"));
	struct doc_node *table =
		doc_table(section, "working_set", "", columns, ARRAY_SIZE(columns));
	const struct slow_tier *tier = plan_tier(plan);

	vec_foreach(point, &plan->detail.working_set)
		doc_row(table, value_seconds(round_saturating(point->seconds * NS_PER_SEC)),
			value_size(point->bytes));
	doc_field(section, "working_set_method", "Accessed bits were read by",
		  value_text(touch_method_name(plan->detail.method)));
	doc_field(section, NULL, "CPU time spent waiting for memory",
		  value_share(plan->total.wait_share));
	doc_field(
		section, NULL, "Traffic to memory",
		value_if(plan->total.traffic > 0,
			 value_text(format_bandwidth(round_saturating(plan->total.traffic)).text)));
	doc_field(section, NULL, "Of that, to the slow tier",
		  value_if(plan->total.traffic > 0,
			   value_text(format_bandwidth(round_saturating(plan->total.slow_traffic))
					      .text)));
	doc_paragraph(
		section,
		"The slow tier's latency is %s%s. DRAM is taken to hold what was used most recently, and the kernel's own memory. The cost of moving pages is left out.",
		tier->latency_from == FIGURE_ASSUMED ? "from " : "",
		tier->latency_from == FIGURE_ASSUMED ? tier->source
		: tier->latency_from == FIGURE_HMAT  ? "the firmware's figure"
						     : figure_source_name(tier->latency_from));
}

void view_need(struct doc_node *root, const struct plan *plan)
{
	struct doc_node *section = doc_section(root, NULL, "");

	list_files(section, plan);
	if (plan->detail.need.count)
		say_when(section, plan);
	else
		doc_paragraph(
			section,
			"It was watched for %s%s%s, and whatever runs at other times is not in the plan.",
			format_duration(plan->observed_ns).text,
			plan->windows.count > 1 ? ", with its peak in " : "",
			plan->windows.count > 1 ? plan_peak(plan)->name : "");
	list_stretches(section, &plan->detail);
	if (plan->detail.need.count) {
		list_working_set(root, plan);
		return;
	}
	doc_field(root, "working_set_method", NULL, value_null());
	doc_field(root, "working_set", NULL, value_null());
}
