/* The curve's promises over seeded random pools, the fit against formulas, and what to buy. */
#include <math.h>

#include "capture/scan/touch_scan.h"
#include "features/plan/buying/purchase.h"
#include "features/plan/hot_set/hot_set.h"
#include "features/plan/sizing/pool.h"
#include "features/plan/sizing/sizing.h"
#include "support/fake_root.h"
#include "support/page_stream.h"
#include "support/synth.h"
#include "support/unit.h"

#define TRIALS 150
#define POOLS 3
#define STEPS 200

static double between(uint64_t *seed, double low, double high)
{
	return low * pow(high / low, synth_uniform(seed));
}

/* Two classes of pages, read with 10% of noise; the samples need not agree with them. */
static void make_pool(struct pool *pool, uint64_t *seed)
{
	double hot = between(seed, 0.001, 1), fast = between(seed, 0.1, 1000), so_far = 0;
	double slow = fast * between(seed, 1e-5, 1);

	*pool = (struct pool){ between(seed, 1.0 * MIB, 100.0 * GIB), synth_random(seed) % 2 };
	for (int octave = -5; synth_random(seed) % 12 && octave < 6; octave++) {
		double seconds = ldexp(1, octave);
		double share = -hot * expm1(-fast * seconds) - (1 - hot) * expm1(-slow * seconds);

		assert_int_equal(vec_append(&pool->touches,
					    (struct touch_point){ seconds,
								  pool->resident_bytes * share *
									  between(seed, 0.9, 1.1),
								  32 }),
				 0);
	}
	pool->wait = synth_random(seed) % 8 ? between(seed, 1e-4, 1.0 / POOLS) : NAN;
	pool->sampled_once = floor(between(seed, 1, 10000));
	pool->sampled_twice = floor(between(seed, 1, 500));
	pool->samples = pool->sampled_once + 2 * pool->sampled_twice;
	for (size_t i = 0; i < (size_t)pool->sampled_twice; i++) {
		assert_int_equal(vec_append(&pool->repeats, 2), 0);
		assert_int_equal(vec_append(&pool->held_out,
					    so_far += (1 - so_far) * between(seed, 1e-4, 0.1)),
				 0);
	}
}

static void make_sizing(struct sizing *sizing, uint64_t *seed)
{
	const struct pool_conditions conditions = { 100e-9, 300e-9, 8.0 * MIB, 32, 0.5 };
	struct pool pools[POOLS];
	double bytes = 0;

	*sizing = (struct sizing){ .curve.draws = between(seed, 400, 1e6),
				   .latencies.factor = between(seed, 1.1, 5) };
	for (size_t i = 0; i < POOLS; i++) {
		make_pool(&pools[i], seed);
		bytes += pools[i].resident_bytes;
	}
	assert_int_equal(pools_join(&sizing->curve, pools, POOLS, &conditions, MIB,
				    (uint64_t)(bytes * between(seed, 0.5, 2))),
			 0);
	for (size_t i = 0; i < POOLS; i++)
		pool_free(&pools[i]);
}

static void check_sizes(const struct sizing *sizing)
{
	struct slowdown last = { INFINITY, INFINITY, INFINITY };
	double last_share = 0;

	for (int step = 0; step <= STEPS + 1; step++) {
		uint64_t bytes = (uint64_t)ceil((double)sizing->curve.all_bytes *
						pow((double)step / STEPS, 3));
		struct slowdown now =
			need_curve_slowdown(&sizing->curve, bytes, sizing->latencies.factor);
		double share = need_curve_share(&sizing->curve, bytes, NULL);

		assert_true(0 <= now.low && now.low <= now.estimate && now.estimate <= now.high);
		assert_true(now.estimate <= last.estimate && now.low <= last.low &&
			    now.high <= last.high);
		assert_true(last_share <= share && share <= 1);
		last = now;
		last_share = share;
	}
	assert_true(last.high == 0 && last_share == 1);
}

