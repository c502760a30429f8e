#include "features/plan/view_plan.h"

#include <stdio.h>
#include <time.h>

#include "base/units.h"
#include "features/inspect/view_recording.h"
#include "features/loads/dashboard/view_dashboard.h"
#include "output/chart.h"

/* People see the curve at doubling sizes, up to this many. */
#define CURVE_ROWS 8

static void show_quality(struct doc_node *root, const struct plan *plan)
{
	doc_csv_field(root, "complete", NULL, value_bool(!plan->is_damaged));
	doc_csv_field(root, "lost", NULL, value_count(plan->lost));
	doc_csv_field(root, "throttled", NULL, value_count(plan->throttles));
	doc_csv_field(root, "drifting", NULL, value_bool(plan->drifting));
	doc_csv_field(root, "lower_bound", NULL, value_bool(plan_is_lower_bound(plan)));
	doc_field(root, "cpu_time_covered", NULL, value_share(plan->detail.cpu_time_covered));
	doc_field(root, "unseen_share", NULL, value_share(plan->unseen));
	doc_csv_field(root, "observed_seconds", NULL, value_seconds(plan->observed_ns));
	doc_field(root, "granule_bytes", NULL, value_bytes(plan->detail.granule));
	doc_field(root, "event", NULL, value_text(plan->detail.measurement.name));
	doc_csv_field(root, "source", NULL,
		      value_text(source_name(plan->detail.measurement.source)));
	doc_csv_field(root, "access", NULL,
		      value_text(access_name(plan->detail.measurement.access)));
	doc_csv_field(root, "weight", NULL,
		      value_text(weight_name(plan->detail.measurement.weight)));
	notes_add_all(&root->doc->notes, &plan->notes);
}

static void show_answer(struct doc_node *root, const struct plan *plan)
{
	struct doc_node *fast = doc_section(root, "fast", NULL);
	struct hot_point point = plan_peak(plan)->point;

	doc_field(fast, "bytes", NULL, value_bytes(point.bytes));
	doc_field(fast, "share", NULL, value_share(point.share));
	doc_field(fast, "share_low", NULL,
		  value_if(point.interval.known, value_share(point.interval.low)));
	doc_field(fast, "share_high", NULL,
		  value_if(point.interval.known, value_share(point.interval.high)));
	doc_field(fast, "in_sample_share", NULL, value_share(point.in_sample));
	doc_field(fast, "bytes_low", NULL, value_known_bytes(plan->detail.size.low));
	doc_field(fast, "bytes_high", NULL, value_known_bytes(plan->detail.size.high));
}

static void draw_curve(struct doc_node *section, const struct plan *plan)
{
	const struct plan_detail *detail = &plan->detail;
	const char *noun = view_share_noun(&detail->measurement);
	struct hot_point answer = plan_peak(plan)->point;
	size_t count = detail->curve.count;
	struct chart_point *points = calloc(2 * count + 1, sizeof(*points));
	const struct chart_line lines[] = {
		{ "Held out", points, count, 0, "95% interval" },
		{ "In sample (optimistic edge)", points ? points + count : NULL, count, CHART_GREY,
		  .dashed = true },
	};
	char y_title[64], label[96];
	const struct chart_mark marks[] = {
		{ (double)answer.bytes, answer.share, label },
		{ (double)detail->resident_bytes, NAN, "Resident" },
	};
	struct buffer markup = { .failed = !points };

	snprintf(y_title, sizeof(y_title), "Share of %s captured", noun);
	snprintf(label, sizeof(label), "%s: %s", format_size(answer.bytes).text,
		 format_percent(answer.share).text);
	for (size_t i = 0; points && i < count; i++) {
		const struct hot_point *point = &detail->curve.items[i];

		points[i] = (struct chart_point){ (double)point->bytes, point->share,
						  point->interval.low, point->interval.high };
		points[count + i] = (struct chart_point){ (double)point->bytes, point->in_sample };
	}
	if (points)
		chart_lines(&markup, &(struct line_chart){
					     "The share that fast memory captures, by its size",
					     { "Fast memory", CHART_BYTES, true },
					     { y_title, CHART_SHARE },
					     lines,
					     ARRAY_SIZE(lines),
					     marks,
					     detail->resident_bytes ? 2 : 1 });
	doc_figure(section, "", &markup);
	buffer_free(&markup);
	free(points);
}

