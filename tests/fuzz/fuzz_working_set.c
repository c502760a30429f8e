/* Takes WORKING_SET payloads, each after a byte that gives its length in words, to a curve. */
#include <math.h>

#include "features/plan/sizing/touch_history.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct pool_conditions conditions = { 100e-9, 100e-9, 8.0 * MIB, 10, 0.5 };
	struct cursor input = cursor_over(data, size);
	struct working_set_reading reading = { 0 };
	struct need_curve curve = { .draws = 1000 };
	struct touch_history history;
	const uint8_t *words;

	touch_history_init(&history);
	while ((words = cursor_take(&input, 1))) {
		size_t length = *words * sizeof(uint64_t);
		const void *payload = cursor_take(&input, length);

		if (payload && !working_set_decode(&reading, payload, length) &&
		    touch_history_add(&history, &reading))
			abort();
	}
	for (size_t i = 0; i < history.pool_count; i++)
		history.pools[i].wait = 0.5 / (double)history.pool_count;
	if (pools_join(&curve, history.pools, history.pool_count, &conditions, 0, GIB) ||
	    !isfinite(need_curve_slowdown(&curve, MIB, 2).estimate) ||
	    need_curve_size(&curve, NEED_ESTIMATE, 0.01) > GIB)
		abort();
	need_curve_free(&curve);
	touch_history_free(&history);
	working_set_reading_free(&reading);
	return 0;
}
