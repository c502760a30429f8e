/* The curve's promises over seeded random evidence, and its values where a formula gives them. */
#include <math.h>

#include "features/plan/curve/curve.h"
#include "support/synth.h"
#include "support/unit.h"

#define TRIALS 120
#define STRETCHES 4
#define STEPS 100
#define PAGE (4.0 * KIB)
#define MISS_SECONDS 100e-9

/* Two classes of pages, each visited at random at its own rate a second. */
struct heap {
	double bytes, hot_share;
	double hot_rate, cold_rate;
	double wait;
	bool waits_are_even; /* over the pages, and else over the visits */
};

struct trial {
	struct heap heaps[STRETCHES][2];
	size_t stretches;
	struct slow_tier tier;
	double walk_seconds, cache_bytes;
};

static double between(uint64_t *seed, double low, double high)
{
	return low * pow(high / low, synth_uniform(seed));
}

static void fill_pool(struct pool_use *use, const struct heap *heap)
{
	double hot = heap->bytes * heap->hot_share, cold = heap->bytes - hot;
	double cold_waits =
		heap->waits_are_even
			? cold / heap->bytes
			: cold * heap->cold_rate / (cold * heap->cold_rate + hot * heap->hot_rate);

	*use = (struct pool_use){ heap->bytes, { heap->wait, heap->wait, heap->wait } };
	use->spread_bytes = 1 / (pow(1 - cold_waits, 2) / hot + pow(cold_waits, 2) / cold);
	for (int octave = -6; octave <= 3; octave++) {
		double seconds = ldexp(1, octave);
		double bytes = -hot * expm1(-heap->hot_rate * seconds) -
			       cold * expm1(-heap->cold_rate * seconds);

		assert_int_equal(vec_append(&use->touched,
					    (struct touch_point){ seconds, bytes, bytes / PAGE,
								  seconds, NAN }),
				 0);
	}
	line_add(&use->sampled[NEED_ESTIMATE], 0, 1);
	line_add(&use->sampled[NEED_ESTIMATE], hot, cold_waits);
	line_add(&use->sampled[NEED_ESTIMATE], heap->bytes, 0);
	vec_foreach(point, &use->sampled[NEED_ESTIMATE])
		line_add(&use->sampled[NEED_LOW], point->bytes, point->value);
}

static struct curve curve_of(const struct trial *trial)
{
	struct evidence evidence = { .is_timed = true,
				     .waits_include_walks = true,
				     .cache_bytes = trial->cache_bytes };
	struct service_evidence *service = vec_push(&evidence.services);
	const struct curve_input input = { &evidence, service, &trial->tier, &curve_parameters };
	struct curve stretches[STRETCHES] = { 0 }, curve = { 0 };
	double held = 0;

	assert_non_null(service);
	line_add(&evidence.chase, 0, MISS_SECONDS);
	line_add(&evidence.chase, MIB, MISS_SECONDS + trial->walk_seconds);
	for (size_t i = 0; i < trial->stretches; i++) {
		struct stretch stretch = { (uint32_t)i, 0, 8 * NS_PER_SEC, 8, 4000 };

		for (size_t pool = 0; pool < 2; pool++)
			if (trial->heaps[i][pool].bytes > 0)
				fill_pool(&stretch.pools[pool], &trial->heaps[i][pool]);
		held = fmax(held, stretch_held_bytes(&stretch));
		assert_int_equal(vec_append(&service->stretches, stretch), 0);
		assert_int_equal(curve_of_stretch(&stretches[i], &input, &stretch), 0);
	}
	assert_int_equal(
		curve_of_worst(&curve, stretches, trial->stretches, held, &curve_parameters), 0);
	for (size_t i = 0; i < STRETCHES; i++)
		curve_free(&stretches[i]);
	evidence_free(&evidence);
	return curve;
}

static struct slow_tier addressed_tier(double factor)
{
	return (struct slow_tier){ .dram_ns = MISS_SECONDS * NS_PER_SEC, factor, .queueing = 0.28 };
}

/* The stretches are of one workload, and differ by anything from noise to a factor of three. */
static struct trial random_trial(uint64_t *seed)
{
	struct trial trial = { .stretches = 1 + synth_random(seed) % STRETCHES,
			       .tier = addressed_tier(between(seed, 1.3, 5)) };