static void add_point(struct doc_node *table, const struct hot_point *point,
		      const struct plan_detail *detail)
{
	struct slowdown slowdown = plan_slowdown_at(detail, point->bytes);
	uint64_t resident = detail->resident_bytes;

	doc_row(table, value_bytes(point->bytes),
		value_if(resident, value_share((double)point->bytes / (double)MAX_OF(resident, 1))),
		value_share(point->share),
		value_if(point->interval.known, value_share(point->interval.low)),
		value_if(point->interval.known, value_share(point->interval.high)),
		value_share(point->in_sample), value_bytes(detail->granule),
		value_real(slowdown.estimate), value_real(slowdown.low), value_real(slowdown.high));
}

static void list_curve(struct doc_node *section, const struct plan_detail *detail)
{
	static const struct doc_column columns[] = {
		{ "bytes", "Fast memory" },
		{ "share_of_resident", "Of resident", DOC_OPTIONAL },
		{ "share", "Captures" },
		{ "share_low", "At least" },
		{ "share_high", "At most" },
		{ "in_sample_share", "Optimistic", DOC_SPARE },
		{ "granule_bytes" },
		{ "slowdown", NULL, DOC_CSV_LAST },
		{ "slowdown_low", NULL, DOC_CSV_LAST },
		{ "slowdown_high", NULL, DOC_CSV_LAST },
	};
	struct doc_node *all = doc_table(section, "curve", NULL, columns, ARRAY_SIZE(columns));
	struct doc_node *few = doc_table(section, NULL, "", columns, ARRAY_SIZE(columns));

	vec_foreach(point, &detail->curve) {
		bool is_round = !(point->bytes & (point->bytes - 1));

		add_point(all, point, detail);
		if (point->bytes == detail->sampled_bytes ||
		    (is_round && point->bytes >= detail->sampled_bytes >> (CURVE_ROWS - 1)))
			add_point(few, point, detail);
	}
}

static void list_targets(struct doc_node *section, const struct plan_detail *detail)
{
	static const struct doc_column columns[] = {
		{ "share", "To capture" },
		{ "bytes", "Fast memory" },
		{ "bytes_low", "At least" },
		{ "bytes_high", "At most" },
		{ "in_sample_bytes", "Optimistic", DOC_SPARE },
		{ "granule_bytes", "Granule" },
	};
	struct doc_node *table = doc_table(section, "targets", "", columns, ARRAY_SIZE(columns));

	for (size_t i = 0; i < PLAN_TARGETS; i++) {
		struct hot_size size = detail->targets[i].size;

		doc_row(table, value_share(detail->targets[i].share),
			size.bytes ? value_bytes(size.bytes) : value_missing("cannot tell"),
			value_known_bytes(size.low), value_known_bytes(size.high),
			value_known_bytes(size.optimistic),
			value_bytes(detail->targets[i].granule));
	}
}

static void show_curve(struct doc_node *root, const struct plan *plan)
{
	const struct plan_detail *detail = &plan->detail;
	struct doc_node *section =
		doc_section(root, NULL, detail->sizing.has_curve ? NULL : "The hot set");
	uint64_t resident = detail->resident_bytes;

	doc_field(section, "samples", NULL, value_count(plan_peak(plan)->samples));
	doc_field(section, "sampled_bytes", NULL, value_bytes(detail->sampled_bytes));
	doc_field(section, "resident_bytes", NULL, value_known_bytes(resident));
	doc_field(section, "coverage", NULL, value_share(detail->coverage));
	if (detail->sizing.has_curve) {
		list_curve(section, detail);
		list_targets(section, detail);
		return;
	}
	doc_paragraph(
		section,
		"From %s samples of %s, placed in granules of %s. Each of %zu blocks of time is scored on a ranking made from %s; \"optimistic\" scores a ranking on its own samples.",
		format_count(plan_peak(plan)->samples).text, detail->measurement.name,
		format_size(detail->granule).text, detail->block_count,
		plan_peak(plan)->drifting ? "the earlier ones" : "the others");
	draw_curve(section, plan);
	list_curve(section, detail);
	list_targets(section, detail);
	if (resident > detail->sampled_bytes)
		doc_paragraph(
			section,
			"Samples fell on %s of the %s resident. The other %s is not proven cold: memory with no sample in the other blocks took %s of %s.",
			format_size(detail->sampled_bytes).text, format_size(resident).text,
			format_size(resident - detail->sampled_bytes).text,
			format_percent(fmax(1 - detail->coverage, 0)).text,
			view_share_noun(&detail->measurement));
	else if (!resident)
		doc_paragraph(
			section,
			"Samples fell on %s. How much more was resident was not recorded, and that memory is not proven cold.",
			format_size(detail->sampled_bytes).text);
}

