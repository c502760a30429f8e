/* Answers the question for each recording, and keeps the peak. */
#include <math.h>

#include "base/units.h"
#include "features/plan/plan_visit.h"

/*
 * A measurement with fewer runs would be refused, so a less suitable one that has enough is
 * preferred.
 */
#define RUNS_TO_PREFER 1000

/* Only misses reach memory, so the nearer a measurement is to them the better it sizes. */
static int merit(const struct measurement *measurement)
{
	static const int merits[] = {
		[ACCESS_WAITS] = 8,	[ACCESS_MISSES] = 6, [ACCESS_SLOW_LOADS] = 5,
		[ACCESS_LOADS] = 4,	[ACCESS_STORES] = 2, [ACCESS_OTHER] = 1,
		[ACCESS_FAULTS] = -100,
	};

	if (measurement->source == SOURCE_WATCHPOINT)
		return 0;
	return merits[measurement->access] - (measurement->weight == WEIGHT_TIME);
}

static size_t choose_measurement(const struct plan *plan, const struct plan_input *input)
{
	const struct measurements *measurements = &input->recording->measurements;
	size_t best = 0;
	int best_score = INT32_MIN;

	for (size_t i = 0; i < measurements->count; i++) {
		const struct measurement *measurement = &measurements->items[i];
		int score = merit(measurement);

		score += input->pages.items[i].set.runs >= RUNS_TO_PREFER ? 10 : 0;
		if (plan->has_answer && measurements_alike(measurement, &plan->detail.measurement))
			score += 20;
		if (score > best_score) {
			best_score = score;
			best = i;
		}
	}
	return best;
}

static int choose_sets(struct visit *visit, const struct plan *plan, struct error *err)
{
	struct plan_input *input = visit->input;
	const struct measurements *measurements = &input->recording->measurements;
	const struct measurement *chosen, *earlier = &plan->detail.measurement;

	visit->measurement = choose_measurement(plan, input);
	visit->set = &input->pages.items[visit->measurement].set;
	chosen = &measurements->items[visit->measurement];
	if (plan->has_answer && !measurements_alike(chosen, earlier))
		return error_set(
			err, EINVAL,
			"%s measures %s (%s, by %s), unlike the recordings before it (%s, by %s). Plan them apart, or record them all alike",
			input->recording->name, access_noun(chosen->access), chosen->name,
			weight_name(chosen->weight), earlier->name, weight_name(earlier->weight));
	for (size_t i = 0; i < measurements->count; i++)
		if (i != visit->measurement && measurements->items[i].access == ACCESS_STORES)
			visit->stores = &input->pages.items[i].set;
	return hot_set_finish(visit->set) || (visit->stores && hot_set_finish(visit->stores))
		       ? -ENOMEM
		       : 0;
}

static int answer_question(struct visit *visit)
{
	const struct residency *peak = residency_history_peak(&visit->input->model->residency);
	struct plan_detail *detail = &visit->detail;

	detail->measurement = visit->input->recording->measurements.items[visit->measurement];
	detail->measurement_index = visit->measurement;
	detail->cpu_time_covered = cpu_coverage_share(&visit->input->model->coverage);
	detail->resident_bytes = peak ? residency_bytes(peak, RESIDENCY_ANY_TYPE) : 0;
	detail->slowdown = (struct slowdown){ NAN, NAN, NAN };
	detail->slowdown_limit = detail->fixed_share = NAN;
	if (sizing_finish(&detail->sizing, visit->input->evidence))
		return -ENOMEM;
	return detail->sizing.has_evidence ? plan_answer_from_sizing(visit)
					   : plan_answer_from_samples(visit);
}

static int describe_stores(struct visit *visit)
{
	struct hot_question question = visit->question;
	struct hot_answer answer;
	int ret;

	if (!visit->stores)
		return 0;
	if (!question.bytes && !(question.share > 0))
		question.share = PLAN_CAPTURE_DEFAULT;
	ret = hot_set_answer(visit->stores, &question, &answer);
	visit->detail.stores =
		(struct plan_stores){ true, visit->stores->samples, answer.verdict, answer.point };
	hot_curve_free(&answer.curve);
	return ret;
}

/* Memory on a fast tier, a GPU or storage is in neither part. */
static void split_workload(struct visit *visit)
{
	struct plan_detail *detail = &visit->detail;
	uint64_t movable = detail->sizing.curve.all_bytes;

	detail->dram_bytes = visit->answer.point.bytes;
	if (!detail->resident_bytes && !detail->sizing.has_curve)
		return;
	detail->resident_bytes = MAX_OF(detail->resident_bytes, movable);
	detail->dram_bytes = MIN_OF(detail->dram_bytes, movable);
	detail->slow_bytes = movable - detail->dram_bytes;
}