	trial.tier.bandwidth = synth_random(seed) % 2 ? between(seed, 1e8, 1e11) : 0;
	trial.cache_bytes = between(seed, MIB, 300.0 * MIB);
	trial.tier.faults = synth_random(seed) % 4 == 0;
	trial.tier.anonymous_seconds = between(seed, 1e-6, 1e-4);
	trial.tier.busy_saving = trial.stretches % 2 ? 0.75 : 0;
	for (size_t pool = 0; pool < 2; pool++) {
		struct heap heap = { round(between(seed, 1e4, 1e7)) * PAGE,
				     between(seed, 0.01, 0.9) };
		double spread = between(seed, 1.01, 3);

		heap.wait = between(seed, 0.005, 0.15);
		heap.hot_rate = heap.wait / between(seed, MISS_SECONDS / 4, 8 * MISS_SECONDS) /
				(heap.bytes * heap.hot_share / PAGE);
		heap.cold_rate = heap.hot_rate * between(seed, 1e-4, 1) * heap.hot_share;
		for (size_t i = 0; i < trial.stretches; i++) {
			double factor = between(seed, 1, spread);

			trial.heaps[i][pool] = (struct heap){ heap.bytes,
							      heap.hot_share,
							      heap.hot_rate * factor,
							      heap.cold_rate * factor,
							      heap.wait * factor,
							      spread > 2 };
		}
	}
	return trial;
}

static double size_at_step(const struct curve *curve, int step)
{
	return curve_all_bytes(curve) * pow((double)step / STEPS, 2);
}

static void more_dram_never_does_worse(void **state)
{
	for (uint64_t i = 0, seed = 1; i < TRIALS; i++) {
		struct trial trial = random_trial(&seed);
		struct curve curve = curve_of(&trial);
		double last[EDGES] = { INFINITY, INFINITY, INFINITY };

		for (int step = 0; step <= STEPS; step++) {
			for (enum edge edge = 0; edge < EDGES; edge++) {
				double slowdown = curve_slowdown(&curve, &trial.tier, edge,
								 size_at_step(&curve, step));

				assert_true(slowdown >= (edge ? last[edge - 1] - 1e-9 : 0) &&
					    slowdown <= last[edge] + 1e-9);
				last[edge] = slowdown;
			}
		}
		assert_true(last[NEED_HIGH] == 0);
		curve_free(&curve);
	}
}

static void the_answer_meets_the_limit_and_is_the_least_that_does(void **state)
{
	for (uint64_t i = 0, seed = 2; i < TRIALS; i++) {
		struct trial trial = random_trial(&seed);
		struct curve curve = curve_of(&trial);
		struct limits limits = { between(&seed, 0.002, 0.5) };
		struct size_range size = curve_size(&curve, &trial.tier, limits, &curve_parameters);
		double less = size.edges[NEED_ESTIMATE] - PAGE;

		assert_true(curve_slowdown(&curve, &trial.tier, NEED_ESTIMATE, size.answer) <=
			    limits.slowdown);
		assert_true(less < curve_least_bytes(&curve) + PAGE ||
			    curve_slowdown(&curve, &trial.tier, NEED_ESTIMATE, less) >
				    limits.slowdown);
		assert_true(size.edges[NEED_LOW] <= size.edges[NEED_ESTIMATE] &&
			    size.edges[NEED_ESTIMATE] <= size.answer &&
			    size.answer <= size.edges[NEED_HIGH]);
		curve_free(&curve);
	}
}

/* Each figure of the evidence moves by up to 1%. Where the curve is steep, so may the size. */
static void a_small_change_of_the_evidence_is_a_small_change_of_the_forecast(void **state)
{
	for (uint64_t i = 0, seed = 3; i < TRIALS; i++) {
		struct trial trial = random_trial(&seed), other = trial;
		struct curve curve = curve_of(&trial), changed;

		for (size_t at = 0; at < 2 * other.stretches; at++) {
			struct heap *heap = &other.heaps[at / 2][at % 2];

			heap->hot_share *= between(&seed, 0.99, 1.01);
			heap->hot_rate *= between(&seed, 0.99, 1.01);
			heap->cold_rate *= between(&seed, 0.99, 1.01);
			heap->wait *= between(&seed, 0.99, 1.01);
		}
		changed = curve_of(&other);
		for (int step = 0; step <= STEPS; step++) {
			double bytes = size_at_step(&curve, step);
			double slowdown =
				curve_slowdown(&changed, &trial.tier, NEED_ESTIMATE, bytes);
			double most = 1.1 * curve_slowdown(&curve, &trial.tier, NEED_ESTIMATE,
							   0.96 * bytes) +
				      0.001;
			double least = 0.9 * curve_slowdown(&curve, &trial.tier, NEED_ESTIMATE,
							    1.04 * bytes) -
				       0.001;

			if (slowdown > most || slowdown < least)
				fail_msg("trial %d, step %d: %g is outside %g to %g", (int)i, step,
					 slowdown, least, most);
		}
		curve_free(&curve);
		curve_free(&changed);
	}
}

