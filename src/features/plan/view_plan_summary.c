/* The sentences that open a plan, for somebody who reads no further. */
#include "base/units.h"
#include "features/inspect/view_recording.h"
#include "features/plan/view_plan.h"

/* A working day: less than this has surely missed some of what the machine does. */
#define SHORT_OBSERVATION (8 * 3600 * NS_PER_SEC)
/* Less is not worth a manager's attention. */
#define GAIN_MIN 0.01
#define UNSEEN_MAX 0.1

static void say_hot_set(struct buffer *out, const struct plan *plan)
{
	const struct plan_detail *detail = &plan->detail;
	struct hot_point point = plan_peak(plan)->point;
	const struct plan_target *nearly_all = &detail->targets[PLAN_TARGETS - 1];
	size_t answered = plan->windows.count - plan->unanswered;

	buffer_printf(out, "In %s observed", format_duration(plan->observed_ns).text);
	if (answered > 1)
		buffer_printf(out, " over %zu recordings, at the peak", answered);
	buffer_printf(out, ", %s of fast memory would have captured %s of %s",
		      format_size(point.bytes).text, format_percent(point.share).text,
		      detail->measurement.weight == WEIGHT_TIME
			      ? "time spent around loads"
			      : view_share_noun(&detail->measurement));
	if (point.interval.known)
		buffer_printf(out, " (%s to %s)", format_percent(point.interval.low).text,
			      format_percent(point.interval.high).text);
	if (detail->resident_bytes)
		buffer_printf(out, ", out of %s resident",
			      format_size(detail->resident_bytes).text);
	buffer_add_char(out, '.');
	/* The curve may have a cliff just past the answer, and a buyer should hear of it. */
	if (nearly_all->size.bytes / 2 > point.bytes)
		buffer_printf(out, " Capturing %.0f%% would take %s.", 100 * nearly_all->share,
			      format_size(nearly_all->size.bytes).text);
}

static const char *blind_spot(const struct measurement *measurement)
{
	if (measurement->source == SOURCE_WATCHPOINT)
		return "a watchpoint sees one word, and nothing of the rest of the workload";
	switch (measurement->access) {
	case ACCESS_MISSES:
	case ACCESS_SLOW_LOADS:
		return "samples of loads leave out all that is only written, and reach only part of a large heap";
	case ACCESS_WAITS:
		return "samples reach only part of a large heap";
	case ACCESS_LOADS:
		return "in samples of all loads, cache hits make the hot set look small, and what is only written is left out";
	case ACCESS_STORES:
		return "samples of stores leave out all that is only read";
	default:
		return "memtype does not know what this event samples";
	}
}

static void say_lower_bound(struct buffer *out, const struct plan *plan)
{
	if (!plan_is_lower_bound(plan))
		return;
	buffer_add_string(out, "This is a lower bound: the workload may need far more DRAM. ");
	if (!plan->detail.sizing.has_curve)
		buffer_printf(out, "No working set was recorded, and %s. ",
			      blind_spot(&plan->detail.measurement));
	else if (plan->unsized)
		buffer_printf(out, "%zu of the recordings have no working set. ", plan->unsized);
	if (plan->unanswered)
		buffer_printf(out, "%zu of the recordings could not be used. ", plan->unanswered);
	if (!plan->detail.sizing.has_curve && plan->unseen > UNSEEN_MAX)
		buffer_printf(out, "%s of the work went unseen (%s). ",
			      format_percent(plan->unseen).text, plan->unseen_cause);
	buffer_add_string(
		out,
		plan->unsized
			? "Before you buy, measure with 'memtype plan -p PID' or 'memtype record --plan'."
			: "The notes say why.");
}

static void say_dram(struct buffer *out, const struct plan_dram *dram)
{
	if (!dram->is_known) {
		buffer_add_string(
			out,
			"The DRAM to install cannot be told, because the recording does not say how much memory the kernel and other processes use.");
		return;
	}
	buffer_printf(out, "Install at least %s of DRAM in all", format_size(dram->total).text);
	if (!dram->knows_resident) {
		buffer_add_string(
			out,
			", and room for the rest of the workload, whose size was not recorded.");
		return;
	}
	if (dram->slow_needed)
		buffer_printf(out, ", beside %s of slower memory; or %s with no slow tier",
			      format_size(dram->slow_needed).text,
			      format_size(dram->no_slow_total).text);
	else if (dram->slow_installed) /* whose struct pages are in the total */
		buffer_printf(out, "; no slow tier is needed, and without it %s will do",
			      format_size(dram->no_slow_total).text);
	else
		buffer_add_string(out, "; no slow tier is needed");
	buffer_printf(out, ". The machine has %s of DRAM and ", format_size(dram->installed).text);
	if (dram->slow_installed)
		buffer_printf(out, "%s of slower memory%s.", format_size(dram->slow_installed).text,
			      dram->slow_installed < dram->slow_needed ? ", which is too little"
								       : "");
	else
		buffer_add_string(out, "no slow tier.");
}

static void say_moves(struct buffer *out, struct doc_node *root, const struct plan_detail *detail)
{
	if (detail->share_by_role[ROLE_UNKNOWN] < 0.5)
		buffer_printf(out, "DRAM serves %s now.",
			      format_percent(detail->share_by_role[ROLE_DRAM]).text);
	vec_foreach(move, &detail->moves) {
		if (move->action == MOVE_DEMOTE || move->gain < GAIN_MIN)
			continue;
		buffer_printf(out, "%s%s %s %s DRAM would add %.0f points.", out->size ? " " : "",
			      move->action == MOVE_CACHE ? "Caching" : "Moving",
			      view_move_subject(root, move),
			      move->action == MOVE_CACHE ? "in" : "to", 100 * move->gain);
		return;
	}
}

static void say_limits(struct buffer *out, const struct plan *plan)
{
	if (plan_peak(plan)->drifting)
		buffer_add_string(
			out,
			"The hot set drifts, so the share is that of a placement made from earlier samples only.");
	else if (plan->drifting)
		buffer_add_string(out, "The hot set drifts in some of the recordings.");
	if (plan->observed_ns < SHORT_OBSERVATION)
		buffer_printf(
			out,
			"%sWhatever ran at other times, such as a nightly batch, is not in the plan.",
			out->size ? " " : "");
}

void view_plan_summary(struct doc_node *root, const struct plan *plan)
{
	struct buffer parts[5] = { 0 }, all = { 0 };

	say_lower_bound(&parts[0], plan);
	if (plan->detail.sizing.has_curve) {
		view_say_forecast(&parts[1], plan);
		if (plan->detail.sizing.is_bandwidth_bound && plan->detail.slow_bytes)
			buffer_add_string(
				&parts[1],
				" But it streams through memory, so bandwidth limits it, and this forecast does not hold.");
	} else {
		say_hot_set(&parts[1], plan);
		say_moves(&parts[3], root, &plan->detail);
		say_limits(&parts[4], plan);
	}
	if (plan->has_purchase)
		view_say_purchase(&parts[2], plan);
	else
		say_dram(&parts[2], &plan->dram);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (parts[i].size) {
			doc_paragraph(root, "%s", parts[i].data);
			buffer_printf(&all, "%s%s", all.size ? " " : "", parts[i].data);
		}
		root->doc->failed |= parts[i].failed;
		buffer_free(&parts[i]);
	}
	doc_field(root, "summary", NULL, value_text(buffer_string(&all)));
	root->doc->failed |= all.failed;
	buffer_free(&all);
}
