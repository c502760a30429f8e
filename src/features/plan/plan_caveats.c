/* What a reader must know before trusting a plan, and why there may be none. */
#include <math.h>

#include "base/units.h"
#include "features/plan/plan_steps.h"

/* An answer that is this many times what was seen touched rests mostly on extrapolation. */
#define EXTRAPOLATION_MAX 1.5
#define UNREAD_MAX 0.5
#define FIXED_SHORTFALL_MAX 0.15

#define RECORD_MORE                                                                                \
	"Record for longer (--duration), while the workload is busy, or sample more often (a higher -F, or a lower -c)"

bool plan_is_lower_bound(const struct plan *plan)
{
	return plan->unsized || plan->unanswered;
}

static void weigh_unseen(struct plan *plan, const struct plan_input *input, size_t measurement)
{
	const struct plan_pages *pages = &input->pages.items[measurement];
	struct unseen_work unseen =
		quality_unseen(input->model, measurement, pages->unnamed_weight / pages->weight);

	if (unseen.share > plan->unseen) {
		plan->unseen = unseen.share;
		plan->unseen_cause = unseen.cause;
	}
}

static void event_caveats(const struct recording *recording, size_t measurement,
			  struct notes *notes)
{
	vec_foreach(event, &recording->events) {
		if ((*event)->measurement != (int)measurement)
			continue;
		if ((*event)->attr.exclude_kernel &&
		    recording->measurements.items[measurement].source != SOURCE_TIMER)
			notes_add(
				notes, NOTE_WARNING, "kernel_not_sampled",
				"The kernel's accesses were not sampled, so files that are read with read() and network buffers are in no hot set.");
	}
}

static void note_swap(const struct residency *residency, struct notes *notes)
{
	uint64_t swapped = 0;

	vec_foreach(mapping, &residency->mappings)
		swapped = add_saturating(swapped, mapping->swapped_bytes);
	if (swapped > residency_bytes(residency, RESIDENCY_ANY_TYPE) / 100)
		notes_add(
			notes, NOTE_WARNING, "swapped_memory",
			"Up to %s of the workload was in swap, and is in no total. To do without swap, add that to either tier.",
			format_size(swapped).text);
}

static void page_caveats(const struct plan_input *input, const struct plan_pages *pages,
			 struct notes *notes)
{
	const struct residency *peak = residency_history_peak(&input->model->residency);
	uint64_t sampled = (uint64_t)pages->set.pages.count << HOT_PAGE_SHIFT;

	if (pages->by_frame > pages->set.samples / 100)
		notes_add(
			notes, NOTE_WARNING, "no_virtual_addresses",
			"Samples lack virtual addresses, so pages go by their frames: one that migrated counts twice, and a reused frame once. Add -d to perf record.");
	else if (!input->model->processes.has_data_mappings)
		notes_add(
			notes, NOTE_WARNING, "shared_pages_overcounted",
			"The recording lists no data mappings, so memory that processes share counts once for each of them. Record with memtype, or with perf record -d.");
	if (peak && sampled / 5 * 4 > residency_bytes(peak, RESIDENCY_ANY_TYPE))
		notes_add(
			notes, NOTE_WARNING, "sampled_exceeds_resident",
			"More pages were sampled (%s) than were ever seen resident. Either they are page cache, or memory came and went, and then less is needed at any one time.",
			format_size(sampled).text);
}

static void note_short_window(const struct plan_detail *detail, struct notes *notes)
{
	const struct working_set_point *longest = vec_last(&detail->sizing.working_set);
	double beyond = (double)detail->size.bytes / fmax((double)longest->bytes, 1);
	double seconds = ceil(4 * beyond * (double)longest->span_ns / NS_PER_SEC);

	if (beyond > EXTRAPOLATION_MAX)
		notes_add(
			notes, NOTE_WARNING, "working_set_still_growing",
			"The workload touched %s in the longest span, and was still touching new memory. The answer assumes that it would go on doing so, and may be too high. Record for %s or more to know.",
			format_size(longest->bytes).text,
			format_duration(round_saturating(seconds * NS_PER_SEC)).text);
}

