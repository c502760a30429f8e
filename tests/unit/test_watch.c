#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "features/usage/kernel_trend.h"
#include "output/render.h"
#include "features/usage/view_usage.h"
#include "support/synth.h"

#define BASE (200 * MIB)

/* The bytes above BASE at one second of a watch. */
typedef uint64_t (*shape)(uint64_t second, uint64_t *random);

static uint64_t flat(uint64_t second, uint64_t *random)
{
	return synth_random(random) % (256 * KIB);
}

static uint64_t leak(uint64_t second, uint64_t *random)
{
	return second * 100 * KIB + flat(second, random);
}

static uint64_t drain(uint64_t second, uint64_t *random)
{
	return 100 * MIB - second * 100 * KIB;
}

static uint64_t sawtooth(uint64_t second, uint64_t *random)
{
	return second % 10 * 20 * MIB;
}

static uint64_t leak_under_sawtooth(uint64_t second, uint64_t *random)
{
	return leak(second, random) + sawtooth(second, random);
}

static uint64_t one_step(uint64_t second, uint64_t *random)
{
	return second < 60 ? 0 : 100 * MIB;
}

static void keep_watch(struct watch *watch, shape bytes, uint64_t seconds, uint64_t seed)
{
	const struct memory_map no_map = { 0 };
	struct memory_stats stats = { .machine.bytes[MEMSTAT_TOTAL] = 4 * GIB };

	*watch = (struct watch){ 0 };
	for (uint64_t second = 0; second <= seconds; second++) {
		uint64_t slab = BASE + bytes(second, &seed);

		stats.machine.bytes[MEMSTAT_SLAB_UNRECLAIMABLE] = slab;
		stats.machine.bytes[MEMSTAT_FREE] = 4 * GIB - slab;
		assert_int_equal(watch_add(watch, (1000 + second) * NS_PER_SEC, &stats, &no_map),
				 0);
	}
}

static struct watch_trend trend_of(shape bytes, uint64_t seconds, uint64_t seed)
{
	struct watch watch;
	struct watch_trend trend;

	keep_watch(&watch, bytes, seconds, seed);
	trend = watch_trend(&watch, WATCH_KERNEL, WATCH_MACHINE);
	watch_free(&watch);
	return trend;
}

static void a_leak_is_found_at_its_rate(void **state)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		struct watch_trend plain = trend_of(leak, 120, seed);
		struct watch_trend hidden = trend_of(leak_under_sawtooth, 120, seed);

		assert_int_equal(plain.verdict, WATCH_GROWING);
		assert_int_equal(hidden.verdict, WATCH_GROWING);
		assert_true(fabs(plain.per_second / (100 * KIB) - 1) < 0.05);
		assert_true(fabs(hidden.per_second / (100 * KIB) - 1) < 0.05);
	}
	assert_int_equal(trend_of(drain, 120, 0).verdict, WATCH_SHRINKING);
}

static void noise_and_caches_that_come_and_go_are_level(void **state)
{
	for (uint64_t seed = 0; seed < 20; seed++)
		assert_int_equal(trend_of(flat, 60, seed).verdict, WATCH_LEVEL);
	assert_int_equal(trend_of(sawtooth, 129, 0).verdict, WATCH_LEVEL);
}

static void a_short_watch_or_one_step_tells_nothing(void **state)
{
	assert_int_equal(trend_of(flat, 29, 0).verdict, WATCH_TOO_BRIEF);
	assert_int_equal(trend_of(sawtooth, 4, 0).verdict, WATCH_TOO_BRIEF);
	assert_int_equal(trend_of(leak, 0, 0).verdict, WATCH_TOO_BRIEF);
	assert_int_equal(trend_of(one_step, 120, 0).verdict, WATCH_TOO_BRIEF);
}

static void a_long_watch_keeps_evenly_spaced_readings_and_the_last(void **state)
{
	struct watch watch;

	keep_watch(&watch, leak, 20001, 0);
	assert_int_equal(watch.readings.count, 20000 / 8 + 2);
	for (size_t i = 0; i + 1 < watch.readings.count; i++)
		assert_int_equal(watch.readings.items[i].time, i * 8 * NS_PER_SEC);
	assert_int_equal(watch_duration(&watch), 20001 * NS_PER_SEC);
	watch_free(&watch);
}

static void assert_says(shape bytes, const char *words)
{
	struct buffer text = { 0 };
	struct watch watch;
	struct doc doc;

	keep_watch(&watch, bytes, 120, 0);
	view_watch(doc_init(&doc, "", ""), &watch, &(struct memory_types){ 0 });
	render_text(&doc, &(struct terminal){ 0 }, &text);
	if (!strstr(buffer_string(&text), words))
		fail_msg("no \"%s\" in: %s", words, buffer_string(&text));
	buffer_free(&text);
	doc_free(&doc);
	watch_free(&watch);
}

static void the_verdict_is_a_sentence(void **state)
{
	assert_says(drain, "Kernel memory is shrinking: by 5.86 MiB a minute");
	assert_says(leak, "Unreclaimable slab: growing");
	assert_says(leak, "memtype kmem");
	assert_says(flat, "Kernel memory is level");
	assert_says(one_step, "not steadily one way");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_leak_is_found_at_its_rate),
		cmocka_unit_test(noise_and_caches_that_come_and_go_are_level),
		cmocka_unit_test(a_short_watch_or_one_step_tells_nothing),
		cmocka_unit_test(a_long_watch_keeps_evenly_spaced_readings_and_the_last),
		cmocka_unit_test(the_verdict_is_a_sentence),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
