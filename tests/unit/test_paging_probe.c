/* A probe of paging that is far off does not decide the figures. */
#include "support/unit.h"

#include "base/units.h"
#include "capture/scan/paging_probe.h"

static void the_figures_are_the_medians_of_all_probes(void **state)
{
	/* No visit takes a second, so this probe's times are the least of the five. */
	static const uint64_t earlier_seconds[PAGING_PROBES - 1] = { 9, 2, 1, 3 };
	struct memory_speed speed = { .probes = ARRAY_SIZE(earlier_seconds) };

	for (size_t figure = 0; figure < PROBED_FIGURES; figure++)
		for (size_t i = 0; i < ARRAY_SIZE(earlier_seconds); i++)
			speed.probed[figure][i] = earlier_seconds[i] * NS_PER_SEC;
	assert_int_equal(paging_probe(&speed), 0);
	assert_int_equal(speed.chases.count, CHASE_SPANS);
	vec_foreach(chase, &speed.chases)
		assert_int_equal(chase->ns, 2 * NS_PER_SEC);
	assert_int_equal(speed.page_read_ns, 2 * NS_PER_SEC);
	assert_int_equal(speed.page_stream_ns, 2 * NS_PER_SEC);
	assert_int_equal(speed.bit_setting_ns, 2 * NS_PER_SEC);
	memory_speed_free(&speed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_figures_are_the_medians_of_all_probes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
