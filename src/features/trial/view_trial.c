/* The document of "memtype trial". */
#include "features/plan/view_slowdown.h"
#include "features/trial/trial.h"

static const struct {
	const char *name, *reason;
} stops[] = {
	[STOP_SLOWDOWN] = { "slowdown", "the slowdown passed --stop-above" },
	[STOP_MEMORY_GREW] = { "memory_grew",
			       "memory that cannot be reclaimed came too near to the limit" },
	[STOP_LIMIT_CHANGED] = { "limit_changed", "someone else changed the limit" },
	[STOP_TARGET_ENDED] = { "target_ended", "the workload ended" },
	[STOP_SIGNAL] = { "signal", "memtype was interrupted" },
	[STOP_UNATTENDED] = { "unattended", "memtype was suspended, or hung" },
	[STOP_FAILED] = { "failed", "of an error" },
};

const char *view_stop_reason(enum stop stop)
{
	return stops[stop].reason;
}

static const char *words(struct doc_node *node, struct slowdown slowdown)
{
	if (isinf(slowdown.estimate))
		return "no progress";
	if (isnan(slowdown.estimate))
		return isnan(slowdown.low) ? NULL
					   : doc_format(node, "over %.1f%%", 100 * slowdown.low);
	return doc_format(node, "%.1f%% (%.1f to %.1f)", 100 * slowdown.estimate,
			  100 * slowdown.low, 100 * slowdown.high);
}

static void add_phase(struct doc_node *item, struct doc_node *table, const char *name,
		      const struct trial *trial, const struct phase *phase)
{
	const struct slowdown none = { NAN, NAN, NAN };
	bool is_step = phase->dram_bytes > 0;
	struct slowdown measured = is_step ? step_slowdown(trial, phase, CLOCK_ELAPSED) : none;
	struct slowdown busy = is_step ? step_slowdown(trial, phase, CLOCK_BUSY) : none;
	struct slowdown forecast = is_step ? phase->forecast : none;
	struct block sum = blocks_add_up(phase->blocks, phase->count);
	double rate =
		trial_has_progress(trial) && !phase->is_cut_short ? sum.work / sum.seconds : NAN;
	double refaults = trial->moves_pages ? NAN : sum.refaults / sum.seconds;

	if (is_step) {
		doc_field(item, "dram_bytes", NULL, value_known_size(phase->dram_bytes));
		doc_field(item, "limit_bytes", NULL, value_known_size(phase->limit_bytes));
		view_slowdown(item, "measured", measured);
		view_slowdown(item, "forecast", forecast);
		view_slowdown(item, "busy_time", busy);
	}
	doc_field(item, "seconds", NULL, value_if(phase->count, value_real(sum.seconds)));
	doc_field(item, "settled", NULL, value_if(phase->count, value_bool(phase->is_settled)));
	doc_field(item, "progress_per_second", NULL, value_real(rate));
	doc_field(item, "cpus", NULL, value_real(sum.cpu / sum.seconds));
	doc_field(item, "refaults_per_second", NULL, value_real(refaults));
	doc_field(item, "stall_share", NULL, value_share(sum.stall / sum.seconds));
	if (is_step || phase->count)
		doc_row(table, value_text(name), value_known_size(phase->dram_bytes),
			value_known_size(phase->limit_bytes), value_text(words(table, measured)),
			value_real(measured.estimate), value_real(measured.low),
			value_real(measured.high), value_text(words(table, forecast)),
			value_real(forecast.estimate), value_real(forecast.low),
			value_real(forecast.high), value_real(rate), value_share(busy.estimate),
			value_share(sum.cpu / sum.seconds), value_estimate(refaults),
			value_share(sum.stall / sum.seconds));
}

