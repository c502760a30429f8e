/* A plan's curve, and its need over time. */
#include "features/plan/view_plan.h"

#define FILES_FOR_PEOPLE 2
#define SLOWDOWN_DRAWN 1.0 /* a disk's curve goes far higher, which would hide the decision */
#define LINEAR_RANGE 16	   /* times the answer, beyond which an even axis would hide the bend */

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
	struct chart_point *points = doc_alloc(section, plan->curve.count, sizeof(*points));
	struct chart_line line = { "Estimate", points, .band_name = "Likely range" };
	struct chart_point at = point_of(plan, &plan->decision);
	struct chart_mark mark = { at.x, at.y };
	bool is_steep = plan->total.answer.bytes < total_movable(&plan->total) / LINEAR_RANGE;
	struct line_chart chart = { "How much slower it runs, by the size of DRAM",
				    { "DRAM for the workload", CHART_BYTES, is_steep },
				    { "Percent slower", CHART_COUNT },
				    .lines = &line,
				    1,
				    &mark,
				    at.x >= 0 };

	mark.label = doc_format(section, "%s: %s slower", SIZE(at.x), PERCENT(at.y / 100));
	if (plan->untimed) {
		mark.label = doc_format(section, "%s: %s", SIZE(at.x), PERCENT(at.y));
		chart.description = "The share that DRAM serves, by its size";
		chart.x.logarithmic = true;
		chart.y = (struct chart_axis){ "Share that DRAM serves", CHART_SHARE };
	}
	vec_foreach(point, &plan->curve)
		if (points && !(point->slowdown.estimate > fmax(SLOWDOWN_DRAWN, 4 * at.y / 100)))
			points[line.count++] = point_of(plan, point);
	doc_line_chart(section, "", &chart);
}

static void add_point(struct doc_node *table, const struct plan *plan, const struct forecast *point)
{
	const struct line *in_sample = &plan->detail.in_sample;
	const double *shares = point->shares;

	doc_row(table, value_size(point->bytes),
		value_share(point->bytes / plan->total.holds.resident),
		value_share(shares[NEED_ESTIMATE]), value_share(shares[NEED_HIGH]),
		value_share(shares[NEED_LOW]),
		value_if(
			in_sample->count && plan_name(plan),
			value_share(fmax(line_at(in_sample, point->bytes), shares[NEED_ESTIMATE]))),
		value_bytes(plan->detail.sampled.granule), value_real(point->slowdown.estimate),
		value_real(point->slowdown.low), value_real(point->slowdown.high));
}