static void sizing_caveats(const struct plan_detail *detail, struct notes *notes)
{
	const struct sizing *sizing = &detail->sizing;
	double share = need_curve_share(&sizing->curve, detail->dram_bytes, NULL);

	note_short_window(detail, notes);
	if (sizing->unread_share > UNREAD_MAX)
		notes_add(
			notes, NOTE_WARNING, "working_set_partly_read",
			"%.0f%% of the CPU time was outside the readings of the working set, such as in processes that lived between two of them. What was touched then is known only from the samples, so the answer may be too low.",
			100 * sizing->unread_share);
	if (sizing->is_bandwidth_bound)
		notes_add(
			notes, NOTE_WARNING, "bandwidth_bound",
			"%.0f%% of the waits are in loops that go through memory in order. Such work is limited by bandwidth, not latency, so the forecast does not hold: the slowdown depends on the slow tier's bandwidth.",
			100 * sizing->stream_share);
	if (detail->slow_bytes > detail->dram_bytes &&
	    detail->fixed_share < share - FIXED_SHORTFALL_MAX)
		notes_add(
			notes, NOTE_WARNING, "hot_pages_not_located",
			"The samples cannot tell where the hot pages are, because those are scattered or changing: fixed address ranges of this size would serve only %s. The forecast needs the kernel's tiering, which moves single pages.",
			format_percent(detail->fixed_share).text);
}

void plan_note_fast_exceeds(struct notes *notes)
{
	notes_add(notes, NOTE_INFO, "fast_exceeds_workload",
		  "--fast is more than the workload can fill, so the plan has only what it can.");
}

void plan_caveats(struct plan *plan, const struct plan_input *input,
		  const struct plan_detail *detail, struct notes *notes)
{
	const struct residency *peak = residency_history_peak(&input->model->residency);

	weigh_unseen(plan, input, detail->measurement_index);
	event_caveats(input->recording, detail->measurement_index, notes);
	if (peak) {
		residency_caveats(peak, notes);
		note_swap(peak, notes);
	}
	if (detail->sizing.has_curve)
		sizing_caveats(detail, notes);
	else
		page_caveats(input, &input->pages.items[detail->measurement_index], notes);
}

void plan_model_caveats(struct plan *plan)
{
	const struct what_if *what_if = plan->options.what_if;

	for (size_t i = 0; what_if && i < what_if->candidate_count; i++)
		if (plan->model.outcomes[i].uncached > 0)
			notes_add(
				&plan->notes, NOTE_WARNING, "candidate_cannot_cache",
				"Candidate '%s' cannot cache all of the files that are used. Up to %s goes to storage, which is in no tier's share, so there is no mean latency.",
				what_if->candidates[i].name,
				format_percent(plan->model.outcomes[i].uncached).text);
}

void plan_explain_refusal(const struct hot_set *set, const struct hot_question *question,
			  const struct hot_answer *answer, struct error *err)
{
	const struct hot_curve *curve = &answer->curve;
	const char *or_coarser = question->granule ? ", or leave --granule out" : "";

	if (answer->verdict == HOT_TOO_FEW_SAMPLES)
		error_format(
			err, false,
			"too few samples for a plan: it has %s with an address, worth %s independent ones, and needs up to about %s. " RECORD_MORE,
			format_count(set->samples).text,
			format_count(MIN_OF(set->draws, set->runs)).text,
			format_count(hot_set_draws_needed(set)).text);
	else if (question->share >= 1)
		error_format(
			err, false,
			"no number of samples can show what captures 100%%: that takes all resident memory, which 'memtype usage' shows. Ask for less, such as --capture 99");
	else if (question->bytes)
		error_format(
			err, false,
			"too few samples to tell what %s would capture: they reach only %s, in granules of %s, which captures %s. " RECORD_MORE
			"; or ask about a smaller size%s",
			format_size(question->bytes).text, format_size(curve->sampled_bytes).text,
			format_size(curve->granule).text, format_percent(curve->coverage).text,
			or_coarser);
	else if (curve->drifting)
		error_format(
			err, false,
			"the hot set drifts: no placement made from earlier samples captures %s, and the best captures %s. Ask for less with --capture, or give a size with --fast; or record for longer, to cover the workload's whole cycle",
			format_percent(question->share).text,
			format_percent(answer->point.share).text);
	else
		error_format(
			err, false,
			"too few samples to tell what captures %s: in granules of %s they vouch for only %s, and the rest falls on memory that was sampled once or never. " RECORD_MORE
			"; or ask for less with --capture%s",
			format_percent(question->share).text, format_size(curve->granule).text,
			format_percent(answer->point.share).text, or_coarser);
}
