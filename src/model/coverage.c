/* Judges how much of the target's work a recording saw, and names the cause when that is little. */
#include "model/model.h"

#include <math.h>

#include "base/units.h"

#define LOW_COVERAGE 0.8
/* The kernel's account and the sampling begin and end a moment apart. */
#define SHORTFALL_LEAST (50 * NS_PER_MS)
#define CHANCE_DEVIATIONS 3
#define NOTABLE_SHARE 0.05

/* The recorder's notes that a part of the workload is missing altogether. */
static bool tells_of_missing_work(const struct note *note)
{
	return string_equal(note->code, "descendants_left_out") ||
	       string_equal(note->code, "command_left_processes");
}

const char *coverage_explain_silence(const struct notes *notes)
{
	vec_foreach(note, &notes->list)
		if (tells_of_missing_work(note))
			return note->text;
	return NULL;
}

/* The number of ticks in short jobs is random, so a shortfall must exceed its Poisson noise. */
bool coverage_is_low(const struct cpu_coverage *coverage)
{
	double target = (double)coverage->target_ns;
	double chance = CHANCE_DEVIATIONS * sqrt(target * (double)coverage->tick_ns);

	return cpu_coverage_share(coverage) < LOW_COVERAGE &&
	       target - (double)coverage->sampled_ns > fmax(chance, SHORTFALL_LEAST);
}

static bool samples_one_level(const struct recording *recording)
{
	vec_foreach(event, &recording->events)
		if ((*event)->measurement != NO_MEASUREMENT &&
		    ((*event)->attr.exclude_kernel || (*event)->attr.exclude_user))
			return true;
	return false;
}

static const char *cause_of_shortfall(const struct model *model)
{
	const struct recording *recording = model->recording;

	if (losses_total(&recording->losses))
		return "Records were lost. 'memtype record -m' makes the buffers larger.";
	if (recording->losses.throttles)
		return "The kernel throttled sampling. 'memtype record -F' sets a lower rate.";
	if (model->coverage.per_task)
		return "Each thread was sampled on its own, so those that ran for less than one sampling period were missed. Sample whole CPUs: run 'memtype record' as root, without --per-task.";
	if (model->coverage.tick_ns && samples_one_level(recording))
		return "Only one of user space and the kernel was sampled.";
	if (recording->session.target == TARGET_CGROUP)
		return "Processes joined the cgroup unnoticed, or it was being made anew. Record the process that starts them, with 'memtype record -p PID --tree'.";
	return "The rest passed where no sample can be taken: in processes that were starting or exiting, with interrupts off, or while other events had the CPU's counters.";
}

void coverage_judge(struct model *model)
{
	const struct cpu_coverage *coverage = &model->coverage;
	struct timer_coverage ticks = timer_stats_coverage(&model->ticks);
	double ended = (double)model->ticks.outcomes[TICK_ENDED_LOADS];

	if (coverage_is_low(coverage))
		notes_add(&model->notes, NOTE_WARNING, "low_coverage",
			  "The samples stand for only %s of the target's %s of CPU time. %s",
			  format_percent(cpu_coverage_share(coverage)).text,
			  format_duration(coverage->target_ns).text, cause_of_shortfall(model));
	if (ended > NOTABLE_SHARE * (double)ticks.with_loads)
		notes_add(
			&model->notes, NOTE_INFO, "timer_ended_processes",
			"%s of the ticks with loads were of processes that had ended before they could be read. Their loads have a mapping and a symbol, but no memory type.",
			format_percent(ended / (double)ticks.with_loads).text);
	vec_foreach(note, &model->notes.list)
		note->comes_first |=
			tells_of_missing_work(note) || string_equal(note->code, "low_coverage");
}