static struct heap even_heap(double wait)
{
	double rate = wait / MISS_SECONDS / (GIB / PAGE);

	return (struct heap){ GIB, 0.5, rate, rate, wait };
}

/* An even heap that waits w runs w (1 - x / all) slower on a tier of twice the latency. */
static void an_even_heap_has_no_cliff(void **state)
{
	for (int percent = 6; percent <= 60; percent++) {
		struct trial trial = { { { even_heap(percent / 100.0) } },
				       1,
				       .tier = addressed_tier(2) };
		struct curve curve = curve_of(&trial);

		assert_float_equal(curve_least_size(&curve, &trial.tier, NEED_ESTIMATE,
						    (struct limits){ 0.05 }) /
					   GIB,
				   1 - 5.0F / (float)percent, 0.05);
		curve_free(&curve);
	}
}

/* A visit waits for six lines and one walk, so six sevenths of its wait get slower. */
static void the_interval_holds_a_visit_of_many_misses(void **state)
{
	struct trial trial = { { { even_heap(0.1) } }, 1, addressed_tier(2), MISS_SECONDS };
	struct curve curve;

	trial.heaps[0][0].wait = 0.7;
	curve = curve_of(&trial);
	assert_true(curve_slowdown(&curve, &trial.tier, NEED_LOW, GIB / 2.0) < 0.3);
	assert_true(curve_slowdown(&curve, &trial.tier, NEED_HIGH, GIB / 2.0) > 0.3);
	curve_free(&curve);
}

/* Each visit misses once for its data, and once for a page table that is far larger than the cache.
 */
static void the_walks_of_a_large_heap_get_no_slower(void **state)
{
	double rate = 0.6 / (2 * MISS_SECONDS) / (256.0 * GIB / PAGE);
	struct trial trial = {
		{ { { 256.0 * GIB, 0.5, rate, rate, 0.6 } } }, 1, addressed_tier(2), 0, 32.0 * MIB
	};
	struct curve curve = curve_of(&trial);

	assert_float_equal(curve_slowdown(&curve, &trial.tier, NEED_ESTIMATE, 32.0 * GIB),
			   0.3 * 7 / 8, 0.03);
	curve_free(&curve);
	/* If nearly all visits go to 64 MiB of it, their tables are in the cache. */
	trial.heaps[0][0] = (struct heap){ 256.0 * GIB, 1.0 / 4096, 360, 0.001, 0.6 };
	curve = curve_of(&trial);
	assert_float_equal(curve_slowdown(&curve, &trial.tier, NEED_ESTIMATE, 0), 0.6, 0.03);
	curve_free(&curve);
}

/* The bits cannot count the hot set's visits, but the samples show that the rest has 1% of the
 * waits. */
static void a_hot_set_that_samples_locate_has_a_narrow_interval(void **state)
{
	struct trial trial = { { { { GIB, 1.0 / 16, 540, 0.36, 0.9 } } }, 1, addressed_tier(2) };
	struct curve curve = curve_of(&trial);

	assert_true(curve_slowdown(&curve, &trial.tier, NEED_HIGH, GIB / 8.0) < 2 * 0.009);
	curve_free(&curve);
}

/* Three reads share each wait, which is slow unless all three are in DRAM. */
static void overlapping_reads_wait_for_the_slowest(void **state)
{
	struct trial trial = { { { even_heap(0.6) } }, 1, addressed_tier(2) };
	struct curve curve;

	trial.heaps[0][0].wait = 0.2;
	curve = curve_of(&trial);
	for (uint64_t sixteenths = 1; sixteenths < 16; sixteenths++) {
		double dram = (double)sixteenths / 16, truth = 0.2 * (1 - pow(dram, 3));

		assert_float_equal(curve_slowdown(&curve, &trial.tier, NEED_ESTIMATE, dram * GIB) /
					   truth,
				   1, 0.15);
	}
	curve_free(&curve);
}

/* Every page is touched by the first reading, as huge pages are, so the overlap is unknown. */
static void the_interval_holds_an_overlap_that_the_bits_cannot_count(void **state)
{
	struct trial trial = { { { { MIB, 0.5, 4000, 4000, 0.5 } } }, 1, addressed_tier(2) };
	struct curve curve = curve_of(&trial);

	assert_float_equal(curve_slowdown(&curve, &trial.tier, NEED_ESTIMATE, 0.9 * MIB), 0.05,
			   0.005);
	assert_true(curve_slowdown(&curve, &trial.tier, NEED_HIGH, 0.9 * MIB) >
		    0.5 * (1 - pow(0.9, 3)));
	curve_free(&curve);
}