static int describe(struct visit *visit, const struct plan_options *options)
{
	const struct placement_goal goal = { visit->answer.point.bytes, visit->detail.granule,
					     visit->detail.sizing.has_curve,
					     visit->question.granule };
	struct plan_placement placement = { 0 };
	int ret = describe_stores(visit);

	split_workload(visit);
	ret = ret ? ret : plan_place(&visit->detail.placement, visit->input, visit->set, goal);
	if (!ret)
		ret = plan_join_placement(&placement, visit->input, visit->set, &visit->answer,
					  visit->stores, &visit->detail);
	if (!ret)
		ret = plan_list_moves(&visit->detail, &placement, visit->input->recording,
				      options->moves_max);
	if (!ret)
		ret = plan_size_dram(&visit->dram, visit->input, &placement, options->headroom,
				     &visit->notes);
	vec_free(&placement.rows);
	return ret;
}

static void free_detail(struct plan_detail *detail)
{
	vec_free(&detail->curve);
	vec_free(&detail->moves);
	vec_free(&detail->move_ranges);
	sizing_free(&detail->sizing);
	placement_free(&detail->placement);
	names_free(&detail->names);
}

/* With the same DRAM, the peak is the window that suffers most. */
static bool is_new_peak(const struct plan *plan, const struct plan_window *window)
{
	const struct plan_window *peak = &plan->windows.items[plan->peak];

	if (!plan->has_answer)
		return true;
	if (!plan->options.question.bytes && window->point.bytes != peak->point.bytes)
		return window->point.bytes > peak->point.bytes;
	if (!isnan(window->slowdown) && !isnan(peak->slowdown))
		return window->slowdown > peak->slowdown;
	return window->point.share < peak->point.share;
}

static void take_answer(struct plan *plan, struct visit *visit)
{
	const struct what_if *what_if = plan->options.what_if;
	struct plan_model model = { 0 };

	if (what_if)
		plan_run_model(&model, what_if, visit->input->recording, &visit->detail,
			       &visit->answer, &visit->dram);
	if (plan->has_answer) {
		plan_merge_dram(&plan->dram, &visit->dram);
		if (what_if)
			plan_merge_models(&plan->model, &model, &plan->dram,
					  what_if->candidate_count);
	} else {
		plan->dram = visit->dram;
		plan->model = model;
	}
	plan->unsized += !visit->detail.sizing.has_curve;
	if (is_new_peak(plan, vec_last(&plan->windows))) {
		free_detail(&plan->detail);
		plan->detail = visit->detail;
		visit->detail = (struct plan_detail){ 0 };
		plan->peak = plan->windows.count - 1;
	}
	plan->has_answer = true;
	plan->drifting |= visit->answer.curve.drifting;
}

static void take_refusal(struct plan *plan, struct visit *visit)
{
	struct error why = visit->refusal;

	/* More samples are not the remedy if the recorder had to do without the working set. */
	vec_foreach(note, &visit->input->model->notes.list)
		if (!visit->detail.sizing.has_evidence &&
		    (string_equal(note->code, "memory_pressure") ||
		     string_equal(note->code, "working_set_denied")))
			error_format(&why, false, "%s The samples alone give no answer",
				     note->text);
	error_prefix(&why, "%s", visit->input->recording->name);
	notes_add(&plan->notes, NOTE_WARNING, "window_left_out",
		  "Left out, though it may be the peak: %s.", why.message);
	if (!plan->unanswered++)
		plan->refusal = why;
}

static int add_window(struct plan *plan, const struct visit *visit)
{
	const struct recording *recording = visit->input->recording;
	const char *host = recording->machine.hostname;
	struct plan_window window = {
		.name = recording->name,
		.start = recording_start(recording),
		.end = recording_end(recording),
		.wall_time = recording->session.wall_time,
		.samples = visit->set->samples,
		.verdict = visit->answer.verdict,
		.point = visit->answer.point,
		.drifting = visit->answer.curve.drifting,
		.slowdown = visit->detail.slowdown.estimate,
		.dram_total = visit->dram.total,
	};

	string_copy(window.boot_id, sizeof(window.boot_id), recording->machine.boot_id);
	if (!plan->windows.count)
		string_copy(plan->hostname, sizeof(plan->hostname), host);
	else if (!string_equal(plan->hostname, host))
		notes_add(
			&plan->notes, NOTE_WARNING, "several_machines",
			"The recordings are of several machines. The plan is for one machine that could take the place of any of them, and is not their sum.");
	vec_foreach(cpu, &recording->machine.cpus)
		if (cpu->socket >= (int)plan->sockets && cpu->socket < PLAN_SOCKETS)
			plan->sockets = (unsigned int)cpu->socket + 1;
	plan->is_damaged |= recording->damage != NULL;
	plan->lost = add_saturating(plan->lost, losses_total(&recording->losses));
	plan->throttles = add_saturating(plan->throttles, recording->losses.throttles);
	return vec_append(&plan->windows, window);
}

