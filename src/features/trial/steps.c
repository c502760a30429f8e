/* Measures the workload as it is, at each step down, and again once everything is back. */
#include <unistd.h>

#include "features/trial/trial.h"

#define TICK (100 * NS_PER_MS)
#define BLOCKS_MIN 4

int steps_start_command(struct trial *trial)
{
	int ret;

	target_free(&trial->target);
	if (trial->target.interruption)
		return trial_stop(trial, STOP_SIGNAL);
	ret = target_prepare(&trial->target, &trial->target_options, &trial->host,
			     &trial->cli->err);
	return ret ? ret : target_start(&trial->target, &trial->cli->err);
}

/* The limit is read first: the guardian raises its alarm before it lifts one. */
static int tend(struct trial *trial)
{
	bool is_ours = trial->moves_pages || limit_is_ours(trial);
	int ret;

	if (!sysroot_exists(trial->root, "%s/cgroup.procs", trial->pinned))
		return trial_stop(trial, STOP_TARGET_ENDED);
	if (!trial->last_step && trial->repeats)
		limit_note_peaks(trial);
	if (!trial->step)
		return 0;
	ret = guardian_check(trial);
	if (!ret && !is_ours)
		return trial_stop(trial, STOP_LIMIT_CHANGED);
	if (ret || !trial->is_descending)
		return ret;
	ret = trial->moves_pages ? pages_squeeze(trial, trial->step)
				 : limit_squeeze(trial, trial->step);
	trial->is_descending = ret > 0;
	return MIN_OF(ret, 0);
}

static int watch_block(struct trial *trial, struct block *block)
{
	uint64_t end = monotonic_ns() + trial->step_ns / trial->window;
	int ret = tend(trial);

	while (!ret && monotonic_ns() < end)
		ret = target_wait(&trial->target, -1, MIN_OF(end, monotonic_ns() + TICK))
			      ? tend(trial)
			      : trial_stop(trial, trial->target.interruption ? STOP_SIGNAL
									     : STOP_TARGET_ENDED);
	return ret ? ret : meter_read(trial, block);
}

/* A run that is late already shows the slowdown, so the trial does not wait for its end. */
static int await_run(struct trial *trial)
{
	int ret = 0;

	while (!ret && target_wait(&trial->target, -1, monotonic_ns() + TICK / 10)) {
		struct block so_far = {
			(double)(monotonic_ns() - trial->target.started) / NS_PER_SEC, 1
		};

		ret = tend(trial);
		if (!ret && trial->step && blocks_past_stop(trial, &so_far, 1)) {
			ret = meter_read(trial, trial->step->blocks);
			trial->step->blocks[0].seconds = so_far.seconds;
			trial->step->count = trial->step->is_cut_short = true;
			return ret ? ret : trial_stop(trial, STOP_SLOWDOWN);
		}
	}
	if (!ret && trial->target.interruption)
		return trial_stop(trial, STOP_SIGNAL);
	if (!ret && trial->target.workload.exit_code)
		return error_set(&trial->cli->err, ECHILD,
				 "the command ended with status %d, and every run must succeed",
				 trial->target.workload.exit_code);
	return ret;
}

static int time_run(struct trial *trial, struct block *block)
{
	int ret = trial->target.workload.pid ? await_run(trial) : 0;

	while (!ret && trial->is_descending)
		ret = tend(trial);
	ret = ret ? ret : steps_start_command(trial);
	ret = ret ? ret : await_run(trial);
	ret = ret ? ret : meter_read(trial, block);
	block->seconds = (double)(monotonic_ns() - trial->target.started) / NS_PER_SEC;
	return ret;
}

static void keep_last(struct phase *phase, size_t count)
{
	count = MIN_OF(count, phase->count);
	memmove(phase->blocks, phase->blocks + phase->count - count,
		count * sizeof(*phase->blocks));
	phase->count = count;
}

/* Goes on until the latest window is level. The first blocks after a change are never in it. */
static int measure(struct trial *trial, struct phase *phase, const char *title)
{
	for (size_t steady = 0; steady < PHASE_WINDOWS_MAX * trial->window;) {
		struct block block = { 0 };
		int ret = trial->repeats ? time_run(trial, &block) : watch_block(trial, &block);
		size_t slow;

		if (ret)
			return ret;
		progress_show(&trial->cli->progress, title);
		keep_last(phase, trial->window - 1);
		phase->blocks[phase->count++] = block;
		slow = trial->step ? blocks_past_stop(trial, phase->blocks, phase->count) : 0;
		if (slow) {
			keep_last(phase, slow);
			return trial_stop(trial, STOP_SLOWDOWN);
		}
		steady += !trial->is_descending;
		if (steady < trial->window + trial->window / 4)
			continue;
		phase->is_settled = phase == &trial->after
					    ? phase_has_recovered(trial, trial->last_step)
					    : phase_is_level(phase);
		if (phase->is_settled || phase_is_level(phase))
			break;
	}
	return 0;
}

static int descend(struct trial *trial)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < trial->step_count; i++) {
		trial->last_step = trial->step = &trial->steps[i];
		trial->is_descending = true;
		cli_say(trial->cli, "step %zu of %zu: %s of DRAM", i + 1, (size_t)trial->step_count,
			SIZE(trial->step->dram_bytes));
		ret = measure(trial, trial->step, "measuring this step");
	}
	trial->step = NULL;
	trial->is_descending = false;
	return ret;
}

/* What has been put back is struck off, so that the guardian undoes nobody's later change. */
static void restore(struct trial *trial)
{
	struct changes *changes = trial->changes;
	double returned = 0;

	changes->deadline = 0;
	trial->is_restored = trial_undo(trial, &returned);
	changes->stopped_killer = false;
	if (trial->is_restored)
		changes->limits[0] = changes->limits[1] = trial->old_limit;
	if (atomic_exchange(&changes->has_journal, false) && trial->is_restored) {
		unlink(trial->journal);
		trial->stray_bytes += fmax(trial->sent_bytes - returned, 0);
	}
}

static int measure_before(struct trial *trial)
{
	const struct plan_window *recorded = plan_peak(&trial->plan);
	uint64_t blocks =
		trial->step_ns / MAX_OF(trial->repeats ? recorded->end - recorded->start : 0, TICK);
	int ret = meter_read(trial, &(struct block){ 0 });

	trial->window = MIN_OF(MAX_OF(blocks, BLOCKS_MIN), BLOCKS_MAX) / 2 * 2;
	ret = ret ? ret : measure(trial, &trial->before, "measuring it as it is");
	if (!ret && !(blocks_add_up(trial->before.blocks, trial->before.count).work > 0))
		return error_set(
			&trial->cli->err, ENODATA,
			"%s, so there is no speed to compare with: run the trial under the usual load",
			trial->progress ? "the counter of --progress did not rise"
					: "the workload did not run");
	/* A command holds its memory only while it runs. */
	return ret || !trial->repeats ? ret : limit_lay_out(trial);
}

int steps_run(struct trial *trial)
{
	int ret;

	meter_init(trial);
	ret = measure_before(trial);
	if (!ret) {
		trial->has_begun = true;
		ret = descend(trial);
		restore(trial);
		if (!ret || trial->stopped == STOP_SLOWDOWN)
			ret = meter_read(trial, &(struct block){ 0 });
		ret = ret ? ret
			  : measure(trial, &trial->after, "measuring it with all its memory again");
		if (ret)
			trial_stop(trial, STOP_FAILED);
	}
	cpu_account_free(&trial->meter.account);
	return ret;
}