static void check_limits(const struct sizing *sizing)
{
	uint64_t last = sizing->curve.all_bytes;

	for (int step = 0; step <= STEPS; step++) {
		double limit = 2 * pow((double)step / STEPS, 3);
		uint64_t bytes = sizing_dram_for(sizing, NEED_ESTIMATE, limit);

		assert_true(bytes <= last);
		assert_true(need_curve_slowdown(&sizing->curve, bytes, sizing->latencies.factor)
				    .estimate <= limit + 1e-12);
		last = bytes;
	}
}

static void more_dram_never_does_worse(void **state)
{
	uint64_t seed = 1;

	for (size_t trial = 0; trial < TRIALS; trial++) {
		struct sizing sizing;

		make_sizing(&sizing, &seed);
		check_sizes(&sizing);
		check_limits(&sizing);
		sizing_free(&sizing);
	}
}

/* The same for samples alone, where the granule is chosen anew for each size. */
static void more_fast_memory_never_captures_less(void **state)
{
	for (uint64_t seed = 0; seed < 8; seed++) {
		struct page_stream stream = { seed % 2 ? STREAM_ZIPF : STREAM_80_10, 50000,
					      seed / 2 % 2, seed };
		struct hot_set set = { 0 };
		double last = 0;

		page_stream_begin(&stream);
		for (uint64_t i = 0; i < 6000 + 2000 * seed; i++)
			assert_int_equal(
				hot_set_add(&set,
					    &(struct hot_sample){
						    { 1, page_stream_next(&stream) * 4 * KIB },
						    i + 1,
						    1 }),
				0);
		assert_int_equal(hot_set_finish(&set), 0);
		for (uint64_t bytes = 256 * KIB; bytes < 256 * MIB; bytes += bytes / 2) {
			struct hot_answer answer;

			assert_int_equal(
				hot_set_answer(&set, &(struct hot_question){ bytes }, &answer), 0);
			if (answer.verdict == HOT_ANSWERED) {
				assert_true(answer.point.share >= last);
				last = answer.point.share;
			}
			hot_curve_free(&answer.curve);
		}
		assert_true(last > 0.5);
		hot_set_free(&set);
		page_stream_free(&stream);
	}
}

static void the_fit_finds_the_knee_and_the_slope_after_it(void **state)
{
	const double hot = 400.0 * MIB, cold = 3600.0 * MIB;
	struct touch_point points[10];
	struct rate_mix mix;

	for (int i = 0; i < 10; i++) {
		double seconds = ldexp(1, i - 5);

		points[i] = (struct touch_point){
			seconds, -hot * expm1(-20 * seconds) - cold * expm1(-0.03 * seconds), 16
		};
	}
	rate_mix_fit(&mix, points, 10, hot + cold, false);
	assert_true(fabs(rate_mix_touched(&mix, 0.3) / (hot + cold * 0.009) - 1) < 0.02);
	assert_true(fabs(rate_mix_slope(&mix, 0) / (20 * hot + 0.03 * cold) - 1) < 0.05);
	assert_true(fabs(rate_mix_slope(&mix, 2) / (0.03 * cold * exp(-0.06)) - 1) < 0.05);
}

/* The wait left with half of 1 GiB in DRAM. The waits are for the gigabyte, not for 4 MiB more. */
static double wait_beside_a_cached_part(double first_seconds)
{
	const struct pool_conditions conditions = { 100e-9, 0, 8.0 * MIB, 32, 0.1 };
	struct pool pool = { 1028.0 * MIB, .wait = 0.1, .samples = 1000, .sampled_once = 996,
			     .sampled_twice = 2 };
	struct need_line line = { 0 };
	double wait;

	for (size_t i = 0; i < (size_t)pool.sampled_twice; i++)
		assert_int_equal(vec_append(&pool.repeats, 2), 0);
	for (int octave = 0; octave < 12; octave++) {
		double seconds = ldexp(first_seconds, octave);
		double bytes = -4.0 * MIB * expm1(-100 * seconds) - GIB * expm1(-0.5 * seconds);

		assert_int_equal(
			vec_append(&pool.touches, (struct touch_point){ seconds, bytes, 32 }), 0);
	}
	assert_int_equal(pool_line(&line, &pool, &conditions, NEED_ESTIMATE), 0);
	wait = need_line_at(&line, 516.0 * MIB);
	vec_free(&line);
	pool_free(&pool);
	return wait;
}

