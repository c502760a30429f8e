#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>

#include "x86/pick.h"

static void a_tick_weighs_the_same_however_far_it_got(void **state)
{
	static const uint64_t weights[] = { 1, 23, 10101010, UINT64_MAX };
	struct x86_pick picks[X86_MAX_PICKS];
	uint64_t seed = 1;

	(void)state;
	assert_int_equal(x86_pick(0, 1000, &seed, picks), 0);
	for (unsigned int count = 1; count <= X86_MAX_LOADS; count++) {
		for (size_t w = 0; w < sizeof(weights) / sizeof(*weights); w++) {
			unsigned int picked = x86_pick(count, weights[w], &seed, picks);
			uint64_t sum = 0;

			for (unsigned int i = 0; i < picked; i++) {
				assert_in_range(picks[i].index, i ? picks[i - 1].index + 1 : 0,
						count - 1);
				assert_int_not_equal(picks[i].weight, 0);
				sum += picks[i].weight;
			}
			assert_int_equal(sum, weights[w]);
		}
	}
}

/* In thousandths, when every window starts at the same point of a loop. */
static uint64_t share_of_first(unsigned int count, unsigned int period, unsigned int first)
{
	struct x86_pick picks[X86_MAX_PICKS];
	uint64_t seed = 7, sum = 0;

	for (int tick = 0; tick < 2000; tick++)
		for (unsigned int i = x86_pick(count, 24000, &seed, picks); i--;)
			sum += picks[i].index % period < first ? picks[i].weight : 0;
	return sum / 2000 / 24;
}

static void the_start_of_the_window_leaves_no_bias(void **state)
{
	(void)state;
	for (unsigned int count = 22; count <= X86_MAX_LOADS; count += 39) {
		for (unsigned int period = 2; period <= count / 2; period += 1 + period / 3) {
			unsigned int first = period * 3 / 4;
			uint64_t truth = 1000 * first / period;

			assert_in_range(share_of_first(count, period, first), truth - 15,
					truth + 15);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tick_weighs_the_same_however_far_it_got),
		cmocka_unit_test(the_start_of_the_window_leaves_no_bias),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