static void add_phases(struct doc_node *root, const struct trial *trial)
{
	static const struct doc_column columns[] = {
		{ "phase", "Step" },
		{ "dram_bytes", "DRAM" },
		{ "limit_bytes", "Limit", DOC_OPTIONAL | DOC_SPARE },
		{ NULL, "Measured", DOC_OPTIONAL },
		{ "measured" },
		{ "measured_low" },
		{ "measured_high" },
		{ NULL, "Forecast" },
		{ "forecast" },
		{ "forecast_low" },
		{ "forecast_high" },
		{ "progress_per_second", "Work/s", DOC_OPTIONAL | DOC_SPARE },
		{ "busy_time", "Busy time", DOC_OPTIONAL | DOC_SPARE },
		{ "cpus", "CPU", DOC_OPTIONAL | DOC_SPARE },
		{ "refaults_per_second", "Refaults/s", DOC_OPTIONAL | DOC_SPARE },
		{ "stall_share", "Stalled", DOC_OPTIONAL | DOC_SPARE },
	};
	struct doc_node *table = doc_table(root, "steps", "Slowdown at each step", columns);
	struct doc_node *list = doc_list(root, "steps");

	doc_not_in_json(table);
	add_phase(doc_section(root, "before", NULL), table, "before", trial, &trial->before);
	for (size_t i = 0; i < trial->step_count; i++)
		add_phase(doc_section(list, NULL, NULL), table, doc_format(root, "%zu", i + 1),
			  trial, &trial->steps[i]);
	add_phase(doc_section(root, "after", NULL), table, "after", trial, &trial->after);
}

static struct chart_point point_of(double bytes, struct slowdown slowdown)
{
	return (struct chart_point){ bytes, 100 * slowdown.estimate, 100 * slowdown.low,
				     100 * slowdown.high };
}

static void draw(struct doc_node *root, const struct trial *trial)
{
	struct chart_point measured[STEPS_MAX], forecast[STEPS_MAX];
	const struct chart_line lines[] = {
		{ "Measured", measured, trial->step_count, 0, "its 95% interval" },
		{ "Forecast", forecast, trial->step_count, 1, "its range", true }
	};
	const struct chart_mark mark = { trial->plan.total.answer.bytes, NAN, "The plan" };
	const struct line_chart chart = {
		"The measured and the forecast slowdown at each size of DRAM",
		{ "DRAM", CHART_BYTES },
		{ "Slower by, in percent", CHART_COUNT },
		.lines = lines,
		ARRAY_SIZE(lines),
		&mark,
		1
	};

	for (size_t i = 0; i < trial->step_count; i++) {
		const struct phase *step = &trial->steps[trial->step_count - 1 - i];

		measured[i] = point_of(step->dram_bytes, step_slowdown(trial, step, CLOCK_ELAPSED));
		forecast[i] = point_of(step->dram_bytes, step->forecast);
	}
	doc_line_chart(root, "Measured against forecast", &chart);
}

static const char *preview(struct doc_node *root, const struct trial *trial)
{
	uint64_t ns = (trial->step_count + 2) * trial->step_ns;

	return doc_format(
		root,
		"Nothing was changed. With --apply, %s would go down to %s of DRAM in these steps, with the rest on %s. That takes %s, or up to %s if it is slow to settle. The trial backs out at once at a slowdown of %.1f%%.",
		trial->plan.services.items[0].name, SIZE(trial->plan.total.answer.bytes),
		plan_tier(&trial->plan)->title, format_duration(ns + ns / 4).text,
		format_duration(ns * PHASE_WINDOWS_MAX).text, 100 * trial->stop_above);
}

static const char *conclude(struct doc_node *root, const struct trial *trial,
			    struct verdict verdict)
{
	const char *measured = words(root, step_slowdown(trial, verdict.step, CLOCK_ELAPSED));
	const char *forecast = words(root, verdict.step->forecast);
	const char *opening = verdict.fails ? "The plan does not hold" : "The plan holds";

	if (verdict.doubt)
		opening =
			doc_format(root, "The trial cannot tell whether the plan holds, because %s",
				   verdict.doubt);
	doc_headline(root, "The plan",
		     verdict.fails   ? "Fails"
		     : verdict.doubt ? "Unclear"
				     : "Holds",
		     doc_format(root, "with %s of DRAM", SIZE(verdict.step->dram_bytes)));
	if (!measured || !forecast)
		return doc_format(root, "%s.", opening);
	doc_headline(root, "Measured slowdown", measured,
		     trial->repeats ? "by its run time" : "by its counter");
	doc_headline(root, "Forecast", forecast,
		     doc_format(root, "the limit is %.1f%%", 100 * trial->limit));
	return doc_format(
		root,
		"%s. With %s of DRAM and the rest on %s, the slowdown of %s was %s by its %s. The forecast was %s, and the limit is %.1f%%.",
		opening, SIZE(verdict.step->dram_bytes), plan_tier(&trial->plan)->title,
		trial->plan.services.items[0].name, measured,
		trial->repeats ? "run time" : "counter", forecast, 100 * trial->limit);
}

