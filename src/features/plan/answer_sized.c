/* Answers from the curve of slowdown against DRAM, which a recording made with --plan has. */
#include <math.h>

#include "base/units.h"
#include "features/plan/plan_visit.h"

#define CURVE_STEPS 32	/* of equal size, up to all that is resident */
#define CURVE_OCTAVES 6 /* below the first of them */
#define RANGE_SAMPLES 8 /* that a range of the placement should get, if it is in use */
#define PAGE_BYTES (4 * KIB)

struct slowdown plan_slowdown_at(const struct plan_detail *detail, uint64_t bytes)
{
	const struct sizing *sizing = &detail->sizing;

	return sizing->has_curve
		       ? need_curve_slowdown(&sizing->curve, bytes, sizing->latencies.factor)
		       : (struct slowdown){ NAN, NAN, NAN };
}

static struct hot_point point_at(const struct sizing *sizing, uint64_t bytes)
{
	struct hot_point point = { MIN_OF(bytes, sizing->curve.all_bytes), .in_sample = NAN };

	point.share = need_curve_share(&sizing->curve, point.bytes, &point.interval);
	return point;
}

static struct hot_size size_for_share(const struct need_curve *curve, double share)
{
	double wait = (1 - share) * need_line_at(&curve->lines[NEED_ESTIMATE], 0);

	return (struct hot_size){ need_curve_size(curve, NEED_ESTIMATE, wait),
				  need_curve_size(curve, NEED_LOW, wait),
				  need_curve_size(curve, NEED_HIGH, wait) };
}

static struct hot_size size_for_slowdown(const struct sizing *sizing, double slowdown)
{
	return (struct hot_size){ sizing_dram_for(sizing, NEED_ESTIMATE, slowdown),
				  sizing_dram_for(sizing, NEED_LOW, slowdown),
				  sizing_dram_for(sizing, NEED_HIGH, slowdown) };
}

static int compare_points(const void *left, const void *right)
{
	return COMPARE(((const struct hot_point *)left)->bytes,
		       ((const struct hot_point *)right)->bytes);
}

static int add_point(struct plan_detail *detail, double bytes)
{
	struct hot_point point =
		point_at(&detail->sizing, ALIGN_UP(round_saturating(bytes), PAGE_BYTES));

	vec_foreach(known, &detail->curve)
		if (known->bytes == point.bytes)
			return 0;
	return point.bytes ? vec_append(&detail->curve, point) : 0;
}

/* The bend is usually near the answer, so the points are closer there. */
static int trace_curve(struct plan_detail *detail, uint64_t answer)
{
	double step = (double)detail->sizing.curve.all_bytes / CURVE_STEPS;
	int ret = 0;

	for (int i = 1; !ret && i <= CURVE_OCTAVES; i++)
		ret = add_point(detail, ldexp(step, -i));
	for (int i = 1; !ret && i <= CURVE_STEPS; i++)
		ret = add_point(detail, i * step);
	for (int eighths = 4; !ret && eighths <= 12; eighths++)
		ret = add_point(detail, (double)answer * eighths / 8);
	vec_sort(&detail->curve, compare_points);
	return ret;
}

static uint64_t choose_granule(const struct visit *visit)
{
	uint64_t granule = MAX_OF(visit->question.page_size, PAGE_BYTES);
	uint64_t wanted = visit->answer.point.bytes / (visit->set->runs + 1) * RANGE_SAMPLES;

	if (visit->question.granule)
		return visit->question.granule;
	while (granule < wanted && granule < HOT_CHOSEN_GRANULE_MAX)
		granule *= 2;
	return granule;
}

/* What the samples alone can place, for good: this shows drift, and what "move" can achieve. */
static int describe_fixed_placement(struct visit *visit)
{
	struct plan_detail *detail = &visit->detail;
	struct hot_curve *curve = &visit->answer.curve;

	detail->granule = choose_granule(visit);
	detail->coverage = detail->fixed_share = detail->drift.fresh = detail->drift.stale = NAN;
	if (visit->set->draws < HOT_DRAWS_MIN)
		return 0;
	if (hot_curve_make(curve, visit->set, detail->granule))
		return -ENOMEM;
	detail->fixed_share = hot_curve_at(curve, visit->answer.point.bytes).share;
	plan_describe_samples(detail, curve, visit->answer.point.bytes);
	return 0;
}

static void choose_factor(struct tier_latencies *latencies, const struct plan_options *options,
			  struct notes *notes)
{
	if (!options->slow_latency_ns && !(options->slow_factor > 0))
		return;
	latencies->factor_source = LATENCY_GIVEN;
	latencies->factor = options->slow_latency_ns
				    ? (double)options->slow_latency_ns / latencies->dram_ns
				    : options->slow_factor;
	if (latencies->factor < 1)
		notes_add(
			notes, NOTE_WARNING, "slow_tier_not_slower",
			"--slow-latency is below the %.0f ns of this machine's DRAM, so nothing slows down. Give a factor, such as 2x, to compare latencies that were measured elsewhere.",
			latencies->dram_ns);
}

int plan_answer_from_sizing(struct visit *visit)
{
	struct plan_detail *detail = &visit->detail;
	struct sizing *sizing = &detail->sizing;
	const struct hot_question *question = &visit->question;

	if (!sizing->has_curve) {
		visit->answer.verdict = HOT_TOO_FEW_SAMPLES;
		visit->refusal = sizing->too_thin;
		return 0;
	}
	choose_factor(&sizing->latencies, visit->options, &visit->notes);
	if (question->share > 0) {
		detail->size = size_for_share(&sizing->curve, question->share);
	} else if (!question->bytes) {
		detail->slowdown_limit = isnan(visit->options->slowdown) ? SIZING_SLOWDOWN_DEFAULT
									 : visit->options->slowdown;
		detail->size = size_for_slowdown(sizing, detail->slowdown_limit);
		detail->least_bytes =
			sizing_least_dram(sizing, NEED_ESTIMATE, detail->slowdown_limit);
	}
	if (question->bytes > sizing->curve.all_bytes)
		plan_note_fast_exceeds(&visit->notes);
	visit->answer.verdict = HOT_ANSWERED;
	visit->answer.point =
		point_at(sizing, question->bytes ? question->bytes : detail->size.bytes);
	detail->slowdown = plan_slowdown_at(detail, visit->answer.point.bytes);
	if (describe_fixed_placement(visit))
		return -ENOMEM;
	for (size_t i = 0; i < PLAN_TARGETS; i++)
		detail->targets[i] =
			(struct plan_target){ plan_target_share(i),
					      size_for_share(&sizing->curve, plan_target_share(i)),
					      detail->granule };
	return trace_curve(detail, visit->answer.point.bytes);
}
