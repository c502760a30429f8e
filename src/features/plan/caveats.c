/* What a reader must know before trusting a plan. */
#include <math.h>

#include "base/units.h"
#include "features/plan/steps.h"

#define UNSEEN_SHARE_MAX 0.05 /* of what is held, before it is worth a warning */
#define FIXED_SHORTFALL_MAX 0.15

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

static void sample_caveats(struct sizing *sizing, const struct residency *peak)
{
	const struct model *model = sizing->collector.model;
	const struct measured_pages *pages = sizing->pages;
	uint64_t sampled = (uint64_t)pages->table.pages.count << SMALL_PAGE_SHIFT;
	struct notes *notes = &sizing->notes;

	if (peak)
		residency_caveats(peak, notes);
	vec_foreach(event, &model->recording->events)
		if ((*event)->measurement == (int)sizing->measurement &&
		    (*event)->attr.exclude_kernel &&
		    model->recording->measurements.items[sizing->measurement].weight != WEIGHT_TIME)
			notes_add(
				notes, NOTE_WARNING, "kernel_not_sampled",
				"The kernel's accesses were not sampled, so files that are read with read() and network buffers are in no hot set.");
	if (pages->by_frame > pages->table.samples / 100)
		notes_add(
			notes, NOTE_WARNING, "no_virtual_addresses",
			"Samples lack virtual addresses, so pages go by their frames: one that migrated counts twice, and a reused frame once. Add -d to perf record.");
	else if (!model->processes.has_data_mappings)
		notes_add(
			notes, NOTE_WARNING, "shared_pages_overcounted",
			"The recording lists no data mappings, so memory that processes share counts once for each of them. Record with memtype, or with perf record -d.");
	if (peak && sampled / 5 * 4 > residency_bytes(peak, RESIDENCY_ANY_TYPE))
		notes_add(
			notes, NOTE_WARNING, "sampled_exceeds_resident",
			"More pages were sampled (%s) than were ever seen resident. Either they are page cache, or memory came and went, and then less is needed at any one time.",
			format_size(sampled).text);
}

static void note_disturbance(struct sizing *sizing)
{
	vec_foreach(service, &sizing->collector.history.services) {
		size_t disturbed = 0;

		vec_foreach(round, &service->rounds)
			disturbed += round->is_disturbed;
		if (disturbed && service->rounds.count < 4 * disturbed)
			notes_add(
				&sizing->notes, NOTE_WARNING, "readings_disturbed",
				"Reclaim or another tool cleared the accessed bits of %s in %zu of %zu rounds. The readings after that were set aside, so the answer may be higher than it need be.",
				*service->name ? service->name : "the workload", disturbed,
				service->rounds.count);
	}
}

void sizing_add_caveats(struct sizing *sizing, struct plan *plan)
{
	const struct model *model = sizing->collector.model;
	const struct residency *peak = residency_history_peak(&model->residency);
	struct unseen_work unseen = quality_unseen(
		model, sizing->measurement, sizing->pages->unnamed_weight / sizing->pages->weight);

	if (unseen.share > plan->unseen_work) {
		plan->unseen_work = unseen.share;
		plan->unseen_cause = unseen.cause;
	}
	if (peak)
		note_swap(peak, &sizing->notes);
	if (sizing->evidence.is_timed)
		note_disturbance(sizing);
	else
		sample_caveats(sizing, peak);
}

/* Of many recordings, a note names the first that has it, and each window keeps its codes. */
int plan_take_notes(struct plan *plan, struct sizing *sizing, struct plan_window *window)
{
	struct buffer codes = { 0 };

	notes_add_all(&sizing->notes, &sizing->collector.model->notes);
	vec_foreach(note, &sizing->notes.list) {
		/* Beside readings, the interval has this doubt. */
		if (sizing->evidence.is_timed && string_equal(note->code, "timer_kernel_unread"))
			note->level = NOTE_INFO;
		if (note->level == NOTE_WARNING)
			buffer_printf(&codes, "%s%s", codes.size ? " " : "", note->code);
		if (plan->request->inputs.count > 1 && !notes_have_like(&plan->notes, note))
			notes_add(&plan->notes, note->level, note->code, "%s: %s", window->name,
				  note->text);
	}
	if (plan->request->inputs.count <= 1)
		notes_add_all(&plan->notes, &sizing->notes);
	plan->notes.failed |= sizing->notes.failed || codes.failed;
	window->warnings = names_add(&plan->names, buffer_string(&codes));
	buffer_free(&codes);
	return window->warnings ? 0 : -ENOMEM;
}

static void note_warned_windows(struct plan *plan)
{
	size_t warned = 0;

	vec_foreach(window, &plan->windows)
		warned += *window->warnings != '\0';
	if (warned > 1)
		notes_add(
			&plan->notes, NOTE_WARNING, "windows_warned",
			"%zu recordings have warnings, and each is shown for the first that has it. --verbose lists them all.",
			warned);
}

static void note_unseen(struct plan *plan)
{
	const struct plan_total *total = &plan->total;
	double thin = 0;

	vec_foreach(service, &plan->services)
		thin += service->is_thin ? service->curve.unseen_bytes : 0;
	if (total->unseen_bytes >= 1)
		notes_add(
			&plan->notes,
			total->unseen_bytes > UNSEEN_SHARE_MAX * total->holds.resident
				? NOTE_WARNING
				: NOTE_INFO,
			"unseen_memory",
			"The use of %s was not seen, so all of that counts as needing DRAM. %s",
			format_size(round_saturating(total->unseen_bytes)).text,
			thin > total->unseen_bytes / 2
				? "Most of it is in services that hardly ran: watch them under their load."
				: "It is in processes that could not be read, in a virtual machine, or in page cache that this kernel cannot watch; 'memtype check' tells what is missing.");
}

static void note_unknown_services(struct plan *plan, const struct what_if *what_if)
{
	for (size_t i = 0; i < what_if->service_count; i++) {
		bool is_known = false;

		vec_foreach(service, &plan->services)
			is_known |=
				what_if_service(what_if, service->name) == &what_if->services[i];
		if (!is_known)
			notes_add(
				&plan->notes, NOTE_WARNING, "service_unknown",
				"The what-if file gives a limit to '%s', but the recordings have no such service.",
				what_if->services[i].name);
	}
}

void plan_add_caveats(struct plan *plan)
{
	const struct plan_request *request = plan->request;
	const struct plan_total *total = &plan->total;
	const struct placement *placement = &plan->detail.placement;

	note_warned_windows(plan);
	note_unseen(plan);
	if (request->what_if)
		note_unknown_services(plan, request->what_if);
	if (request->capture > 0 && request->capture <= 0.01)
		notes_add(
			&plan->notes, NOTE_WARNING, "capture_is_percent",
			"--capture is in percent, so this asks for %g%%. For %g%%, write --capture %g.",
			100 * request->capture, 1e4 * request->capture, 1e4 * request->capture);
	if ((double)request->fast_bytes > total->answer.bytes + MIB)
		notes_add(
			&plan->notes, NOTE_INFO, "fast_exceeds_workload",
			"--fast is more than the workload can fill, so the plan has only what it can.");
	if (!plan->untimed && placement->mappings.count && !plan_tier(plan)->faults &&
	    placement->share < total->answer.shares[NEED_ESTIMATE] - FIXED_SHORTFALL_MAX)
		notes_add(
			&plan->notes, NOTE_INFO, "hot_pages_not_located",
			"The samples cannot tell where the hot pages are, because those are scattered or changing: fixed address ranges of this size would serve only %s. The forecast needs the kernel's tiering, which moves single pages.",
			format_percent(placement->share).text);
}
