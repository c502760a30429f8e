/* How often diff's test is wrong, on seeded streams whose true shares are known. */
#include <stdlib.h>

#include "features/diff/change.h"
#include "support/synth.h"
#include "support/unit.h"

#define TRIALS 200

struct stream {
	double share;
	unsigned int samples;
	unsigned int burst; /* samples in a row that are alike */
	bool is_phased;	    /* all of the part comes first */
};

static void draw(struct stream stream, uint64_t *seed, struct change_whole *whole,
		 struct block_sums *part)
{
	bool in_part = false;

	*whole = (struct change_whole){ .sums.samples = stream.samples, .draws = stream.samples };
	*part = (struct block_sums){ 0 };
	for (unsigned int i = 0; i < stream.samples; i++) {
		size_t block = (size_t)i * TIME_BLOCKS / stream.samples;

		if (stream.is_phased)
			in_part = i < stream.share * stream.samples;
		else if (i % MAX_OF(stream.burst, 1) == 0)
			in_part = synth_uniform(seed) < stream.share;
		whole->sums.weights[block]++;
		part->weights[block] += in_part;
	}
}

struct outcome {
	int alarms;
	int misses; /* intervals without the true change in them */
};

static struct outcome run_trials(struct stream old, struct stream new, int trials)
{
	struct outcome outcome = { 0 };
	struct change_test test;
	uint64_t seed = 1;

	for (int trial = 0; trial < trials; trial++) {
		struct block_sums parts[SIDES];
		struct change change;

		draw(old, &seed, &test.wholes[OLD], &parts[OLD]);
		draw(new, &seed, &test.wholes[NEW], &parts[NEW]);
		if (!trial)
			change_test_prepare(&test);
		change = change_measure(&test, parts, 0);
		outcome.alarms += change.p_value < 0.05;
		outcome.misses += new.share - old.share < change.interval.low ||
				  new.share - old.share > change.interval.high;
	}
	return outcome;
}

static void false_alarms_stay_near_one_in_twenty(void **state)
{
	static const struct stream streams[] = {
		{ 0.3, 3200 }, { 0.3, 3200, .burst = 25 }, { 0.002, 3200 }, { 0.5, 12 }
	};

	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		assert_in_range(run_trials(streams[i], streams[i], TRIALS).alarms, 0,
				TRIALS * 7 / 100);
}

static void a_real_change_is_found_and_enclosed(void **state)
{
	struct outcome outcome =
		run_trials((struct stream){ 0.30, 3200 }, (struct stream){ 0.35, 3200 }, TRIALS);

	assert_in_range(outcome.alarms, TRIALS * 9 / 10, TRIALS);
	assert_in_range(outcome.misses, 0, TRIALS * 7 / 100);
}

static void a_short_recording_keeps_its_own_noise(void **state)
{
	struct outcome outcome =
		run_trials((struct stream){ 0.01, 3200 }, (struct stream){ 0.5, 10 }, TRIALS);

	assert_in_range(outcome.misses, 0, TRIALS * 7 / 100);
}

static void phases_do_not_hide_a_change(void **state)
{
	struct stream old = { 0.4, 3200, .is_phased = true },
		      new = { 0.6, 3200, .is_phased = true };

	assert_int_equal(run_trials(old, new, 1).alarms, 1);
}

static void holm_matches_a_worked_example(void **state)
{
	double values[] = { 0.04, 0.005, 0.03, 0.01 }, expected[] = { 0.06, 0.02, 0.06, 0.03 };
	double *pointers[] = { &values[0], &values[1], &values[2], &values[3] };

	change_adjust(pointers, ARRAY_SIZE(pointers));
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		assert_float_equal((float)values[i], (float)expected[i], 1e-6F);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(false_alarms_stay_near_one_in_twenty),
		cmocka_unit_test(a_real_change_is_found_and_enclosed),
		cmocka_unit_test(a_short_recording_keeps_its_own_noise),
		cmocka_unit_test(phases_do_not_hide_a_change),
		cmocka_unit_test(holm_matches_a_worked_example),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
