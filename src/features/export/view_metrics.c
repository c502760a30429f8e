#include "features/export/metrics.h"

#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "output/prometheus.h"

struct metrics_view {
	struct metric_writer writer;
	const struct metrics *metrics;
	const struct metric_label *measurement;
	uint64_t window_ns;
};

static double seconds(uint64_t ns)
{
	return (double)ns / (double)NS_PER_SEC;
}

static void write_single(struct metrics_view *view, const char *name, const char *help,
			 const struct metric_label *labels, double value)
{
	metric_begin(&view->writer, name, help);
	metric_series(&view->writer, labels, NULL, value);
}

static void write_bytes(struct metrics_view *view, const struct metrics_type *type, const char *use,
			uint64_t bytes)
{
	metric_series(&view->writer, METRIC_LABELS({ "type", type->name }, { "use", use }), NULL,
		      (double)bytes);
}

#define foreach_type(type, metrics)                                                                \
	for (const struct metrics_type *type = (metrics)->types;                                   \
	     type < (metrics)->types + (metrics)->type_count; type++)

static void write_window(struct metrics_view *view)
{
	const struct recording *recording = view->metrics->recording;
	uint64_t began = recording->session.wall_time;

	write_single(view, "memtype_build_info", "The version of memtype that wrote this file.",
		     METRIC_LABELS({ "version", MEMTYPE_VERSION }), 1);
	write_single(view, "memtype_window_end_timestamp_seconds",
		     "When the window of sampling ended.", NULL,
		     began ? (double)add_saturating(began, view->window_ns / NS_PER_SEC) : NAN);
	write_single(view, "memtype_window_seconds", "The length of the window of sampling.", NULL,
		     seconds(view->window_ns));
	write_single(view, "memtype_lost_records", "Records that the kernel dropped in the window.",
		     view->measurement, (double)losses_total(&recording->losses));
	write_single(view, "memtype_throttles",
		     "Times that the kernel paused sampling in the window.", view->measurement,
		     (double)recording->losses.throttles);
	write_single(
		view, "memtype_observed_ratio",
		"The part of the work that samples stand for. Below 1, rates and hot sets are lower bounds.",
		view->measurement, view->metrics->observed);
}

static const char *tier_label(const struct metrics_type *type)
{
	for (enum memory_tier tier = TIER_FAST; tier < MEMORY_TIERS; tier++)
		if (type->tiers == 1U << tier)
			return memory_tier_name(tier);
	return type->tiers == 1U << TIER_UNKNOWN ? "unknown" : "mixed";
}

static void write_capacity(struct metrics_view *view)
{
	const struct metrics *metrics = view->metrics;

	metric_begin(&view->writer, "memtype_type_info",
		     "Always 1. The labels give the tier of each memory type.");
	foreach_type(type, metrics)
		metric_series(&view->writer,
			      METRIC_LABELS({ "type", type->name }, { "tier", tier_label(type) }),
			      NULL, 1);
	metric_begin(&view->writer, "memtype_installed_bytes", "Memory in the machine's map.");
	foreach_type(type, metrics)
		if (type->installed)
			write_bytes(view, type, NULL, type->installed);
	metric_begin(&view->writer, "memtype_assigned_bytes",
		     "Installed memory by what it is given to.");
	foreach_type(type, metrics)
		for (enum capacity_use use = 0; use < CAPACITY_USES; use++)
			if (metrics->has_uses && type->installed)
				write_bytes(view, type, capacity_use_name(use), type->uses[use]);
	metric_begin(&view->writer, "memtype_resident_bytes",
		     "What the target has resident, DAX mappings included, each frame once.");
	foreach_type(type, metrics)
		if (metrics->has_resident && (type->installed || type->resident))
			write_bytes(view, type, NULL, type->resident);
	write_single(view, "memtype_resident_age_seconds",
		     "How long before the end of the window the resident bytes were counted.", NULL,
		     metrics->has_resident ? seconds(metrics->resident_age_ns) : NAN);
}

