#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>

#include "recording/payloads/timer_stats.h"

static int add(struct timer_stats *stats, const char *json, uint64_t time, struct time_span span)
{
	return timer_stats_add(stats, &(struct payload){ PAYLOAD_TIMER, time, json, strlen(json) },
			       span);
}

static void counts_add_up_within_the_span(void **state)
{
	const struct timer_stats second = {
		.outcomes = { [TICK_USER_LOADS] = 60,
			      [TICK_SYSTEM_CALL] = 10,
			      [TICK_KERNEL_LOADS] = 5,
			      [TICK_KERNEL_NOT_COPYING] = 25 },
		.passed_over = 3,
	};
	struct timer_stats stats = { 0 };
	struct timer_coverage coverage;

	for (uint64_t since = 0; since < 400; since += 100) {
		struct buffer json = { 0 };

		timer_stats_encode(&second, since, &json);
		assert_int_equal(
			add(&stats, json.data, since + 100, (struct time_span){ 150, 250 }), 0);
		buffer_free(&json);
	}
	coverage = timer_stats_coverage(&stats);
	assert_int_equal(coverage.ticks, 200);
	assert_int_equal(coverage.with_loads, 130);
	assert_int_equal(coverage.user_ticks, 140);
	assert_int_equal(coverage.user_with_loads, 120);
	assert_int_equal(stats.passed_over, 6);
}

/* A command starts in the kernel, at 500 ticks a second, and then computes for 9 s at 40. */
static void fast_ticks_weigh_less_than_slow_ones(void **state)
{
	const struct timer_stats parts[] = {
		{ .outcomes[TICK_KERNEL_NOT_COPYING] = 500,
		  .ns[TICK_KERNEL_NOT_COPYING] = NS_PER_SEC },
		{ .outcomes[TICK_USER_LOADS] = 360, .ns[TICK_USER_LOADS] = 9 * NS_PER_SEC },
	};
	struct timer_stats stats = { 0 };
	struct timer_coverage coverage;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		struct buffer json = { 0 };

		timer_stats_encode(&parts[i], 0, &json);
		assert_int_equal(add(&stats, json.data, 1, (struct time_span){ 0 }), 0);
		buffer_free(&json);
	}
	coverage = timer_stats_coverage(&stats);
	assert_int_equal(coverage.ticks, 860);
	assert_int_equal(coverage.kernel_unresolved, 86);
	assert_int_equal(coverage.with_loads, 774);
}

static void strange_payloads_do_no_harm(void **state)
{
	struct timer_stats stats = { 0 };
	struct time_span all = { 0 };

	assert_int_equal(add(&stats, "{\"outcomes\": {\"new\": 7, \"user_loads\": -1}}", 1, all),
			 0);
	assert_int_equal(add(&stats, "{\"outcomes\": [1]}", 1, all), 0);
	assert_int_equal(add(&stats, "{\"outcomes\"", 1, all), -EBADMSG);
	assert_int_equal(stats.outcomes[TICK_OTHER], 7);
	assert_int_equal(timer_stats_coverage(&stats).ticks, 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counts_add_up_within_the_span),
		cmocka_unit_test(fast_ticks_weigh_less_than_slow_ones),
		cmocka_unit_test(strange_payloads_do_no_harm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
