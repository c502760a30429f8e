#include <math.h>

#include "features/plan/buying/purchase.h"
#include "support/unit.h"

static void dram_comes_in_equal_modules_on_each_socket(void **state)
{
	const struct prices prices = { 10, 4 };
	struct plan_dram dram = { .total = 100 * GIB,
				  .installed = 64 * GIB,
				  .slow_needed = 600 * GIB,
				  .no_slow_total = 700 * GIB };
	struct purchase purchase = purchase_decide(&dram, 2, prices);

	assert_int_equal(purchase.verdict, BUY_TIERED);
	assert_true(purchase.tiered.dram_gib == 128 && purchase.tiered.slow_gib == 640);
	assert_true(purchase.dram_alone.modules == 24 && purchase.dram_alone.module_gib == 32);
	assert_true(purchase.dram_alone.cost == 7680 && purchase.tiered.cost == 1280 + 2560);
	assert_true(purchase_break_even(&purchase) == (768.0 - 128) / 640);
	dram.installed = 256 * GIB;
	dram.slow_installed = 512 * GIB;
	assert_int_equal(purchase_decide(&dram, 2, prices).verdict, BUY_NOTHING);
	dram = (struct plan_dram){ .total = 120 * GIB,
				   .installed = 64 * GIB,
				   .slow_needed = 5 * GIB,
				   .no_slow_total = 125 * GIB };
	assert_int_equal(purchase_decide(&dram, 1, prices).verdict, BUY_DRAM_ONLY);
}

static void an_order_is_never_too_small_and_never_shrinks_as_the_need_grows(void **state)
{
	for (unsigned int sockets = 1; sockets <= 4; sockets++) {
		double last = 0;

		for (double gib = 0.5; gib < 100000; gib *= 1.07) {
			const struct plan_dram dram = { .total = gib * GIB,
							.no_slow_total = gib * GIB };
			struct module_order order =
				purchase_decide(&dram, sockets, (struct prices){ NAN, NAN }).order;

			assert_true(order.dram_gib >= gib && order.dram_gib >= last);
			assert_true(order.dram_gib <= fmax(2 * gib, 8 * sockets));
			assert_true(fmod(order.modules, sockets) == 0);
			last = order.dram_gib;
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(dram_comes_in_equal_modules_on_each_socket),
		cmocka_unit_test(an_order_is_never_too_small_and_never_shrinks_as_the_need_grows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
