/*
 * Takes readings of the working set to a curve. Each comes after a byte that gives its length in
 * words, and is a TOUCHES payload, or a WORKING_SET one if that length is even.
 */
#include <math.h>

#include "features/plan/curve/curve.h"
#include "features/plan/evidence/collector.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_curves(const struct evidence *evidence, bool faults)
{
	const struct slow_tier tier = { .faults = faults, 100, 2, .anonymous_seconds = 1e-5, 1e-4 };

	vec_foreach(service, &evidence->services) {
		vec_foreach(stretch, &service->stretches) {
			const struct curve_input input = { evidence, service, &tier,
							   &curve_parameters };
			struct curve own = { 0 }, curve = { 0 };

			if (curve_of_stretch(&own, &input, stretch) ||
			    curve_of_worst(&curve, &own, 1, stretch_held_bytes(stretch),
					   &curve_parameters) ||
			    !isfinite(curve_slowdown(&curve, &tier, NEED_HIGH, MIB)))
				abort();
			curve_free(&own);
			curve_free(&curve);
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	struct recording recording = { .session.target = TARGET_MACHINE };
	struct collector collector = { &(struct model){ .recording = &recording }, &recording };
	struct evidence evidence = { 0 };
	const uint8_t *words;

	collector.history = (struct history)HISTORY_INIT;
	while ((words = cursor_take(&input, 1))) {
		struct payload payload = { *words % 2 ? PAYLOAD_TOUCHES : PAYLOAD_WORKING_SET,
					   size - input.left, .size = *words * sizeof(uint64_t) };

		payload.data = cursor_take(&input, payload.size);
		if (payload.data && !working_set_decode(&collector.reading, &payload) &&
		    history_add_reading(&collector.history, &collector.reading, payload.time))
			abort();
	}
	if (evidence_from_readings(&evidence, &collector, &(struct page_table){ 0 }, 1))
		abort();
	check_curves(&evidence, false);
	check_curves(&evidence, true);
	evidence_free(&evidence);
	collector_free(&collector);
	return 0;
}