/* Damage and losses belong to one file, and are told with its name. */
static void take_notes(struct plan *plan, struct visit *visit)
{
	const struct recording *recording = visit->input->recording;

	if (plan->options.has_many_inputs &&
	    (recording->damage || losses_total(&recording->losses)))
		notes_add(&plan->notes, NOTE_WARNING, "window_incomplete", "%s %s.",
			  recording->name, recording->damage ? "is incomplete" : "lost samples");
	notes_add_all(&plan->notes, &visit->input->model->notes);
	notes_add_all(&plan->notes, &visit->notes);
}

int plan_add(struct plan *plan, struct plan_input *input, struct error *err)
{
	struct visit visit = { .input = input,
			       .options = &plan->options,
			       .question = plan->options.question };
	uint64_t finest = visit.question.granule ? visit.question.granule : visit.question.bytes;
	uint32_t page_size = input->recording->machine.page_size;
	int ret;

	if (finest && finest < page_size)
		return error_usage(err, "%s has pages of %s: --granule and --fast cannot be less",
				   input->recording->name, format_size(page_size).text);
	visit.question.page_size = page_size;
	ret = choose_sets(&visit, plan, err);
	ret = ret ? ret : answer_question(&visit);
	if (!ret && visit.answer.verdict == HOT_ANSWERED)
		ret = describe(&visit, &plan->options);
	ret = ret ? ret : add_window(plan, &visit);
	if (!ret && visit.answer.verdict == HOT_ANSWERED) {
		plan_caveats(plan, input, &visit.detail, &visit.notes);
		take_answer(plan, &visit);
	} else if (!ret) {
		take_refusal(plan, &visit);
	}
	take_notes(plan, &visit);
	notes_free(&visit.notes);
	free_detail(&visit.detail);
	hot_curve_free(&visit.answer.curve);
	return ret;
}

static int compare_windows(const void *left, const void *right)
{
	const struct plan_window *a = left, *b = right;
	int order = strcmp(a->boot_id, b->boot_id);

	return order ? order : COMPARE(a->start, b->start);
}

/* Recordings of one boot share a clock, and time that two of them cover counts once. */
static int add_up_time(struct plan *plan)
{
	size_t count = plan->windows.count;
	struct plan_window *sorted = calloc(count + 1, sizeof(*sorted));
	uint64_t covered_until = 0;

	if (!sorted)
		return -ENOMEM;
	memcpy(sorted, plan->windows.items, count * sizeof(*sorted));
	qsort(sorted, count, sizeof(*sorted), compare_windows);
	for (size_t i = 0; i < count; i++) {
		const struct plan_window *window = &sorted[i];

		if (!i || !window->boot_id[0] || !string_equal(window->boot_id, window[-1].boot_id))
			covered_until = 0;
		if (window->verdict != HOT_ANSWERED || window->end <= covered_until)
			continue;
		plan->observed_ns = add_saturating(
			plan->observed_ns, window->end - MAX_OF(window->start, covered_until));
		covered_until = window->end;
	}
	free(sorted);
	return 0;
}

/* Nobody should buy by a lower bound. */
static void decide_purchase(struct plan *plan)
{
	const struct plan_dram *dram = &plan->dram;
	const struct memory_needs needs = { dram->total,	  dram->slow_needed,
					    dram->no_slow_total,  dram->installed,
					    dram->slow_installed, plan->sockets };

	plan->has_purchase = !plan->unsized && dram->is_known && dram->knows_resident;
	if (plan->has_purchase)
		plan->purchase = purchase_decide(&needs, plan->options.prices);
}

int plan_finish(struct plan *plan, struct error *err)
{
	if (plan->has_answer) {
		plan_model_caveats(plan);
		decide_purchase(plan);
		return add_up_time(plan);
	}
	*err = plan->refusal;
	if (plan->is_damaged)
		error_prefix(err, "the recording is incomplete");
	return -ENODATA;
}

void plan_free(struct plan *plan)
{
	vec_free(&plan->windows);
	free_detail(&plan->detail);
	notes_free(&plan->notes);
}
