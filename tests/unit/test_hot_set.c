/* The estimator, against the true distribution of seeded streams. */
#include <math.h>

#include "model/hot_set/hot_set.h"
#include "support/page_stream.h"
#include "support/synth.h"
#include "support/unit.h"

#define PAGE (4 * KIB)
#define PAGES 20000
#define TENTH (2000 * PAGE)

struct trial {
	struct page_stream stream;
	uint32_t counts[PAGES];
	struct page_table table;
	struct hot_set set;
	struct hot_point point;
	struct error refusal;
};

/* By @bytes, or else by @share. A @granule of 0 is chosen to suit. */
struct question {
	uint64_t bytes;
	double share;
	uint64_t granule;
};

static void assert_within(double value, double expected, double tolerance)
{
	if (!(fabs(value - expected) <= tolerance))
		fail_msg("%.4f is not within %g of %.4f", value, tolerance, expected);
}

static void add(struct page_table *table, uint64_t page, uint64_t time, uint64_t weight,
		uint32_t tag)
{
	assert_int_equal(
		page_table_add(table,
			       &(struct page_sample){ { 1, page * PAGE }, 0, tag, time, weight }),
		0);
}

static void rank(struct hot_set *set, struct page_table *table, uint64_t granule)
{
	assert_int_equal(hot_set_make(set, page_table_groups(table, 0, 1), granule ? granule : PAGE,
				      granule),
			 0);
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
		add(&trial->table, page, i + 1, 10007, 0);
	}
	assert_int_equal(page_table_finish(&trial->table), 0);
}

static bool ask(struct trial *trial, struct question question)
{
	hot_set_free(&trial->set);
	rank(&trial->set, &trial->table, question.granule);
	if (!hot_set_can_tell(&trial->set, question.bytes, question.share, &trial->refusal))
		return false;
	trial->point = hot_set_at(
		&trial->set,
		question.bytes ? question.bytes : hot_set_size(&trial->set, question.share, false));
	return true;
}

static void check_refusal(struct trial *trial, struct question question, const char *words)
{
	assert_false(ask(trial, question));
	if (!strstr(trial->refusal.message, words))
		fail_msg("'%s' lacks '%s'", trial->refusal.message, words);
}

static void end(struct trial *trial)
{
	hot_set_free(&trial->set);
	page_table_free(&trial->table);
	page_stream_free(&trial->stream);
}

/* The true share of the placement that the last answer stands for. */
static double achieved(struct trial *trial)
{
	return page_stream_achieved(&trial->stream, trial->counts, trial->point.granule / PAGE,
				    trial->point.bytes / trial->point.granule);
}

static void check_headline(struct trial *trial, struct question question)
{
	const struct hot_point *point = &trial->point;

	assert_true(ask(trial, question));
	assert_false(trial->set.drifting);
	assert_within(point->share, achieved(trial), 0.02);
	assert_true(point->share >= question.share - 1e-6);
	assert_true(point->interval.low <= point->share && point->share <= point->interval.high);
}