static void what_fits_in_the_cache_takes_no_waits_from_the_rest(void **state)
{
	assert_float_equal(wait_beside_a_cached_part(0.04), 0.05, 0.005);
	assert_float_equal(wait_beside_a_cached_part(0.005), 0.05, 0.005);
}

static void dram_comes_in_equal_modules_on_each_socket(void **state)
{
	const struct prices prices = { 10, 4 };
	struct memory_needs needs = { 100 * GIB, 600 * GIB, 700 * GIB, 64 * GIB, 0, 2 };
	struct purchase purchase = purchase_decide(&needs, prices);

	assert_int_equal(purchase.verdict, BUY_TIERED);
	assert_int_equal(purchase.tiered.dram_bytes, 128 * GIB);
	assert_int_equal(purchase.tiered.slow_bytes, 640 * GIB);
	assert_int_equal(purchase.dram_alone.modules, 24);
	assert_int_equal(purchase.dram_alone.module_bytes, 32 * GIB);
	assert_true(purchase.saving == 7680 - 1280 - 2560);
	needs.dram_installed = 256 * GIB;
	needs.slow_installed = 512 * GIB;
	assert_int_equal(purchase_decide(&needs, prices).verdict, BUY_NOTHING);
	needs = (struct memory_needs){ 120 * GIB, 5 * GIB, 125 * GIB, 64 * GIB, 0, 1 };
	assert_int_equal(purchase_decide(&needs, prices).verdict, BUY_DRAM_ONLY);
}

static void pressure_is_seen_on_the_machine_and_in_the_cgroup(void **state)
{
	const struct idlist pids = { &(int){ 7 }, 1 };
	struct fake_root fake;

	fake_root_create(&fake);
	fake_root_write(&fake, "/proc/meminfo", "MemTotal: 1000000 kB\nMemAvailable: 400000 kB\n");
	fake_root_write(&fake, "/proc/pressure/memory", "some avg10=3.00 avg60=9.00\n");
	fake_root_write(&fake, "/proc/7/cgroup", "1:cpu:/old\n0::/db.slice/db\n");
	assert_false(memory_is_under_pressure(&fake.root, &pids));
	fake_root_write(&fake, "/sys/fs/cgroup/db.slice/db/memory.pressure", "some avg10=4.50\n");
	fake_root_write(&fake, "/sys/fs/cgroup/db.slice/db/memory.max", "max\n");
	assert_false(memory_is_under_pressure(&fake.root, &pids));
	fake_root_write(&fake, "/sys/fs/cgroup/db.slice/memory.high", "4096000\n");
	assert_true(memory_is_under_pressure(&fake.root, &pids));
	assert_false(memory_is_under_pressure(&fake.root, &(struct idlist){ 0 }));
	fake_root_write(&fake, "/proc/meminfo", "MemTotal: 1000000 kB\nMemAvailable: 100000 kB\n");
	assert_true(memory_is_under_pressure(&fake.root, &(struct idlist){ 0 }));
	fake_root_write(&fake, "/proc/pressure/memory", "some avg10=0.12\n");
	assert_false(memory_is_under_pressure(&fake.root, &(struct idlist){ 0 }));
	fake_root_remove(&fake);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(more_dram_never_does_worse),
		cmocka_unit_test(more_fast_memory_never_captures_less),
		cmocka_unit_test(the_fit_finds_the_knee_and_the_slope_after_it),
		cmocka_unit_test(what_fits_in_the_cache_takes_no_waits_from_the_rest),
		cmocka_unit_test(dram_comes_in_equal_modules_on_each_socket),
		cmocka_unit_test(pressure_is_seen_on_the_machine_and_in_the_cgroup),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
