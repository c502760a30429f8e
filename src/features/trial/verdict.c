/* Decides whether the plan holds. Whatever could have hidden a slowdown rules that out. */
#include "features/trial/trial.h"

#define STRAY_PART 0.1 /* of the DRAM that is tried */
#define STRAY_MIN (8.0 * MIB)
#define IDLE_CPUS_MAX 0.03

bool verdict_has_strays(const struct trial *trial)
{
	return trial->stray_bytes > fmax(STRAY_PART * trial->plan.total.answer.bytes, STRAY_MIN);
}

/* Whether its threads were never idle, so that all waiting shows in the counter as lost work. */
static bool is_saturated(const struct trial *trial, const struct phase *step)
{
	struct block before = blocks_add_up(trial->before.blocks, trial->before.count);
	struct block during = blocks_add_up(step->blocks, step->count);
	double cpus = before.cpu / before.seconds;

	return fabs(cpus - fmax(round(cpus), 1)) < IDLE_CPUS_MAX &&
	       during.cpu / during.seconds < cpus;
}

static const char *find_doubt(const struct trial *trial, const struct phase *step, bool is_lowest)
{
	struct slowdown measured = step_slowdown(trial, step, CLOCK_ELAPSED);
	struct slowdown busy = step_slowdown(trial, step, CLOCK_BUSY);

	if (!trial_has_progress(trial))
		return "its speed is not measured without --progress";
	if (trial->stopped == STOP_SLOWDOWN && is_lowest)
		return "it backed out after a few slow moments, which a pause of the machine causes too; try again, or raise --stop-above";
	if (trial->stopped && (is_lowest || trial->after.count < trial->window))
		return "the trial ended early";
	if (verdict_has_strays(trial))
		return "some of its memory was beyond the trial's reach";
	if (!step->is_settled || !trial->before.is_settled)
		return "its refaults did not become level; try a longer --step-time";
	if (measured.low > trial->limit)
		return "its rate fell, but not for want of memory, so its load may have changed";
	if (!(measured.high <= trial->limit))
		return "the interval reaches to both sides of the limit; try a longer --step-time, or a steadier load";
	if (trial->progress && !is_saturated(trial, step) && busy.estimate > trial->limit)
		return "its rate held, as it does in a service with time to spare, but its busy time rose by more than the limit";
	return NULL;
}

struct verdict verdict_of(const struct trial *trial)
{
	struct verdict verdict = { .step = trial->steps };
	struct slowdown measured, busy;

	while (verdict.step + 1 < trial->steps + trial->step_count && verdict.step[1].count)
		verdict.step++;
	measured = step_slowdown(trial, verdict.step, CLOCK_ELAPSED);
	busy = step_slowdown(trial, verdict.step, CLOCK_BUSY);
	/* A dip in the load lowers the rate too, but makes no piece of work take longer. */
	verdict.fails = measured.low > trial->limit && trial->after.count == trial->window &&
			busy.estimate > trial->limit / 2;
	verdict.doubt = verdict.fails ? NULL : find_doubt(trial, verdict.step, true);
	for (const struct phase *step = trial->steps; step <= verdict.step; step++)
		if (!find_doubt(trial, step, step == verdict.step))
			verdict.safe_step = step;
	return verdict;
}