static void headline_is_within_two_points(void **state)
{
	struct trial trial;

	for (enum stream_shape shape = STREAM_UNIFORM; shape <= STREAM_ZIPF; shape++) {
		for (int scattered = 0; scattered <= (shape >= STREAM_80_10); scattered++) {
			sample(&trial, shape, scattered, shape == STREAM_BURSTY ? 100000 : 20000,
			       SIZE_MAX);
			check_headline(&trial, (struct question){ TENTH, .granule = PAGE });
			check_headline(&trial, (struct question){ TENTH });
			check_headline(&trial, (struct question){ .share = 0.9 });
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
			sample(&trial, shape, samples & 1, samples, SIZE_MAX);
			for (int by_size = 0; by_size < 2; by_size++) {
				if (!ask(&trial, (struct question){ by_size ? TENTH : 0,
								    by_size ? 0 : 0.9 })) {
					refused++;
					continue;
				}
				answered++;
				missed += fabs(trial.point.share - achieved(&trial)) > 0.02;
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
	assert_true(ask(&trial, (struct question){ TENTH, .granule = PAGE }));
	assert_within(trial.point.share, 0.1, 0.03);
	assert_true(trial.point.in_sample > 0.4);
	end(&trial);
}

static void thin_samples_get_a_coarser_granule(void **state)
{
	struct trial trial;

	sample(&trial, STREAM_80_10, false, 7200, SIZE_MAX);
	check_refusal(&trial, (struct question){ .share = 0.79, .granule = PAGE },
		      "vouch for only");
	check_refusal(&trial, (struct question){ 5 * TENTH, .granule = PAGE }, "they reach only");
	assert_true(ask(&trial, (struct question){ .share = 0.79 }));
	assert_true(trial.point.granule > PAGE);
	assert_within((double)trial.point.bytes / TENTH, 0.79 / 0.8, 0.15);
	check_refusal(&trial, (struct question){ .share = 1 }, "no number of samples");
	end(&trial);
}

static void few_samples_are_refused(void **state)
{
	static const size_t counts[] = { 0, 1, 50, 600 };
	struct trial trial;

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		sample(&trial, STREAM_80_10, false, counts[i], SIZE_MAX);
		check_refusal(&trial, (struct question){ TENTH }, "too few samples for a plan");
		end(&trial);
	}
	sample(&trial, STREAM_BURSTY, false, 4000, SIZE_MAX);
	check_refusal(&trial, (struct question){ TENTH }, "too few samples for a plan");
	end(&trial);
}

static void shifts_are_flagged(void **state)
{
	static const size_t phase_lengths[] = { 20000, 8000, 35000 };
	struct trial trial;

	for (size_t i = 0; i < ARRAY_SIZE(phase_lengths); i++) {
		struct hot_drift drift;

		sample(&trial, STREAM_SHIFTING, true, 40000, phase_lengths[i]);
		assert_true(ask(&trial, (struct question){ TENTH }));
		assert_true(trial.set.drifting);
		assert_true(trial.point.share < 0.72);
		drift = hot_set_drift(&trial.set, trial.point);
		if (!i)
			assert_true(drift.fresh > 0.65 && drift.stale < 0.15);
		end(&trial);
	}
}

/* The granule is chosen anew for each size. */
static void more_dram_never_serves_less(void **state)
{
	struct trial trial;

	for (size_t i = 0; i < 8; i++) {
		double last = 0;

		sample(&trial, i % 2 ? STREAM_ZIPF : STREAM_80_10, i / 2 % 2, 6000 + 2000 * i,
		       SIZE_MAX);
		rank(&trial.set, &trial.table, 0);
		for (uint64_t bytes = 256 * KIB; bytes < 256 * MIB; bytes += bytes / 2) {
			assert_true(hot_set_at(&trial.set, bytes).share >= last);
			last = hot_set_at(&trial.set, bytes).share;
		}
		assert_true(last > 0.5);
		end(&trial);
	}
}

/* Page 0 gets a tenth of the samples and nine tenths of the weight. */
static void weights_count_and_parts_add_up(void **state)
{
	static const uint64_t units[] = { 1, 100003, UINT64_C(1) << 36 };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		struct page_table table = { 0 };
		double parts[2] = { 0 };
		struct hot_set set;

		for (uint64_t n = 0; n < 20000; n++)
			add(&table, n % 10, n + 1, units[i] * (n % 10 ? 1 : 81), n % 10 > 0);
		assert_int_equal(page_table_finish(&table), 0);
		rank(&set, &table, PAGE);
		assert_within(hot_set_at(&set, PAGE).share, 0.9, 0.002);
		assert_int_equal(hot_set_size(&set, 0.94, false), 5 * PAGE);
		hot_set_place(&set, hot_set_at(&set, 4 * PAGE), parts);
		assert_within(parts[0], PAGE, 1);
		assert_within(parts[1], 3 * PAGE, 1);
		hot_set_free(&set);
		page_table_free(&table);
	}
}

/* Each tick touches a new page many times, so nothing that was seen predicts anything. */
static void a_tick_does_not_vouch_for_itself(void **state)
{
	struct page_table table = { 0 };
	struct hot_set set;

	for (uint64_t n = 0; n < 20000; n++)
		add(&table, n / 40 * 2 + n % 2, n / 40 + 1, 1, 0);
	assert_int_equal(page_table_finish(&table), 0);
	assert_int_equal(table.draws, 500);
	rank(&set, &table, PAGE);
	assert_true(hot_set_at(&set, GIB).coverage == 0);
	hot_set_free(&set);
	page_table_free(&table);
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
		cmocka_unit_test(more_dram_never_serves_less),
		cmocka_unit_test(weights_count_and_parts_add_up),
		cmocka_unit_test(a_tick_does_not_vouch_for_itself),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
