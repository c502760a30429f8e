/* The one judgement of a recording's quality, which every reading command shows. */
#include "model/model.h"

#include "base/units.h"

#define FEW_DRAWS 100
#define FEWEST_TO_BUNCH 10
/* Shares of the samples or ticks from which something deserves a note. */
#define NOTABLE_SHARE 0.01
#define LARGE_SHARE 0.1
#define MOST 0.5
#define NEARLY_ALL 0.9
/* A stretch is short if a run of at least LONGER_RUN is SHORT_STRETCHES times as long or more. */
#define LONGER_RUN NS_PER_SEC
#define SHORT_STRETCHES 5

static void note_unknown_addresses(struct notes *notes, const struct sample_counts *counts)
{
	double untranslated = stats_share(counts->untranslated, counts->all.samples);

	if (untranslated >= NOTABLE_SHARE)
		notes_add(
			notes, untranslated >= LARGE_SHARE ? NOTE_WARNING : NOTE_INFO,
			"no_physical_address",
			"%s samples of %s (%s) are N/A for lack of a physical address. The kernel gives none for the zero page, for its own vmalloc memory and stacks, or for pages that are not present.",
			format_count(counts->untranslated).text, counts->measurement->name,
			format_percent(untranslated).text);
	if (counts->unlisted)
		notes_add(
			notes, NOTE_WARNING, "address_not_in_map",
			"%s samples of %s (%s) are N/A because their addresses are in no range of the memory map. Is it the whole map, and of the right machine?",
			format_count(counts->unlisted).text, counts->measurement->name,
			format_percent(stats_share(counts->unlisted, counts->all.samples)).text);
}

static void note_samples(struct notes *notes, const struct sample_counts *counts,
			 const struct recording *recording)
{
	double not_memory = stats_share(counts->not_memory, counts->all.samples);

	if (!counts->is_exact && counts->draws < FEW_DRAWS)
		notes_add(
			notes, NOTE_WARNING, "thin_samples",
			"%s has too few samples for its shares to be trusted. Measure for longer, or set a higher rate with 'memtype record -F'.",
			counts->measurement->name);
	if (recording->map_origin == MAP_NONE)
		return;
	note_unknown_addresses(notes, counts);
	/* Another machine's map puts samples where no program's data can be. */
	if (recording->map_origin != MAP_RECORDED && not_memory >= NOTABLE_SHARE)
		notes_add(
			notes, NOTE_WARNING, "addresses_not_memory",
			"%s of the samples of %s lie in ranges that are not memory, so the memory map is probably another machine's.",
			format_percent(not_memory).text, counts->measurement->name);
}

static bool covers_several_cpus(const struct recording *recording)
{
	const struct session *session = &recording->session;

	if (session->target == TARGET_CPUS)
		return strpbrk(session->target_text, ",-");
	return recording->machine.online_cpus.count > 1;
}

static void note_one_cpu(struct notes *notes, const struct sample_counts *counts,
			 const struct recording *recording, bool is_explained)
{
	bool is_one_thread =
		!counts->has_several_threads && target_kind_is_tasks(recording->session.target);

	for (size_t cpu = 0; cpu < counts->by_cpu.count; cpu++) {
		double on_cpu = stats_share(counts->by_cpu.items[cpu], counts->all.samples);

		if (on_cpu >= NEARLY_ALL)
			notes_add(
				notes, is_explained || is_one_thread ? NOTE_INFO : NOTE_WARNING,
				"samples_on_one_cpu",
				"%s of the samples of %s come from CPU %zu, so the figures say little about work on other CPUs. 'memtype info --per-cpu' shows each CPU's samples.",
				format_percent(on_cpu).text, counts->measurement->name, cpu);
	}
}

static void note_short_stretch(struct notes *notes, const struct sample_counts *counts,
			       uint64_t duration, bool is_explained)
{
	uint64_t stretch = sample_counts_shortest_stretch(counts, NEARLY_ALL);

	/* Samples with no time all lie at 0. */
	if (duration >= LONGER_RUN && counts->last_tick_time &&
	    stretch <= duration / SHORT_STRETCHES)
		notes_add(
			notes, is_explained ? NOTE_INFO : NOTE_WARNING, "samples_in_short_stretch",
			"Nearly all samples of %s fall within %s of the %s recorded, so the figures describe that stretch and not the whole run. 'memtype report --by time' shows when it was.",
			counts->measurement->name, format_duration(stretch).text,
			format_duration(duration).text);
}

/* A handful of samples are bunched by chance, and have the warning of thin samples already. */
static void note_bunching(struct model *model, const struct sample_counts *counts)
{
	/* If ticks came for all of the target's CPU time, it is the work itself that is bunched. */
	bool is_explained =
		counts->is_exact || (measurement_has(counts->measurement, TRAIT_FROM_TICKS) &&
				     model->coverage.tick_ns && model->coverage.target_ns &&
				     !coverage_is_low(&model->coverage));

	if (counts->draws < FEWEST_TO_BUNCH)
		return;
	if (covers_several_cpus(model->recording))
		note_one_cpu(&model->notes, counts, model->recording, is_explained);
	note_short_stretch(&model->notes, counts, model_duration(model), is_explained);
}

