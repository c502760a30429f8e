/* Picks the granule for a question, and refuses what the samples cannot support. */
#include <math.h>

#include "features/plan/hot_set/hot_ranking.h"

/* With this coverage, whatever was never sampled cannot add much to a share. */
#define COVERAGE_NEARLY_ALL 0.95
#define NOISE_MAX 0.02
#define DRAWS_ENOUGH 400
/* A coarser granule must do this much better, or the choice would follow the noise. */
#define BETTER_SIZE 0.95
#define GRANULES_MAX 4 /* from a page to HOT_CHOSEN_GRANULE_MAX, in steps of 8 */

/* Whether the rankings, each of which lacks a block, have enough granules to fill @bytes. */
static bool can_fill(const struct hot_curve *curve, uint64_t bytes)
{
	uint64_t granules = bytes / curve->granule;
	double ranked = 0;

	for (size_t i = 0; i < curve->set->block_count; i++)
		ranked += curve->rankings->others[i].classes[1].granules;
	return (double)granules <= ranked / (double)curve->set->block_count;
}

/*
 * The standard deviations that must fit within NOISE_MAX. Two samples of one page raise each
 * other's held-out score, so this is 2.7 of the true ones. The timer's samples come in bursts, and
 * are checked by the spread between blocks as well.
 */
static double noise_reach(const struct hot_set *set)
{
	return set->draws < set->samples ? 1.96 : 3.8;
}

uint64_t hot_set_draws_needed(const struct hot_set *set)
{
	/* The noise is greatest at a share of a half. */
	return (uint64_t)round(pow(0.5 * noise_reach(set) / NOISE_MAX, 2) / 100) * 100;
}

/* The reach of the noise from the number of samples alone. */
static double noise(const struct hot_answer *answer)
{
	/*
	 * The share is kept away from 0 and 1, where a lucky result would make the noise look
	 * smaller than it is.
	 */
	double lean = fmax(fabs(answer->point.share - 0.5) - NOISE_MAX, 0);

	return noise_reach(answer->curve.set) *
	       sqrt((0.25 - lean * lean) / (double)answer->curve.set->runs);
}

/*
 * A timer tick gives many correlated samples. The spread between blocks shows how many they are
 * worth.
 */
static bool is_too_noisy(const struct hot_answer *answer)
{
	const struct hot_curve *curve = &answer->curve;
	uint64_t granules = answer->point.bytes / curve->granule;
	struct block_share share = { 0 };

	if (curve->set->draws >= DRAWS_ENOUGH)
		return noise(answer) > NOISE_MAX;
	for (size_t i = 0; i < curve->set->block_count; i++)
		block_share_add(&share,
				hot_ranking_cut(&curve->rankings->others[i], granules).weight,
				curve->rankings->block_weights[i]);
	return fmax(noise(answer), 1.96 * sqrt(block_share_variance(&share))) > NOISE_MAX;
}

static void ask(struct hot_answer *answer, const struct hot_question *question)
{
	const struct hot_curve *curve = &answer->curve;
	uint64_t bytes =
		question->bytes ? question->bytes : hot_curve_reach(curve, question->share);
	bool is_supported =
		question->bytes ? curve->coverage >= COVERAGE_NEARLY_ALL || can_fill(curve, bytes)
				: bytes > 0;

	/* Samples can never prove that 100% is captured. */
	if (question->share >= 1)
		is_supported = false;
	answer->verdict = is_supported ? HOT_ANSWERED : HOT_BEYOND_SAMPLES;
	answer->point = hot_curve_at(curve, is_supported ? bytes : curve->sampled_bytes);
	if (curve->set->runs < DRAWS_ENOUGH || (is_supported && is_too_noisy(answer)))
		answer->verdict = HOT_TOO_FEW_SAMPLES;
}

static bool is_smaller(const struct hot_answer *coarser, const struct hot_answer *best)
{
	if (best->verdict != HOT_ANSWERED)
		return true;
	return coarser->verdict == HOT_ANSWERED &&
	       (double)coarser->point.bytes < BETTER_SIZE * (double)best->point.bytes;
}

/*
 * A coarser granule pools the samples of neighbours, but cannot do better than the in-sample curve.
 */
static bool could_shrink(const struct hot_answer *best, double share)
{
	return best->verdict != HOT_ANSWERED ||
	       (double)hot_curve_size(&best->curve, share).optimistic <
		       BETTER_SIZE * (double)best->point.bytes;
}

static int answer_share(const struct hot_set *set, const struct hot_question *question,
			uint64_t granule, struct hot_answer *answer)
{
	bool drifts = false;

	do {
		struct hot_answer tried;

		if (hot_curve_make(&tried.curve, set, granule))
			return -ENOMEM;
		/* Drift is a property of the workload, even if a coarser granule hides it. */
		drifts = tried.curve.drifting = drifts || tried.curve.drifting;
		ask(&tried, question);
		if (is_smaller(&tried, answer) || drifts != answer->curve.drifting) {
			hot_curve_free(&answer->curve);
			*answer = tried;
		} else {
			hot_curve_free(&tried.curve);
		}
		granule *= 8;
	} while (!question->granule && granule <= HOT_CHOSEN_GRANULE_MAX &&
		 could_shrink(answer, question->share));
	return 0;
}

/*
 * The share is the best of the same few curves whatever the size, so a larger size never gets a
 * smaller one. A curve that cannot fill the size still shows what its part of that size serves.
 */
static int answer_size(const struct hot_set *set, const struct hot_question *question,
		       uint64_t granule, struct hot_answer *answer)
{
	struct hot_answer tried[GRANULES_MAX] = { 0 };
	size_t count = 0, best = 0;
	bool drifts = false, is_answered = false;
	int ret;

	do {
		ret = hot_curve_make(&tried[count].curve, set, granule);
		drifts |= tried[count++].curve.drifting;
		granule *= 8;
	} while (!ret && !question->granule && granule <= HOT_CHOSEN_GRANULE_MAX);
	for (size_t i = 0; !ret && i < count && (!i || tried[i].curve.granule <= question->bytes);
	     i++) {
		tried[i].curve.drifting = drifts;
		ask(&tried[i], question);
		is_answered |= tried[i].verdict == HOT_ANSWERED;
		best = tried[i].point.share > tried[best].point.share ? i : best;
	}
	*answer = tried[best];
	if (is_answered && answer->verdict == HOT_BEYOND_SAMPLES) {
		answer->verdict = is_too_noisy(answer) ? HOT_TOO_FEW_SAMPLES : HOT_ANSWERED;
		answer->point.bytes = question->bytes;
	}
	for (size_t i = 0; i < count; i++)
		if (i != best)
			hot_curve_free(&tried[i].curve);
	return ret;
}

int hot_set_answer(const struct hot_set *set, const struct hot_question *question,
		   struct hot_answer *answer)
{
	uint64_t granule = MAX_OF(question->page_size, UINT64_C(1) << HOT_PAGE_SHIFT);

	*answer = (struct hot_answer){ .verdict = HOT_TOO_FEW_SAMPLES };
	if (set->draws < HOT_DRAWS_MIN)
		return 0;
	granule = question->granule ? question->granule : granule;
	return (question->bytes ? answer_size : answer_share)(set, question, granule, answer);
}
