#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>

#include "capture/timer/x86/pick.h"

/* In each period, the first loads are from one page and the others are scattered. */
static void fill(struct x86_load *loads, unsigned int period, unsigned int first)
{
	for (uint64_t i = 0; i < X86_MAX_LOADS; i++)
		loads[i].address = i % period < first ? 0x1000 : (2 + i * 77 % 256) << 12;
}

static void a_tick_weighs_the_same_however_far_it_got(void **state)
{
	static const uint64_t weights[] = { 1, 23, 10101010, UINT64_MAX };
	struct x86_pick picks[X86_MAX_PICKS];
	struct x86_load loads[X86_MAX_LOADS];
	uint64_t seed = 1;

	fill(loads, 3, 2);
	assert_int_equal(x86_pick(loads, 0, 1000, &seed, picks), 0);
	for (unsigned int count = 1; count <= X86_MAX_LOADS; count++) {
		for (size_t w = 0; w < sizeof(weights) / sizeof(*weights); w++) {
			unsigned int picked = x86_pick(loads, count, weights[w], &seed, picks);
			uint64_t sum = 0;

			for (unsigned int i = 0; i < picked; i++) {
				assert_in_range(picks[i].index, 0, count - 1);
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
	struct x86_load loads[X86_MAX_LOADS];
	uint64_t seed = 7, sum = 0;

	fill(loads, period, first);
	for (int tick = 0; tick < 2000; tick++)
		for (unsigned int i = x86_pick(loads, count, 24000, &seed, picks); i--;)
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

static void a_busy_page_does_not_crowd_out_the_others(void **state)
{
	struct x86_pick picks[X86_MAX_PICKS];
	struct x86_load loads[X86_MAX_LOADS];
	unsigned int scattered = 0;
	uint64_t seed = 1, weight = 0;

	fill(loads, 32, 31);
	for (unsigned int i = x86_pick(loads, X86_MAX_LOADS, 32000, &seed, picks); i--;) {
		if (loads[picks[i].index].address != 0x1000) {
			scattered++;
			weight += picks[i].weight;
		}
	}
	assert_in_range(scattered, 5, 8);
	assert_in_range(weight, 990, 1010);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tick_weighs_the_same_however_far_it_got),
		cmocka_unit_test(the_start_of_the_window_leaves_no_bias),
		cmocka_unit_test(a_busy_page_does_not_crowd_out_the_others),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
