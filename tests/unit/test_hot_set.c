/* The estimator, against the true distribution of seeded streams. */
#include <math.h>

#include "features/plan/hot_set/hot_set.h"
#include "support/page_stream.h"
#include "support/synth.h"
#include "support/unit.h"

#define PAGE (4 * KIB)
#define PAGES 20000
#define TENTH (2000 * PAGE)

struct trial {
	struct page_stream stream;
	uint32_t counts[PAGES];
	struct hot_set set;
	struct hot_answer answer;
};

static void assert_within(double value, double expected, double tolerance)
{
	if (!(fabs(value - expected) <= tolerance))
		fail_msg("%.4f is not within %g of %.4f", value, tolerance, expected);
}

static void add(struct hot_set *set, uint64_t page, uint64_t time, uint64_t weight, uint32_t tag)
{
	assert_int_equal(
		hot_set_add(set, &(struct hot_sample){ { 1, page * PAGE }, time, weight, tag }), 0);
}

/* The stream enters another phase at each multiple of @phase_length samples. */
static void sample(struct trial *trial, enum stream_shape shape, bool scattered, size_t samples,
		   size_t phase_length)
{
	*trial = (struct trial){ { shape, PAGES, scattered, samples + shape } };
	page_stream_begin(&trial->stream);
	for (size_t i = 0; i < samples; i++) {
		size_t page;

		trial->stream.phase = i / phase_length;
		page = page_stream_next(&trial->stream);
		trial->counts[page]++;
		add(&trial->set, page, i + 1, 10007, 0);
	}
	assert_int_equal(hot_set_finish(&trial->set), 0);
}

static enum hot_verdict ask(struct trial *trial, struct hot_question question)
{
	hot_curve_free(&trial->answer.curve);
	assert_int_equal(hot_set_answer(&trial->set, &question, &trial->answer), 0);
	return trial->answer.verdict;
}

static void end(struct trial *trial)
{
	hot_curve_free(&trial->answer.curve);
	hot_set_free(&trial->set);
	page_stream_free(&trial->stream);
}

/* The true share of the placement that the last answer stands for. */
static double achieved(struct trial *trial)
{
	uint64_t granule = trial->answer.curve.granule;

	return page_stream_achieved(&trial->stream, trial->counts, granule / PAGE,
				    trial->answer.point.bytes / granule);
}

static void check_headline(struct trial *trial, struct hot_question question)
{
	const struct hot_answer *answer = &trial->answer;

	assert_int_equal(ask(trial, question), HOT_ANSWERED);
	assert_false(answer->curve.drifting);
	assert_within(answer->point.share, achieved(trial), 0.02);
	assert_true(answer->point.share >= question.share - 1e-6);
	assert_true(answer->point.interval.low <= answer->point.share &&
		    answer->point.share <= answer->point.interval.high);
}

static void headline_is_within_two_points(void **state)
{
	struct trial trial;

	for (enum stream_shape shape = STREAM_UNIFORM; shape <= STREAM_ZIPF; shape++) {
		for (int scattered = 0; scattered <= (shape >= STREAM_80_10); scattered++) {
			sample(&trial, shape, scattered, shape == STREAM_BURSTY ? 100000 : 20000,
			       SIZE_MAX);
			check_headline(&trial, (struct hot_question){ TENTH, .granule = PAGE });
			check_headline(&trial, (struct hot_question){ TENTH });
			check_headline(&trial, (struct hot_question){ .share = 0.9 });
			end(&trial);
		}
	}
}

/* The number of samples is also the stream's seed. */
static void thin_data_is_refused_or_within_two_points(void **state)
{
	unsigned int answered = 0, refused = 0, missed = 0;
	struct trial trial;

	for (size_t samples = 800; samples < 20000; samples += samples / 8) {
		for (enum stream_shape shape = STREAM_UNIFORM; shape <= STREAM_ZIPF; shape++) {
			const struct hot_answer *answer = &trial.answer;

			sample(&trial, shape, samples & 1, samples, SIZE_MAX);
			for (int by_size = 0; by_size < 2; by_size++) {
				if (ask(&trial, (struct hot_question){ by_size ? TENTH : 0,
								       by_size ? 0 : 0.9 }) !=
				    HOT_ANSWERED) {
					refused++;
					continue;
				}
				answered++;
				missed += fabs(answer->point.share - achieved(&trial)) > 0.02;
			}
			end(&trial);
		}
	}
	assert_true(answered > 50 && refused > 50);
	assert_int_equal(missed, 0);
}

static void luck_shows_only_in_the_optimistic_edge(void **state)
{
	struct trial trial;

	sample(&trial, STREAM_UNIFORM, false, 6000, SIZE_MAX);
	assert_int_equal(ask(&trial, (struct hot_question){ TENTH, .granule = PAGE }),
			 HOT_ANSWERED);
	assert_within(trial.answer.point.share, 0.1, 0.03);
	assert_true(trial.answer.point.in_sample > 0.4);
	end(&trial);
}