static void show_stores(struct doc_node *root, const struct plan_stores *stores)
{
	bool is_answered = stores->verdict == HOT_ANSWERED;
	struct doc_node *section;

	if (!stores->were_recorded) {
		doc_field(root, "stores", NULL, value_null());
		return;
	}
	section = doc_section(root, "stores", "Stores");
	doc_field(section, "samples", "Samples", value_count(stores->samples));
	doc_field(section, "bytes", "Their own hot set",
		  is_answered ? value_bytes(stores->point.bytes)
			      : value_missing("too few samples"));
	doc_field(section, "share", "Which captures",
		  value_if(is_answered, value_share(stores->point.share)));
	doc_field(section, "share_in_dram", "In DRAM now", value_share(stores->share_in_dram));
}

static struct value date_of(struct doc_node *node, uint64_t wall_time)
{
	time_t seconds = (time_t)MIN_OF(wall_time, UINT32_MAX);
	struct tm parts;
	char text[32];

	if (!wall_time || !gmtime_r(&seconds, &parts) ||
	    !strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", &parts))
		return value_null();
	return value_text(doc_format(node, "%s", text));
}

static void list_windows(struct doc_node *root, const struct plan *plan)
{
	static const struct doc_column columns[] = {
		{ "file", "Recording", DOC_SHRINKS },
		{ "date", "Date", DOC_OPTIONAL | DOC_SPARE },
		{ "seconds", "Length" },
		{ "samples", "Samples", DOC_SPARE },
		{ "bytes", "Fast memory" },
		{ "share", "Captures" },
		{ "dram_bytes", "DRAM", DOC_OPTIONAL },
		{ "drifting", "Drifts" },
		{ "peak", "Peak" },
		{ "slowdown", "Slower by", DOC_OPTIONAL | DOC_CSV_LAST },
	};
	struct doc_node *section =
		doc_section(root, NULL, plan->windows.count > 1 ? "Recordings" : NULL);
	struct doc_node *table = doc_table(section, "windows", "", columns, ARRAY_SIZE(columns));

	vec_foreach(window, &plan->windows) {
		bool is_answered = window->verdict == HOT_ANSWERED;

		doc_row(table, value_text(window->name), date_of(root, window->wall_time),
			value_seconds(window->end - window->start), value_count(window->samples),
			is_answered ? value_bytes(window->point.bytes)
				    : value_missing("cannot tell"),
			value_if(is_answered, value_share(window->point.share)),
			value_known_bytes(window->dram_total),
			value_if(is_answered, value_bool(window->drifting)),
			value_bool(window == plan_peak(plan)), value_share(window->slowdown));
	}
}

static void show_dashboard(struct doc_node *root, const struct plan *plan,
			   const struct dashboard *dashboard)
{
	struct doc_node *section = doc_section(
		root, NULL, plan->windows.count > 1 ? "The peak recording" : "The recording");

	view_dashboard_types(section, dashboard, plan->detail.measurement_index);
	view_dashboard_activity(section, dashboard, plan->detail.measurement_index);
	view_dashboard_kernel(section, dashboard);
}

void view_plan(struct doc *doc, const struct plan *plan, const struct dashboard *dashboard)
{
	char title[128];
	struct doc_node *root;

	snprintf(title, sizeof(title), "Memory plan%s%s", plan->hostname[0] ? " for " : "",
		 plan->hostname);
	root = doc_init(doc, title, "curve");
	view_plan_summary(root, plan);
	show_quality(root, plan);
	show_answer(root, plan);
	view_plan_answer(root, plan);
	if (plan->detail.sizing.has_curve) {
		view_plan_forecast(root, plan);
		view_plan_model(root, plan);
		view_plan_limits(root, plan);
	}
	view_plan_dram(root, plan);
	view_plan_working_set(root, plan);
	show_curve(root, plan);
	show_stores(root, &plan->detail.stores);
	view_plan_moves(root, plan);
	view_plan_drift(root, plan);
	if (!plan->detail.sizing.has_curve)
		view_plan_model(root, plan);
	list_windows(root, plan);
	if (dashboard)
		show_dashboard(root, plan, dashboard);
}
