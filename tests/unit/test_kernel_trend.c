#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "features/usage/kernel_trend.h"
#include "features/usage/view_usage.h"
#include "output/render.h"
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

static void follow_kernel_memory(struct kernel_history *history, shape bytes, uint64_t seconds,
				 uint64_t seed)
{
	const struct memory_map no_map = { 0 };
	struct memory_stats stats = { .machine.bytes[MEMSTAT_TOTAL] = 4 * GIB };

	*history = (struct kernel_history){ 0 };
	for (uint64_t second = 0; second <= seconds; second++) {
		uint64_t slab = BASE + bytes(second, &seed);

		stats.machine.bytes[MEMSTAT_SLAB_UNRECLAIMABLE] = slab;
		stats.machine.bytes[MEMSTAT_FREE] = stats.machine.zone_free = 4 * GIB - slab;
		assert_int_equal(
			kernel_history_add(history, (1000 + second) * NS_PER_SEC, &stats, &no_map),
			0);
	}
}

static struct kernel_trend trend_of(shape bytes, uint64_t seconds, uint64_t seed)
{
	struct kernel_history history;
	struct kernel_trend trend;

	follow_kernel_memory(&history, bytes, seconds, seed);
	trend = kernel_trend(&history, KERNEL_TREND_KERNEL, KERNEL_TREND_MACHINE);
	kernel_history_free(&history);
	return trend;
}

static void a_leak_is_found_at_its_rate(void **state)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		struct kernel_trend plain = trend_of(leak, 120, seed);
		struct kernel_trend hidden = trend_of(leak_under_sawtooth, 120, seed);

		assert_int_equal(plain.verdict, KERNEL_TREND_GROWING);
		assert_int_equal(hidden.verdict, KERNEL_TREND_GROWING);
		assert_true(fabs(plain.per_second / (100 * KIB) - 1) < 0.05);
		assert_true(fabs(hidden.per_second / (100 * KIB) - 1) < 0.05);
	}
	assert_int_equal(trend_of(drain, 120, 0).verdict, KERNEL_TREND_SHRINKING);
}

static void noise_and_caches_that_come_and_go_are_level(void **state)
{
	for (uint64_t seed = 0; seed < 20; seed++)
		assert_int_equal(trend_of(flat, 60, seed).verdict, KERNEL_TREND_LEVEL);
	assert_int_equal(trend_of(sawtooth, 129, 0).verdict, KERNEL_TREND_LEVEL);
}

static void a_short_watch_or_one_step_tells_nothing(void **state)
{
	assert_int_equal(trend_of(flat, 29, 0).verdict, KERNEL_TREND_TOO_BRIEF);
	assert_int_equal(trend_of(sawtooth, 4, 0).verdict, KERNEL_TREND_TOO_BRIEF);
	assert_int_equal(trend_of(leak, 0, 0).verdict, KERNEL_TREND_TOO_BRIEF);
	assert_int_equal(trend_of(one_step, 120, 0).verdict, KERNEL_TREND_TOO_BRIEF);
}

static void a_long_watch_keeps_evenly_spaced_readings_and_the_last(void **state)
{
	struct kernel_history history;

	follow_kernel_memory(&history, leak, 20001, 0);
	assert_int_equal(history.readings.count, 20000 / 8 + 2);
	for (size_t i = 0; i + 1 < history.readings.count; i++)
		assert_int_equal(history.readings.items[i].time, i * 8 * NS_PER_SEC);
	assert_int_equal(kernel_history_duration(&history), 20001 * NS_PER_SEC);
	kernel_history_free(&history);
}

/* Each rate is in KiB a second, for 30 seconds. */
struct machine_story {
	int64_t unnamed, vmalloc, unreclaimable, reclaimable, kept_by_cpus;
};

static struct kernel_verdict verdict_of(struct machine_story story)
{
	struct memory_stats stats = { .machine.bytes[MEMSTAT_TOTAL] = 64 * GIB };
	struct kernel_history history = { 0 };
	uint64_t *bytes = stats.machine.bytes;
	struct kernel_verdict verdict;

	for (uint64_t second = 0; second <= 30; second++) {
		uint64_t step = second * KIB;

		bytes[MEMSTAT_VMALLOC] = BASE + step * (uint64_t)story.vmalloc;
		bytes[MEMSTAT_SLAB_UNRECLAIMABLE] = BASE + step * (uint64_t)story.unreclaimable;
		bytes[MEMSTAT_SLAB_RECLAIMABLE] = BASE + step * (uint64_t)story.reclaimable;
		stats.machine.zone_free = 60 * GIB - step * (uint64_t)story.unnamed -
					  bytes[MEMSTAT_VMALLOC] -
					  memory_counters_kernel(&stats.machine);
		bytes[MEMSTAT_FREE] =
			stats.machine.zone_free - GIB - step * (uint64_t)story.kept_by_cpus;
		assert_int_equal(kernel_history_add(&history, second * NS_PER_SEC, &stats,
						    &(struct memory_map){ 0 }),
				 0);
	}
	verdict = kernel_verdict(&history);
	kernel_history_free(&history);
	return verdict;
}