/* An index has two thirds of the visits in an eighth of the heap, and only an eighth of the waits.
 */
static void rare_visits_may_wait_longer_than_the_average(void **state)
{
	struct trial trial = { { { { GIB, 0.125, 42, 3, 0.4, true } } }, 1, addressed_tier(2) };
	struct curve curve = curve_of(&trial);

	assert_true(curve_slowdown(&curve, &trial.tier, NEED_ESTIMATE, GIB / 2.0) > 0.7 * 0.2);
	assert_true(curve_slowdown(&curve, &trial.tier, NEED_ESTIMATE, GIB / 2.0) < 0.201);
	curve_free(&curve);
	/* The same visits, each with the same wait, leave the cold pages a third of the waits. */
	trial.heaps[0][0].waits_are_even = false;
	curve = curve_of(&trial);
	assert_float_equal(curve_slowdown(&curve, &trial.tier, NEED_ESTIMATE, GIB / 2.0),
			   0.4 / 3 * 4 / 7, 0.012);
	curve_free(&curve);
}

static void the_worst_stretch_decides_unless_it_is_noise(void **state)
{
	struct trial trial = { { { even_heap(0.2) },
				 { even_heap(0.22) },
				 { even_heap(0.18) },
				 { even_heap(0.2) } },
			       4,
			       .tier = addressed_tier(2) };
	struct curve curve = curve_of(&trial);

	assert_float_equal(curve_slowdown(&curve, &trial.tier, NEED_ESTIMATE, GIB / 2.0), 0.1,
			   0.004);
	curve_free(&curve);
	trial.heaps[1][0] = even_heap(0.6);
	curve = curve_of(&trial);
	assert_float_equal(curve_slowdown(&curve, &trial.tier, NEED_ESTIMATE, GIB / 2.0), 0.3,
			   0.012);
	curve_free(&curve);
}

/* Half of 100,000 visits a second miss, and each then takes 80 us. */
static void each_visit_outside_dram_is_a_fault(void **state)
{
	struct trial trial = { { { even_heap(0.01) } },
			       1,
			       .tier = { .faults = true, 100, 800, .anonymous_seconds = 80e-6 } };
	struct curve curve = curve_of(&trial);

	assert_float_equal(curve_slowdown(&curve, &trial.tier, NEED_ESTIMATE, GIB / 2.0), 4, 0.2);
	curve_free(&curve);
	/* With a quarter of the rest compressed in DRAM, five eighths hold that half. */
	trial.tier.compression = 4;
	curve = curve_of(&trial);
	assert_float_equal(curve_slowdown(&curve, &trial.tier, NEED_ESTIMATE, GIB * 0.625), 4, 0.2);
	curve_free(&curve);
}

/* At rest a fault takes 80 us, and on a busy disk half that. */
static void a_disk_that_is_kept_busy_answers_sooner(void **state)
{
	struct trial trial = { { { even_heap(0.01) } },
			       1,
			       .tier = { .faults = true, 100, 800, .anonymous_seconds = 80e-6 } };
	struct slow_tier tier = trial.tier;
	struct curve curve = curve_of(&trial);
	struct limits limit = { 0.05 };

	tier.busy_saving = 0.5;
	assert_float_equal(curve_slowdown(&curve, &tier, NEED_ESTIMATE, GIB / 2.0), 2, 0.1);
	assert_float_equal(curve_least_size(&curve, &tier, NEED_ESTIMATE, limit),
			   curve_least_size(&curve, &trial.tier, NEED_ESTIMATE, limit), 4096);
	curve_free(&curve);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(more_dram_never_does_worse),
		cmocka_unit_test(the_answer_meets_the_limit_and_is_the_least_that_does),
		cmocka_unit_test(a_small_change_of_the_evidence_is_a_small_change_of_the_forecast),
		cmocka_unit_test(an_even_heap_has_no_cliff),
		cmocka_unit_test(the_interval_holds_a_visit_of_many_misses),
		cmocka_unit_test(the_walks_of_a_large_heap_get_no_slower),
		cmocka_unit_test(a_hot_set_that_samples_locate_has_a_narrow_interval),
		cmocka_unit_test(overlapping_reads_wait_for_the_slowest),
		cmocka_unit_test(the_interval_holds_an_overlap_that_the_bits_cannot_count),
		cmocka_unit_test(rare_visits_may_wait_longer_than_the_average),
		cmocka_unit_test(the_worst_stretch_decides_unless_it_is_noise),
		cmocka_unit_test(each_visit_outside_dram_is_a_fault),
		cmocka_unit_test(a_disk_that_is_kept_busy_answers_sooner),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
