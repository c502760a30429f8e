#include "features/kmem/accounts/growth.h"

/* The second half is judged in this many windows. */
#define WINDOWS 4

void growth_catch_up(struct growth_series *series, unsigned int slot)
{
	uint64_t level = growth_level(series);

	while (series->slot < slot)
		series->slots[++series->slot] = (struct growth_slot){ level, level, level };
}

static struct growth_slot join(const struct growth_slot *slots, size_t from, size_t to)
{
	struct growth_slot all = slots[to - 1];

	for (size_t i = from; i < to; i++) {
		all.low = MIN_OF(all.low, slots[i].low);
		all.high = MAX_OF(all.high, slots[i].high);
	}
	return all;
}

void growth_fold(struct growth_series *series)
{
	for (size_t i = 0; i <= series->slot; i += 2)
		series->slots[i / 2] = join(series->slots, i, MIN_OF(i + 1, series->slot) + 1);
	series->slot /= 2;
}

/*
 * Churn moves a level up and down, above all where frees wait for RCU; only what is kept raises its
 * floor. So each window's floor must be above the one before, and the last above all that the first
 * window reached.
 */
static bool rises_throughout(const struct growth_slot windows[WINDOWS])
{
	for (size_t i = 1; i < WINDOWS; i++)
		if (windows[i].low <= windows[i - 1].low)
			return false;
	return windows[WINDOWS - 1].low > windows[0].high;
}

static bool is_levelling_off(const struct growth_slot windows[WINDOWS])
{
	return windows[WINDOWS - 1].low - windows[WINDOWS - 2].low <
	       (windows[1].low - windows[0].low) / 3;
}

struct growth growth_judge(const struct growth_series *series, const struct growth_clock *clock,
			   uint64_t least)
{
	size_t slots = clock->slot + 1, starts[WINDOWS + 1];
	struct growth growth = { .trend = TREND_STEADY };
	struct growth_slot windows[WINDOWS];
	uint64_t floor;

	if (slots < GROWTH_SLOTS / 2)
		return growth;
	for (size_t i = 0; i <= WINDOWS; i++)
		starts[i] = slots * (WINDOWS + i) / WINDOWS / 2;
	for (size_t i = 0; i < WINDOWS; i++)
		windows[i] = join(series->slots, starts[i], starts[i + 1]);
	floor = windows[WINDOWS - 1].low;
	growth.halfway = series->slots[starts[0] - 1].last;
	growth.rise = excess_over(floor, windows[0].low);
	growth.per_second = (double)growth.rise * (double)NS_PER_SEC /
			    (double)((uint64_t)(starts[WINDOWS - 1] - starts[0]) << clock->shift);
	if (growth.rise >= least && rises_throughout(windows))
		growth.trend = is_levelling_off(windows) ? TREND_WARM_UP : TREND_GROWING;
	else if (growth_level(series) / 2 >= MAX_OF(least, join(series->slots, 0, starts[0]).high))
		growth.trend = TREND_STEP;
	else if (floor >= least)
		growth.trend = TREND_WARM_UP;
	return growth;
}

const char *trend_name(enum trend trend)
{
	static const char *const names[] = { "growing", "unclear", "too_brief",
					     "step",	"warm-up", "steady" };

	return names[trend];
}