static void note_ticks(const struct timer_stats *stats, struct notes *notes)
{
	struct timer_coverage all = timer_stats_coverage(stats);
	const uint64_t *ticks = stats->outcomes;

	if (!all.of_waits && stats_share(all.with_loads, all.ticks) < MOST)
		notes_add(
			notes, NOTE_WARNING, "timer_low_yield",
			"Only %.0f%% of the ticks gave loads. The memory used in the rest of the time is unknown.",
			100 * stats_share(all.with_loads, all.ticks));
	if (stats_share(ticks[TICK_USER_FEW_LOADS], all.with_loads) > MOST)
		notes_add(
			notes, NOTE_WARNING, "timer_short_walks",
			"Most ticks could be followed for only a few loads, so the loads next to slow instructions count for too much.");
	if (stats_share(ticks[TICK_KERNEL_UNREADABLE], all.ticks) > LARGE_SHARE)
		notes_add(
			notes, NOTE_WARNING, "timer_kernel_unread",
			"Loads that the kernel makes for read() and write() are left out: following them takes /proc/kcore, CAP_SYS_RAWIO and no lockdown.");
	if (stats_share(ticks[TICK_NOT_PERMITTED], all.ticks) > LARGE_SHARE)
		notes_add(
			notes, NOTE_WARNING, "timer_not_permitted",
			"Some processes could not be opened. That takes CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, and leave from any security module.");
	if (stats->passed_over)
		notes_add(
			notes, NOTE_INFO, "timer_ticks_skipped",
			"Ticks came faster than they could be followed, so %.0f%% were passed over at random and the rest weigh more. A lower rate, set with 'memtype record -F', costs less.",
			100 * stats_share(stats->passed_over,
					  add_saturating(stats->passed_over, all.ticks)));
}

void quality_judge(struct model *model)
{
	const struct recording *recording = model->recording;
	struct notes *notes = &model->notes;

	recording_caveats(recording, notes);
	vec_foreach(counts, &model->counts)
		if (counts->all.samples)
			note_samples(notes, counts, recording);
	vec_foreach(counts, &model->counts)
		note_bunching(model, counts);
	vec_foreach(event, &recording->events)
		if ((*event)->measurement != NO_MEASUREMENT)
			measurement_caveats(&recording->measurements.items[(*event)->measurement],
					    *event, &recording->machine, notes);
	event_totals_caveats(&model->totals, notes);
	note_ticks(&model->ticks, notes);
	if ((model->needs & NEEDS_MAPPING) == NEEDS_MAPPING)
		processes_mapping_caveats(&model->processes, notes);
	coverage_judge(model);
}

void quality_ignore_sizing(struct notes *notes)
{
	vec_foreach(note, &notes->list)
		if (string_equal(note->code, "waits_unavailable") ||
		    string_equal(note->code, "memory_pressure") ||
		    string_equal(note->code, "working_set_denied") ||
		    string_equal(note->code, "pause_too_long"))
			note->level = NOTE_INFO;
}

/* The seen shares multiply. The cause that is named is the largest. */
struct unseen_work quality_unseen(const struct model *model, size_t measurement, double unusable)
{
	const struct sample_counts *counts = &model->counts.items[measurement];
	bool by_timer = measurement_has(counts->measurement, TRAIT_FROM_TICKS);
	struct timer_coverage ticks = timer_stats_coverage(&model->ticks);
	uint64_t lost = losses_total(&model->recording->losses);
	uint64_t no_wait = model->ticks.outcomes[TICK_NO_WAIT];
	uint64_t barren = by_timer ? ticks.ticks - ticks.with_loads - no_wait : 0;
	uint64_t barren_in_user = ticks.user_ticks - ticks.user_with_loads - no_wait;
	/* The records that the timer source loses are ticks, not the samples made from them. */
	uint64_t kept = by_timer ? MAX_OF(add_saturating(ticks.ticks, model->ticks.passed_over),
					  counts->ticks)
				 : model->recording->samples;
	const struct {
		double share;
		const char *text;
	} causes[] = {
		{ stats_share(lost, add_saturating(lost, kept)), "lost samples" },
		{ !lost && coverage_is_low(&model->coverage)
			  ? 1 - cpu_coverage_share(&model->coverage)
			  : 0,
		  "time that was not sampled" },
		{ unusable, "samples with no address" },
		{ stats_share(barren, ticks.ticks),
		  barren > 2 * barren_in_user ? "time in the kernel"
					      : "code that the timer could not follow" },
	};
	struct unseen_work unseen = { .is_known = by_timer ? ticks.ticks > 0 : kept || lost };
	double seen = 1, largest = 0;

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		if (!(causes[i].share > 0))
			continue;
		seen *= 1 - causes[i].share;
		unseen.cause = causes[i].share > largest ? causes[i].text : unseen.cause;
		largest = MAX_OF(largest, causes[i].share);
	}
	unseen.share = 1 - seen;
	return unseen;
}