/* People see a few sizes around the answer. */
static void list_choices(struct doc_node *section, const struct plan *plan)
{
	static const struct doc_column columns[] = {
		{ NULL, "DRAM" },      { NULL, "The rest", DOC_SPARE },
		{ NULL, "Slower by" }, { NULL, "At least" },
		{ NULL, "At most" },   { NULL, " ", DOC_OPTIONAL },
	};
	struct doc_node *table = doc_table(section, NULL, "", columns);
	double answer = plan->total.answer.bytes, all = total_movable(&plan->total);
	const double sizes[] = { answer / 2, answer * 3 / 4, answer,
				 fmin(2 * answer, (answer + all) / 2), all };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct forecast at = plan_forecast(plan, sizes[i]);
		bool is_answer = i == ARRAY_SIZE(sizes) / 2;

		if (!is_answer && (at.bytes < plan->total.least_bytes ||
				   fabs(at.bytes - answer) < fmax(answer / 50, MIB)))
			continue;
		doc_row(table, value_size(plan->growth * at.bytes),
			value_size(plan->growth * (all - at.bytes)),
			value_share(at.slowdown.estimate), value_share(at.slowdown.low),
			value_share(at.slowdown.high),
			plan->request->fast_bytes ? value_null()
						  : value_text(is_answer ? "needed" : ""));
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
	struct doc_node *table = doc_table(section, "targets", plan->untimed ? "" : NULL, columns);

	for (size_t i = 0; i < PLAN_TARGETS; i++) {
		const double *edges = plan->targets[i].edges;

		doc_row(table, value_share(plan_target_share(i)),
			isnan(edges[NEED_ESTIMATE]) ? value_missing("cannot tell")
						    : value_size(edges[NEED_ESTIMATE]),
			value_size(edges[NEED_LOW]), value_size(edges[NEED_HIGH]),
			value_known_size((double)plan->detail.in_sample_bytes[i]),
			value_known_size((double)plan->detail.target_granules[i]));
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
	bool has_choices = !plan->untimed && plan_name(plan);
	struct doc_node *section =
		doc_section(root, NULL, has_choices ? slowdown_title(root, plan) : "");
	struct doc_node *table;

	put(section, "samples", value_count(plan_peak(plan)->samples));
	put(section, "sampled_bytes", value_bytes(sampled->sampled_bytes));
	put(section, "resident_bytes", value_known_size(plan->total.holds.resident));
	put(section, "coverage", value_share(sampled->coverage));
	draw_curve(section, plan);
	table = doc_table(section, "curve", NULL, columns);
	vec_foreach(point, &plan->curve)
		add_point(table, plan, point);
	if (has_choices)
		list_choices(section, plan);
	list_targets(section, plan);
	if (plan->untimed)
		doc_verbose_paragraph(
			section,
			"%s samples of %s fell on %s, and other memory is not proven cold. Each block of time is scored on a ranking made from the others, and \"optimistic\" on its own samples.",
			format_count(plan_peak(plan)->samples).text, plan->detail.measurement.name,
			format_size(sampled->sampled_bytes).text);
}

static void list_stretches(struct doc_node *section, const struct plan_detail *detail)
{
	static const struct doc_column columns[] = {
		{ "start_seconds", "From" }, { "end_seconds", "To" }, { "resident_bytes", "Held" },
		{ "dram_bytes", "DRAM" },    { "worst", "Worst" },
	};
	struct doc_node *table = doc_table(section, "stretches", "", columns);
	struct chart_point *points = doc_alloc(section, 2 * detail->need.count, sizeof(*points));
	const struct chart_line line = { "DRAM needed", points, 2 * detail->need.count };
	const struct line_chart chart = { "The DRAM needed, over time",
					  { "Time", CHART_NANOSECONDS },
					  { "DRAM needed", CHART_BYTES },
					  .lines = &line,
					  1 };

	for (size_t i = 0; points && i < detail->need.count; i++) {
		const struct need_point *point = &detail->need.items[i];

		doc_row(table, value_seconds(point->start), value_seconds(point->end),
			value_size(point->held_bytes), value_size(point->dram_bytes),
			value_bool(point == detail->worst));
		points[2 * i] = (struct chart_point){ (double)point->start, point->dram_bytes };
		points[2 * i + 1] = (struct chart_point){ (double)point->end, point->dram_bytes };
	}
	if (points && detail->need.count > 1)
		doc_line_chart(section, "", &chart);
}

static void list_files(struct doc_node *section, const struct plan *plan)
{
	static const struct doc_column columns[] = {
		{ "service" },
		{ "file", "File that it reads", DOC_SHRINKS },
		{ "cached_bytes", "Cached" },
		{ "read_bytes", "Read in one stretch" },
	};
	struct doc_node *table = doc_table(section, "files", "", columns);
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
	if (cached < plan->total.holds.resident / 20 || !plan_name(plan) || plan->request->what_if)
		doc_verbose(table);
}

static void show_basis(struct doc_node *root, const struct plan *plan)
{
	static const struct doc_column columns[] = { { "seconds", "Within" },
						     { "bytes", "Read or written" } };
	struct doc_node *section = doc_verbose(doc_section(root, NULL, "What this rests on"));
	struct doc_node *table = doc_table(section, "working_set", "", columns);
	const struct plan_total *total = &plan->total;
	const struct slow_tier *tier = plan_tier(plan);
	const char *sources[] = { [FIGURE_ASSUMED] = tier->source,
				  [FIGURE_GIVEN] = "what you gave",
				  [FIGURE_HMAT] = "the firmware (HMAT)",
				  [FIGURE_MEASURED] = "a measurement on the recorded machine" };

	vec_foreach(point, &plan->detail.working_set)
		doc_row(table, value_seconds(round_saturating(point->seconds * NS_PER_SEC)),
			value_size(point->bytes));
	doc_field(section, "working_set_method", "Accessed bits were read by",
		  value_text(touch_method_name(plan->detail.method)));
	doc_field(section, NULL, "CPU time spent waiting for memory",
		  value_share(total->wait_share));
	if (total->traffic > 0)
		doc_paragraph(section,
			      "Of its %s of traffic to memory, the slow tier would get %s.",
			      format_bandwidth(round_saturating(total->traffic)).text,
			      format_bandwidth(round_saturating(total->slow_traffic)).text);
	doc_paragraph(
		section,
		"The slow tier would get about %s accesses a second. Its latency is from %s. DRAM is taken to hold what was used most recently. The cost of moving pages is left out.",
		format_rounded(total->slow_accesses).text, sources[tier->latency_from]);
}

void view_need(struct doc_node *root, const struct plan *plan)
{
	const char *title = "The need over time";

	if (plan->windows.count > 1)
		title = doc_format(root, "%s, in %s", title, plan_peak(plan)->name);
	list_files(root, plan);
	list_stretches(doc_verbose(doc_section(root, NULL, plan->untimed ? NULL : title)),
		       &plan->detail);
	if (plan->detail.need.count) {
		show_basis(root, plan);
	} else {
		put(root, "working_set_method", value_null());
		put(root, "working_set", value_null());
	}
}
