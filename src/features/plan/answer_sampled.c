/* Answers from the samples alone, for a recording that has no working set. That is a lower bound.
 */
#include <math.h>

#include "features/plan/plan_visit.h"

static int answer_question(struct visit *visit)
{
	static const double lower_shares[] = { 0.8, 0.5, 0.25 };
	bool is_default = !visit->question.bytes && !(visit->question.share > 0);
	/* Nobody asked for the default share, and a drifting hot set may not reach it. */
	bool may_lower = is_default && !visit->options->has_many_inputs;
	int ret;

	visit->question.share = is_default ? PLAN_CAPTURE_DEFAULT : visit->question.share;
	ret = hot_set_answer(visit->set, &visit->question, &visit->answer);
	for (size_t i = 0; !ret && may_lower && i < ARRAY_SIZE(lower_shares); i++) {
		if (visit->answer.verdict != HOT_BEYOND_SAMPLES || !visit->answer.curve.drifting)
			break;
		visit->question.share = lower_shares[i];
		hot_curve_free(&visit->answer.curve);
		ret = hot_set_answer(visit->set, &visit->question, &visit->answer);
	}
	return ret;
}

/* Four points for each doubling of the size. */
static int trace_curve(struct plan_detail *detail, const struct hot_curve *curve)
{
	uint64_t all = curve->sampled_bytes / curve->granule;

	for (uint64_t granules = 1, step = 1; granules < all; granules += step) {
		if (vec_append(&detail->curve, hot_curve_at(curve, granules * curve->granule)))
			return -ENOMEM;
		step *= granules == 8 * step ? 2 : 1;
	}
	return vec_append(&detail->curve, hot_curve_at(curve, curve->sampled_bytes));
}

/* A share that is beyond the samples may be within reach of a coarser granule. */
static int size_target(struct plan_target *target, const struct visit *visit, double share)
{
	const struct hot_curve *curve = &visit->answer.curve;
	struct hot_question question = { .share = share, .page_size = curve->granule * 8 };
	struct hot_answer coarser;
	int ret;

	*target = (struct plan_target){ share, hot_curve_size(curve, share), curve->granule };
	if (target->size.bytes || visit->question.granule || curve->drifting ||
	    question.page_size > HOT_CHOSEN_GRANULE_MAX)
		return 0;
	ret = hot_set_answer(visit->set, &question, &coarser);
	if (!ret && coarser.verdict == HOT_ANSWERED)
		*target = (struct plan_target){ share, hot_curve_size(&coarser.curve, share),
						coarser.curve.granule };
	hot_curve_free(&coarser.curve);
	return ret;
}

void plan_describe_samples(struct plan_detail *detail, const struct hot_curve *curve,
			   uint64_t bytes)
{
	detail->granule = curve->granule;
	detail->sampled_bytes = curve->sampled_bytes;
	detail->coverage = curve->coverage;
	detail->drift = hot_curve_drift(curve, bytes);
	memcpy(detail->blocks, curve->set->blocks, sizeof(detail->blocks));
	detail->block_count = curve->set->block_count;
}

static void limit_size(struct hot_size *size, uint64_t most)
{
	*size = (struct hot_size){ MIN_OF(size->bytes, most), MIN_OF(size->low, most),
				   MIN_OF(size->high, most), MIN_OF(size->optimistic, most) };
}

/*
 * A granule may be mostly holes, and pages that a fork left shared are sampled in each process.
 * Page cache that the kernel reads is not in the resident size, which then is no limit.
 */
static void limit_to_resident(struct visit *visit)
{
	struct plan_detail *detail = &visit->detail;
	uint64_t in_kernel = visit->input->pages.items[visit->measurement].in_kernel;
	uint64_t most = detail->resident_bytes;
	size_t kept = 0;

	if (!most || in_kernel > visit->set->samples / 100)
		return;
	if (visit->question.bytes > most)
		plan_note_fast_exceeds(&visit->notes);
	visit->answer.point.bytes = MIN_OF(visit->answer.point.bytes, most);
	limit_size(&detail->size, most);
	for (size_t i = 0; i < PLAN_TARGETS; i++)
		limit_size(&detail->targets[i].size, most);
	while (kept < detail->curve.count && detail->curve.items[kept].bytes < most)
		kept++;
	if (kept == detail->curve.count)
		return;
	detail->curve.items[kept] = *vec_last(&detail->curve);
	detail->curve.items[kept].bytes = most;
	detail->curve.count = kept + 1;
}

int plan_answer_from_samples(struct visit *visit)
{
	const struct hot_curve *curve = &visit->answer.curve;
	struct plan_detail *detail = &visit->detail;

	if (!isnan(visit->options->slowdown)) {
		visit->answer.verdict = HOT_BEYOND_SAMPLES;
		error_format(
			&visit->refusal, false,
			"a slowdown cannot be forecast, since no working set was recorded. Record with 'memtype record --plan', or ask for a lower bound with --capture");
		return 0;
	}
	if (answer_question(visit))
		return -ENOMEM;
	if (visit->answer.verdict != HOT_ANSWERED) {
		plan_explain_refusal(visit->set, &visit->question, &visit->answer, &visit->refusal);
		return 0;
	}
	if (!visit->question.bytes)
		detail->size = hot_curve_size(curve, visit->question.share);
	for (size_t i = 0; i < PLAN_TARGETS; i++)
		if (size_target(&detail->targets[i], visit, plan_target_share(i)))
			return -ENOMEM;
	plan_describe_samples(detail, curve, visit->answer.point.bytes);
	if (trace_curve(detail, curve))
		return -ENOMEM;
	limit_to_resident(visit);
	return 0;
}