static void say_ending(struct doc_node *root, const struct trial *trial, struct verdict verdict)
{
	if (trial->progress)
		doc_paragraph(
			root,
			"The counter tells the rate of work, not its latency. Busy time estimates how much more CPU time and waiting for memory each piece of work took.");
	if (trial->stopped)
		doc_paragraph(root, "The trial ended early, because %s.",
			      stops[trial->stopped].reason);
	if (trial->is_restored)
		doc_paragraph(root, trial->moves_pages ? "The pages are back where they were."
						       : "The limit is as it was before.");
	else if (trial->moves_pages)
		doc_paragraph(
			root,
			"Some pages could not be put back. Try again with 'memtype move --undo %s'.",
			trial->journal);
	else
		doc_paragraph(
			root,
			"The limit of %s is not the old one. One that someone else has set is left alone.",
			trial->folder);
	if (verdict.safe_step && verdict.safe_step != verdict.step)
		doc_paragraph(root, "With %s of DRAM it stayed within the limit.",
			      SIZE(verdict.safe_step->dram_bytes));
	if (verdict.safe_step && !trial->moves_pages)
		doc_paragraph(
			root,
			trial->is_v1
				? "To keep the saving, set MemoryLimit=%.0fM in its systemd unit. Under cgroup v1 that is a hard limit, so add room for its anonymous memory to grow."
				: "To keep the saving, set MemoryHigh=%.0fM in its systemd unit.",
			verdict.safe_step->limit_bytes / MIB);
}

static void add_notes(struct notes *notes, const struct trial *trial)
{
	if (verdict_has_strays(trial))
		notes_add(
			notes, NOTE_WARNING, "trial_out_of_reach",
			"%s of the plan's memory is beyond the trial's reach, so the real slowdown may be larger. %s.",
			SIZE(trial->stray_bytes),
			trial->moves_pages
				? "Those pages were on the slow node already, could not move, or were moved back by the kernel's NUMA balancing"
				: "The cgroup is not charged for it, or is short of memory already. " STRAY_CACHE_ADVICE);
	if (!trial_has_progress(trial))
		notes_add(
			notes, NOTE_WARNING, "trial_no_progress",
			"Without --progress the slowdown is not measured. %s",
			trial->moves_pages
				? "Slow memory shows only as more CPU time, which more load causes too, so the trial cannot back out by itself."
				: "Busy time, by which the trial backs out, is the waiting for memory beside the CPU time. It leaves out the CPU time of reclaim, and requests that queue behind a fault.");
	notes_add_all(notes, &trial->plan.notes);
}

void view_trial(struct doc *doc, const struct trial *trial)
{
	struct doc_node *root = doc_init(doc, "Trial", "steps");
	struct verdict verdict = verdict_of(trial);
	const char *summary =
		trial->applies ? conclude(root, trial, verdict) : preview(root, trial);

	doc_paragraph(root, "%s", summary);
	doc_field(root, "summary", NULL, value_text(summary));
	doc_field(root, "applied", NULL, value_bool(trial->applies));
	doc_field(root, "verdict", NULL,
		  value_if(trial->applies, value_text(verdict.fails   ? "fails"
						      : verdict.doubt ? "unclear"
								      : "holds")));
	doc_field(root, "measured_by", NULL,
		  value_if(trial_has_progress(trial),
			   value_text(trial->repeats ? "run_time" : "counter")));
	doc_field(root, "slow_tier", NULL, value_text(plan_tier(&trial->plan)->name));
	doc_field(root, "slowdown_limit", NULL, value_real(trial->limit));
	doc_field(root, "safe_dram_bytes", NULL,
		  value_known_size(verdict.safe_step ? verdict.safe_step->dram_bytes : 0));
	doc_field(root, "stop_above", NULL, value_real(trial->stop_above));
	doc_field(root, "out_of_reach_bytes", NULL, value_size(trial->stray_bytes));
	doc_csv_field(root, "stopped", NULL, value_text(stops[trial->stopped].name));
	doc_csv_field(root, "restored", NULL, value_bool(trial->is_restored));
	draw(root, trial);
	add_phases(root, trial);
	if (trial->applies)
		say_ending(root, trial, verdict);
	add_notes(&doc->notes, trial);
}