static void thin_samples_get_a_coarser_granule(void **state)
{
	struct trial trial;

	sample(&trial, STREAM_80_10, false, 7200, SIZE_MAX);
	assert_int_equal(ask(&trial, (struct hot_question){ .share = 0.79, .granule = PAGE }),
			 HOT_BEYOND_SAMPLES);
	assert_int_equal(ask(&trial, (struct hot_question){ 5 * TENTH, .granule = PAGE }),
			 HOT_BEYOND_SAMPLES);
	assert_int_equal(ask(&trial, (struct hot_question){ .share = 0.79 }), HOT_ANSWERED);
	assert_true(trial.answer.curve.granule > PAGE);
	assert_within((double)trial.answer.point.bytes / TENTH, 0.79 / 0.8, 0.15);
	assert_int_equal(ask(&trial, (struct hot_question){ .share = 1 }), HOT_BEYOND_SAMPLES);
	end(&trial);
}

static void few_samples_are_refused(void **state)
{
	static const size_t counts[] = { 0, 1, 50, 600 };
	struct trial trial;

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		sample(&trial, STREAM_80_10, false, counts[i], SIZE_MAX);
		assert_int_equal(ask(&trial, (struct hot_question){ TENTH }), HOT_TOO_FEW_SAMPLES);
		end(&trial);
	}
	sample(&trial, STREAM_BURSTY, false, 4000, SIZE_MAX);
	assert_int_equal(ask(&trial, (struct hot_question){ TENTH }), HOT_TOO_FEW_SAMPLES);
	end(&trial);
}

static void shifts_are_flagged(void **state)
{
	static const size_t phase_lengths[] = { 20000, 8000, 35000 };
	struct trial trial;

	for (size_t i = 0; i < ARRAY_SIZE(phase_lengths); i++) {
		struct hot_drift drift;

		sample(&trial, STREAM_SHIFTING, true, 40000, phase_lengths[i]);
		assert_int_equal(ask(&trial, (struct hot_question){ TENTH }), HOT_ANSWERED);
		assert_true(trial.answer.curve.drifting);
		assert_true(trial.answer.point.share < 0.72);
		drift = hot_curve_drift(&trial.answer.curve, TENTH);
		if (!i)
			assert_true(drift.fresh > 0.65 && drift.stale < 0.15);
		end(&trial);
	}
}

/* Page 0 gets a tenth of the samples and nine tenths of the weight, which is too large to pack. */
static void weights_count_and_parts_add_up(void **state)
{
	static const uint64_t units[] = { 1, 100003, UINT64_C(1) << 36 };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		struct hot_part parts[2] = { 0 };
		struct hot_set set = { 0 };
		struct hot_curve curve;

		for (uint64_t n = 0; n < 20000; n++)
			add(&set, n % 10, n + 1, units[i] * (n % 10 ? 1 : 81), n % 10 > 0);
		assert_int_equal(hot_set_finish(&set), 0);
		assert_int_equal(hot_curve_make(&curve, &set, PAGE), 0);
		assert_within(hot_curve_at(&curve, PAGE).share, 0.9, 0.002);
		assert_int_equal(hot_curve_size(&curve, 0.94).bytes, 5 * PAGE);
		hot_curve_place(&curve, 4 * PAGE, parts);
		assert_within(parts[0].hot_share, 0.9, 0.002);
		assert_within(parts[1].hot_share, 0.1 / 3, 0.002);
		assert_within(parts[1].hot_bytes, 3 * PAGE, 1);
		assert_within(parts[0].share + parts[1].share, 1, 1e-9);
		hot_curve_free(&curve);
		hot_set_free(&set);
	}
}

/* Each tick touches a new page many times, so nothing that was seen predicts anything. */
static void a_tick_does_not_vouch_for_itself(void **state)
{
	struct hot_set set = { 0 };
	struct hot_curve curve;

	for (uint64_t n = 0; n < 20000; n++)
		add(&set, n / 40 * 2 + n % 2, n / 40 + 1, 1, 0);
	assert_int_equal(hot_set_finish(&set), 0);
	assert_int_equal(set.draws, 500);
	assert_int_equal(hot_curve_make(&curve, &set, PAGE), 0);
	assert_true(curve.coverage == 0);
	hot_curve_free(&curve);
	hot_set_free(&set);
}

static void pages_are_told_apart_and_sorted(void **state)
{
	struct hot_set set = { 0 };

	for (int pass = 0; pass < 2; pass++) {
		uint64_t seed = 1;

		for (uint64_t n = 0; n < 5000; n++)
			assert_int_equal(
				hot_set_add(
					&set,
					&(struct hot_sample){
						{ n % 3, synth_random(&seed) >> n % 20 }, 0, 1 }),
				0);
	}
	assert_int_equal(hot_set_finish(&set), 0);
	assert_int_equal(set.pages.count, 5000);
	for (size_t i = 1; i < set.pages.count; i++)
		assert_true(set.pages.items[i - 1].key < set.pages.items[i].key);
	hot_set_free(&set);
}

static void both_ways_of_unpacking_agree(void **state)
{
	for (uint16_t packed = 0; packed <= 53 << 10; packed++)
		assert_true(hot_weight_real(packed) == (double)hot_weight_unpack(packed));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(headline_is_within_two_points),
		cmocka_unit_test(thin_data_is_refused_or_within_two_points),
		cmocka_unit_test(luck_shows_only_in_the_optimistic_edge),
		cmocka_unit_test(thin_samples_get_a_coarser_granule),
		cmocka_unit_test(few_samples_are_refused),
		cmocka_unit_test(shifts_are_flagged),
		cmocka_unit_test(weights_count_and_parts_add_up),
		cmocka_unit_test(a_tick_does_not_vouch_for_itself),
		cmocka_unit_test(pages_are_told_apart_and_sorted),
		cmocka_unit_test(both_ways_of_unpacking_agree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