static bool has_counters(const struct metrics_type *type)
{
	return type->counters.bytes[MEMSTAT_TOTAL];
}

static void write_counters(struct metrics_view *view)
{
	const struct metrics *metrics = view->metrics;

	metric_begin(&view->writer, "memtype_free_bytes", "Online memory that is free.");
	foreach_type(type, metrics)
		if (has_counters(type))
			write_bytes(view, type, NULL, type->counters.bytes[MEMSTAT_FREE]);
	metric_begin(&view->writer, "memtype_used_bytes",
		     "Online memory that is in use, by the kernel's counters.");
	foreach_type(type, metrics) {
		if (!has_counters(type))
			continue;
		for (enum memory_stat stat = MEMSTAT_ANONYMOUS; stat <= MEMSTAT_HUGETLB; stat++)
			write_bytes(view, type, memory_stat_name(stat), type->counters.bytes[stat]);
		write_bytes(view, type, "kernel", memory_counters_kernel(&type->counters));
		write_bytes(view, type, "other", memory_counters_other(&type->counters));
	}
	metric_begin(&view->writer, "memtype_kernel_bytes",
		     "The parts of the memory that the kernel itself uses.");
	foreach_type(type, metrics)
		for (enum memory_stat stat = MEMSTAT_SLAB_RECLAIMABLE;
		     has_counters(type) && stat <= MEMSTAT_KERNEL_STACKS; stat++)
			write_bytes(view, type, memory_stat_name(stat), type->counters.bytes[stat]);
}

/* A type that is installed has series even with no samples, so that they do not come and go. */
static void write_by_type(struct metrics_view *view, const char *cgroup, const char *capture,
			  const double *values, double divisor)
{
	const struct metrics *metrics = view->metrics;

	for (size_t type = 0; type < metrics->type_count; type++)
		if (metrics->types[type].installed || metrics->all.samples[type] > 0)
			metric_series(&view->writer, view->measurement,
				      METRIC_LABELS({ "cgroup", cgroup }, { "capture", capture },
						    { "type", metrics->types[type].name }),
				      values[type] / divisor);
}

