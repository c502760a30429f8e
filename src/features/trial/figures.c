/* The statistics of a trial: its slowdowns, whether a phase has settled, and when to back out. */
#include "base/stats.h"
#include "features/trial/trial.h"

/* Neighbouring blocks are alike, so an interval comes from a few long batches of them. */
#define BATCHES 5
#define LEVEL_PART 0.1	    /* by which the refaults of a level phase's two halves may differ */
#define RECOVERED_PART 0.05 /* of a step's extra waiting, that may be left afterwards */
#define NEGLIGIBLE 0.002    /* a share of the busy time */
#define FALSE_ALARMS 0.01
#define COLLAPSE 4 /* times slower than --stop-above allows */

/* Work for each second, and its standard error as a part of that. */
struct speed {
	double mean, error;
};

struct block blocks_add_up(const struct block *blocks, size_t count)
{
	struct block sum = { 0 };

	for (const struct block *block = blocks; block < blocks + count; block++)
		sum = (struct block){ sum.seconds + block->seconds, sum.work + block->work,
				      sum.cpu + block->cpu,	    sum.refaults + block->refaults,
				      sum.stall + block->stall,	    sum.wait + block->wait };
	return sum;
}

static struct speed speed_of(const struct block *blocks, size_t count, size_t batches,
			     enum clock clock)
{
	struct block_share share = { 0 };

	batches = MIN_OF(batches, count);
	for (size_t i = 0; i < batches; i++) {
		size_t first = i * count / batches;
		struct block sum = blocks_add_up(blocks + first, (i + 1) * count / batches - first);

		block_share_add(&share, sum.work,
				clock == CLOCK_BUSY ? sum.cpu + sum.wait : sum.seconds);
	}
	return (struct speed){ share.part / share.whole,
			       share.blocks > 1 && share.part > 0
				       ? sqrt(block_share_variance(&share)) * share.whole /
						 share.part
				       : 0 };
}

/* How far the mean of @count blocks strays when nothing is wrong, as a part of it. */
static double noise_of(const struct phase *before, size_t count, enum clock clock)
{
	return speed_of(before->blocks, before->count, before->count, clock).error *
	       sqrt((double)before->count / (double)count);
}

/*
 * A whole window need only be past it. Fewer blocks must be so beyond the noise, and without the
 * slowest of them, since any machine has hiccups. One block is enough for a collapse, or if it is a
 * run.
 */
size_t blocks_past_stop(const struct trial *trial, const struct block *blocks, size_t count)
{
	const struct phase *before = &trial->before;
	enum clock clock = trial_has_progress(trial) ? CLOCK_ELAPSED : CLOCK_BUSY;
	double least =
		speed_of(before->blocks, before->count, 1, clock).mean / (1 + trial->stop_above);
	double doubt = stats_t_critical(FALSE_ALARMS, (double)before->count - 1);
	double sum = 0, slowest = INFINITY;

	for (size_t last = 1; last <= count; last++) {
		double speed = speed_of(blocks + count - last, 1, 1, clock).mean;

		sum += speed;
		slowest = fmin(slowest, speed);
		speed = last > 1	 ? (sum - slowest) / (double)(last - 1)
			: trial->repeats ? speed
					 : COLLAPSE * speed;
		if (speed * exp(doubt * noise_of(before, MAX_OF(last - 1, 1), clock)) < least)
			return last;
	}
	return count == trial->window && speed_of(blocks, count, 1, clock).mean < least ? count : 0;
}

/* Refaults go by the work done, so that a change of load is not taken for a trend. */
bool phase_is_level(const struct phase *phase)
{
	struct block early = blocks_add_up(phase->blocks, phase->count / 2);
	struct block late =
		blocks_add_up(phase->blocks + phase->count / 2, phase->count - phase->count / 2);
	double expected = early.refaults * late.work / early.work;

	return fabs(late.refaults - expected) <= LEVEL_PART * expected ||
	       fabs(late.wait - early.wait) <= NEGLIGIBLE * (late.cpu + late.wait);
}

static double wait_share(const struct phase *phase)
{
	struct block sum = blocks_add_up(phase->blocks, phase->count);

	return sum.wait > 0 ? sum.wait / (sum.cpu + sum.wait) : 0;
}

bool phase_has_recovered(const struct trial *trial, const struct phase *last_step)
{
	double usual = wait_share(&trial->before);

	return wait_share(&trial->after) - usual <=
	       fmax(RECOVERED_PART * (wait_share(last_step) - usual), NEGLIGIBLE);
}

/* By how much @phase is faster than @step, within 95%. */
static struct slowdown against(const struct trial *trial, const struct phase *phase,
			       const struct phase *step, enum clock clock)
{
	struct speed free = speed_of(phase->blocks, phase->count, BATCHES, clock);
	struct speed squeezed = speed_of(step->blocks, step->count, BATCHES, clock);
	double ratio = free.mean / squeezed.mean, batches = (double)MIN_OF(phase->count, BATCHES);
	double error = hypot(free.error,
			     fmax(squeezed.error, noise_of(&trial->before, step->count, clock)));
	double reach = exp(stats_t_critical(0.05, batches - 1) * error);

	return (struct slowdown){ ratio - 1, ratio / reach - 1, ratio * reach - 1 };
}

/*
 * The speed without a limit may have been that from before or that from after, so the interval
 * covers both. The estimate leaves out an afterwards in which the memory had not come back.
 */
struct slowdown step_slowdown(const struct trial *trial, const struct phase *step, enum clock clock)
{
	struct slowdown early, late;

	if (!step->count ||
	    (!trial_has_progress(trial) && (clock == CLOCK_ELAPSED || trial->moves_pages)))
		return (struct slowdown){ NAN, NAN, NAN };
	early = against(trial, &trial->before, step, clock);
	late = trial->after.count == trial->window ? against(trial, &trial->after, step, clock)
						   : early;
	/* No limit makes work faster, so a step that surely was shows a third speed without one. */
	for (const struct phase *other = trial->steps; other < trial->steps + trial->step_count;
	     other++)
		if (other->count == trial->window &&
		    against(trial, &trial->before, other, clock).high < 0)
			late.high = fmax(late.high, against(trial, other, step, clock).high);
	/* A short step's blocks were picked as slow, so the limit explains only their waits. */
	if (step->count < trial->window) {
		struct block sum = blocks_add_up(step->blocks, step->count);
		double usual =
			speed_of(trial->before.blocks, trial->before.count, 1, CLOCK_BUSY).mean;

		early.low =
			fmin(early.low, sum.wait / sum.work * usual - wait_share(&trial->before));
	}
	if (step->is_cut_short && clock == CLOCK_ELAPSED)
		return (struct slowdown){ NAN, fmin(early.low, late.low), NAN };
	return (struct slowdown){ trial->after.is_settled ? (early.estimate + late.estimate) / 2
							  : early.estimate,
				  fmin(early.low, late.low), fmax(early.high, late.high) };
}