static void assert_grows(struct machine_story story, enum kernel_trend_counter part, uint64_t kib)
{
	struct kernel_verdict verdict = verdict_of(story);

	assert_int_equal(verdict.trends[verdict.decisive].verdict, KERNEL_TREND_GROWING);
	assert_int_equal(verdict.main_part, part);
	assert_int_equal(llround(verdict.trends[verdict.decisive].per_second), kib * KIB);
}

static void every_part_counts_and_the_pages_that_cpus_keep_do_not(void **state)
{
	struct kernel_verdict idle = verdict_of((struct machine_story){ .kept_by_cpus = 5000 });

	assert_int_equal(idle.trends[idle.decisive].verdict, KERNEL_TREND_LEVEL);
	/* These pipes are filled from the pages that CPUs keep, so MemFree does not move. */
	assert_grows(
		(struct machine_story){ .unnamed = 250, .unreclaimable = 10, .kept_by_cpus = -260 },
		KERNEL_TREND_OTHER, 260);
	assert_grows((struct machine_story){ .vmalloc = 200, .unnamed = 50 }, KERNEL_TREND_VMALLOC,
		     250);
	assert_grows((struct machine_story){ .unreclaimable = 300, .reclaimable = -300 },
		     KERNEL_TREND_SLAB_UNRECLAIMABLE, 300);
}

static void assert_history_says(struct kernel_history *history, const char *words)
{
	struct buffer text = { 0 };
	struct doc doc;

	view_kernel_trend(doc_init(&doc, "", ""), history, &(struct memory_types){ 0 });
	render_text(&doc, &(struct terminal){ 0 }, &text);
	if (!strstr(buffer_string(&text), words))
		fail_msg("no \"%s\" in: %s", words, buffer_string(&text));
	buffer_free(&text);
	doc_free(&doc);
	kernel_history_free(history);
}

static void assert_says(shape bytes, const char *words)
{
	struct kernel_history history;

	follow_kernel_memory(&history, bytes, 120, 0);
	assert_history_says(&history, words);
}

/* Free memory falls by 10 MiB a second, of which @stat gains @mib; a cgroup dies each second. */
static void assert_blames(enum memory_stat stat, uint64_t mib, const char *words)
{
	struct memory_stats stats = { .machine.bytes[MEMSTAT_TOTAL] = 4 * GIB };
	struct kernel_history history = { 0 };

	for (uint64_t second = 0; second <= 30; second++) {
		stats.machine.zone_free = 3 * GIB - second * 10 * MIB;
		stats.machine.bytes[stat] = second * mib * MIB;
		stats.dying_cgroups = (int64_t)second + 5;
		assert_int_equal(kernel_history_add(&history, second * NS_PER_SEC, &stats,
						    &(struct memory_map){ 0 }),
				 0);
	}
	assert_history_says(&history, words);
}

static void a_holder_of_most_of_the_growth_is_named(void **state)
{
	assert_blames(MEMSTAT_BALLOON, 10, "600 MiB a minute, mostly in the balloon;");
	assert_blames(MEMSTAT_ZSWAP, 9, "mostly in zswap;");
	assert_blames(MEMSTAT_ZRAM, 9, "mostly in zram;");
	assert_blames(MEMSTAT_ZFS_CACHE, 6, "mostly in ZFS's cache;");
	assert_blames(MEMSTAT_SOCKET_BUFFERS, 6, "mostly in socket buffers;");
	assert_blames(MEMSTAT_ZFS_CACHE, 4, "mostly in other kernel pages");
	assert_blames(MEMSTAT_PER_CPU, 9, "Dying cgroups rose from 5 to 35.");
}

static void the_verdict_is_a_sentence(void **state)
{
	assert_says(drain, "Kernel memory is shrinking by 5.86 MiB a minute");
	assert_says(leak, "a minute, mostly in unreclaimable slab; ");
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
		cmocka_unit_test(every_part_counts_and_the_pages_that_cpus_keep_do_not),
		cmocka_unit_test(a_holder_of_most_of_the_growth_is_named),
		cmocka_unit_test(the_verdict_is_a_sentence),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