/* Each figure is the samples, or the sum of their periods, over a divisor; NAN leaves it out. */
static void write_accesses(struct metrics_view *view)
{
	const struct metrics *metrics = view->metrics;
	bool is_time = metrics->measurement.weight == WEIGHT_TIME; /* periods are nanoseconds */
	const struct {
		const char *name, *cgroup_name, *help;
		double divisor;
		bool of_samples;
	} figures[] = {
		{ "memtype_samples", "memtype_cgroup_samples", "Samples taken in the window.", 1,
		  .of_samples = true },
		{ "memtype_share_ratio", "memtype_cgroup_share_ratio",
		  "The share of all the target's accesses in the window; the weight label says of what.",
		  metrics_sum(metrics->all.weights) },
		{ "memtype_events_per_second", "memtype_cgroup_events_per_second",
		  "Accesses or faults a second, estimated from the samples' periods.",
		  metrics->measurement.periods_count && !is_time ? seconds(view->window_ns) : NAN },
		{ "memtype_busy_cpus", "memtype_cgroup_busy_cpus",
		  "CPU seconds a second that were spent around the sampled loads.",
		  is_time ? (double)view->window_ns : NAN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		bool of_samples = figures[i].of_samples;

		metric_begin(&view->writer, figures[i].name, figures[i].help);
		write_by_type(view, NULL, NULL,
			      of_samples ? metrics->all.samples : metrics->all.weights,
			      figures[i].divisor);
		metric_begin(&view->writer, figures[i].cgroup_name, figures[i].help);
		vec_foreach(cgroup, &metrics->cgroups)
			write_by_type(view, cgroup->name, NULL,
				      of_samples ? cgroup->samples : cgroup->weights,
				      figures[i].divisor);
	}
}

static void write_hot_bytes(struct metrics_view *view, const struct metrics_group *group)
{
	for (size_t capture = 0; capture < METRICS_CAPTURES; capture++)
		if (group->hot[capture].is_known)
			write_by_type(view, group->name, metrics_captures[capture].label,
				      group->hot[capture].bytes, 1);
}

static void write_hot_flag(struct metrics_view *view, size_t capture, bool flag)
{
	metric_series(&view->writer, view->measurement,
		      METRIC_LABELS({ "capture", metrics_captures[capture].label }), flag);
}

static void write_hot_sets(struct metrics_view *view)
{
	const char *help =
		"The bytes that capture a share of the accesses in the window, by where they are now.";
	const struct metrics_hot_set *hot = view->metrics->all.hot;

	metric_begin(&view->writer, "memtype_hot_set_known",
		     "1 if the samples can tell the size of the hot set, else 0.");
	for (size_t capture = 0; capture < METRICS_CAPTURES; capture++)
		write_hot_flag(view, capture, hot[capture].is_known);
	metric_begin(&view->writer, "memtype_hot_set_drifting",
		     "1 if the hot set moved within the window, else 0.");
	for (size_t capture = 0; capture < METRICS_CAPTURES; capture++)
		if (hot[capture].is_known)
			write_hot_flag(view, capture, hot[capture].drifting);
	metric_begin(&view->writer, "memtype_hot_set_bytes", help);
	write_hot_bytes(view, &view->metrics->all);
	metric_begin(&view->writer, "memtype_cgroup_hot_set_bytes", help);
	vec_foreach(cgroup, &view->metrics->cgroups)
		write_hot_bytes(view, cgroup);
}

/* Spans are labelled by the nearest power of two, so that series keep their names. */
static double span_of(const struct working_set_point *point)
{
	return exp2(round(log2(point->seconds)));
}

static void write_working_set(struct metrics_view *view)
{
	const struct plan_detail *detail = &view->metrics->plan.detail;

	metric_begin(&view->writer, "memtype_working_set_bytes",
		     "What the target read or wrote within a span of about so many seconds.");
	vec_foreach(point, &detail->working_set) {
		struct short_text label;

		if (span_of(point) < 1 || (point != vec_last(&detail->working_set) &&
					   span_of(point + 1) == span_of(point)))
			continue;
		snprintf(label.text, sizeof(label.text), "%.0f", span_of(point));
		metric_series(&view->writer, METRIC_LABELS({ "span", label.text }), NULL,
			      round(point->bytes));
	}
}

static void write_needs(struct metrics_view *view, const struct metric_label *limits)
{
	static const struct {
		const char *name, *service_name, *help;
	} figures[NEED_FIGURES] = {
		{ "memtype_dram_needed_bytes", "memtype_service_dram_needed_bytes",
		  "The DRAM that keeps it within the slowdown, if the rest of its memory is on the slow tier." },
		{ "memtype_dram_needed_low_bytes", "memtype_service_dram_needed_low_bytes",
		  "The lower end of the range of the DRAM needed." },
		{ "memtype_dram_needed_high_bytes", "memtype_service_dram_needed_high_bytes",
		  "The upper end of the range of the DRAM needed." },
		{ "memtype_unseen_bytes", "memtype_service_unseen_bytes",
		  "The part of the DRAM needed whose use was not seen." },
		{ "memtype_held_bytes", "memtype_service_held_bytes",
		  "All the memory that it holds, with the page cache that it reads." },
	};
	const struct metrics *metrics = view->metrics;

	for (size_t i = 0; i < NEED_FIGURES; i++) {
		write_single(view, figures[i].name, figures[i].help,
			     i == FIGURE_NEEDED ? limits : NULL, round(metrics->need.bytes[i]));
		metric_begin(&view->writer, figures[i].service_name, figures[i].help);
		vec_foreach(need, &metrics->services)
			metric_series(&view->writer, METRIC_LABELS({ "cgroup", need->cgroup }),
				      NULL, round(need->bytes[i]));
	}
	metric_begin(
		&view->writer, "memtype_service_idle",
		"1 if the service hardly ran, so that all of its memory counts as needed, else 0.");
	vec_foreach(need, &metrics->services)
		metric_series(&view->writer, METRIC_LABELS({ "cgroup", need->cgroup }), NULL,
			      need->is_idle);
}

static void write_warnings(struct metrics_view *view)
{
	const struct notes *notes = &view->metrics->notes;

	metric_begin(&view->writer, "memtype_plan_warning_info",
		     "Always 1. A reason why the window's plan may mislead; see memtype-notes(7).");
	vec_foreach(note, &notes->list) {
		bool is_new = note->level == NOTE_WARNING;

		for (const struct note *other = notes->list.items; other != note; other++)
			is_new &= other->level != NOTE_WARNING ||
				  !string_equal(other->code, note->code);
		if (is_new)
			metric_series(&view->writer, METRIC_LABELS({ "code", note->code }), NULL,
				      1);
	}
}

/* A window that could not be sized has no series of a need, not even of 0. */
static void write_sizing(struct metrics_view *view)
{
	const struct plan *plan = &view->metrics->plan;
	struct short_text limit, factor = { "" };

	write_single(view, "memtype_dram_needed_known",
		     "1 if the window has enough evidence to tell the DRAM needed, else 0.", NULL,
		     view->metrics->has_plan);
	write_warnings(view);
	if (!view->metrics->has_plan)
		return;
	snprintf(limit.text, sizeof(limit.text), "%g", plan->request->slowdown);
	if (!plan_tier(plan)->faults)
		snprintf(factor.text, sizeof(factor.text), "%.1f", plan_tier(plan)->factor);
	write_single(
		view, "memtype_plan_info",
		"Always 1. The labels give the limit, the slow tier and how pages were watched.",
		METRIC_LABELS({ "slowdown", limit.text }, { "slow_tier", plan_tier(plan)->name },
			      { "method", touch_method_name(plan->detail.method) }),
		1);
	write_needs(view, METRIC_LABELS({ "slowdown", limit.text }, { "factor", factor.text }));
	write_working_set(view);
	write_single(view, "memtype_memory_wait_ratio",
		     "The share of the target's CPU time that it spent waiting for memory.", NULL,
		     plan->total.wait_share);
}

static void write_charges(struct metrics_view *view)
{
	const struct metrics *metrics = view->metrics;

	metric_begin(
		&view->writer, "memtype_cgroup_charged_bytes",
		"Anonymous memory, page cache and shmem that a cgroup is charged for. DAX is charged to none.");
	vec_foreach(cgroup, &metrics->cgroups)
		for (size_t type = 0; cgroup->has_charges && type < metrics->type_count; type++)
			if (has_counters(&metrics->types[type]) || cgroup->charged[type] > 0)
				metric_series(&view->writer,
					      METRIC_LABELS({ "cgroup", cgroup->name },
							    { "type", metrics->types[type].name }),
					      NULL, cgroup->charged[type]);
}

void view_metrics(const struct metrics *metrics, struct buffer *out)
{
	const struct measurement *measurement = &metrics->measurement;
	const struct recording *recording = metrics->recording;
	enum target_kind kind = recording->session.target;
	struct metrics_view view = {
		.writer = { out,
			    METRIC_LABELS({ "scope", kind ? target_kind_name(kind) : "unknown" },
					  { "target", metrics->target }) },
		.metrics = metrics,
		.measurement = METRIC_LABELS({ "source", source_name(measurement->source) },
					     { "access", access_name(measurement->access) },
					     { "weight", weight_name(measurement->weight) },
					     { "event", metrics->event }),
		.window_ns = recording_end(recording) - recording_start(recording),
	};

	write_window(&view);
	write_capacity(&view);
	write_counters(&view);
	write_charges(&view);
	write_accesses(&view);
	write_hot_sets(&view);
	if (metrics->options.with_plan)
		write_sizing(&view);
}
