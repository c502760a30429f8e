#include "features/plan/buying/purchase.h"
#include "support/unit.h"

static void dram_comes_in_equal_modules_on_each_socket(void **state)
{
	const struct prices prices = { 10, 4 };
	struct plan_dram dram = { .total = 100 * GIB, 64 * GIB, 0, 600 * GIB, 700 * GIB };
	struct purchase purchase = purchase_decide(&dram, 2, prices);

	assert_int_equal(purchase.verdict, BUY_TIERED);
	assert_int_equal(purchase.tiered.dram_bytes, 128 * GIB);
	assert_int_equal(purchase.tiered.slow_bytes, 640 * GIB);
	assert_int_equal(purchase.dram_alone.modules, 24);
	assert_int_equal(purchase.dram_alone.module_bytes, 32 * GIB);
	assert_true(purchase.dram_alone.cost == 7680 && purchase.tiered.cost == 1280 + 2560);
	assert_true(purchase.break_even == (768.0 - 128) / 640);
	dram.installed = 256 * GIB;
	dram.slow_installed = 512 * GIB;
	assert_int_equal(purchase_decide(&dram, 2, prices).verdict, BUY_NOTHING);
	dram = (struct plan_dram){ .total = 120 * GIB, 64 * GIB, 0, 5 * GIB, 125 * GIB };
	assert_int_equal(purchase_decide(&dram, 1, prices).verdict, BUY_DRAM_ONLY);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(dram_comes_in_equal_modules_on_each_socket),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
