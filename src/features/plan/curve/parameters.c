/* Each parameter is measured, derived or published. A doubt moves only the edges of an interval. */
#include "features/plan/curve/curve.h"

const struct curve_parameters curve_parameters = {
	/* Derived: the largest ratio under Zipf laws with exponents up to 1, by Che's formula. */
	.recency_penalty = 1.44,
	/* Measured: one core reads all of a small page in the time of about four misses. */
	.visit_misses_max = 4,
	/* Published: an Intel core has 10 to 16 buffers for lines that are on their way. */
	.overlap_max = 12,
	/* Derived: in the Melody project's counters, nine programs in ten overlap no more. */
	.overlap_usual = 3.7,
	/* Measured: on huge pages, a loop reads up to twice as fast as the probe on small ones. */
	.stream_excess_max = 2,
	/* Measured: on one machine, the probe found walks of 83 to 174 ns at different times. */
	.walk_doubt = 2,
	/* Measured: a disk's direct reads differ by up to a half from one probe to the next. */
	.fault_doubt = 1.5,
	/* Measured: the standard deviation of a steady loop's speed, from one 3 s to the next. */
	.speed_noise = 0.05,
	/*
	 * A convention, and no fact: an interval is narrow while its upper end is at most a fifth
	 * above the estimate, and wide from two fifths. Estimates below a tenth of all that is held
	 * count as that tenth. Between the two the answer moves evenly to the upper end, so that it
	 * has no cliff.
	 */
	.narrow_excess = 0.2,
	.wide_excess = 0.4,
	.excess_floor = 0.1,
};
