#include "features/move/survey_private.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/units.h"
#include "machine/meminfo/tiering.h"
#include "machine/pages/pagemap.h"

#define EXCESS_MAX 1.1 /* times the DRAM of the plan, before that is worth a warning */

static int check_recording(const struct survey_request *request, struct error *err)
{
	const struct plan *plan = request->plan;

	if (!*plan_peak(plan)->boot_id ||
	    !string_equal(plan_peak(plan)->boot_id, request->machine->boot_id))
		return error_set(
			err, ESTALE,
			"the recording is not of this boot of this machine, so its processes are not the ones that run here. Record them again with 'memtype record --plan'");
	if (!plan->detail.placement.mappings.count)
		return error_set(
			err, ENODATA,
			"the recording does not list the target's resident memory. Record again, for longer and without --no-residency");
	return 0;
}

static void note_holds(struct survey *survey)
{
	static const struct {
		enum hold hold;
		enum note_level level;
		const char *code, *after_size;
	} holds[] = {
#define HOLD(...) { __VA_ARGS__ },
#include "move_holds.def"
	};

	for (size_t i = 0; i < ARRAY_SIZE(holds); i++)
		if (survey->held_bytes[holds[i].hold])
			notes_add(&survey->notes, holds[i].level, holds[i].code, "%s %s",
				  format_size(survey->held_bytes[holds[i].hold]).text,
				  holds[i].after_size);
}

static void note_what_may_undo_it(struct survey *survey, const struct survey_request *request)
{
	const struct machine *machine = request->machine;
	int balancing = MAX_OF(machine->numa_balancing, 0);
	const struct move_process *bound = NULL;

	if (balancing & (NUMA_BALANCING_SOCKETS | NUMA_BALANCING_TIERS))
		notes_add(
			&survey->notes, NOTE_WARNING, "move_balancing",
			"The kernel's NUMA balancing is on (kernel.numa_balancing is %d), so it may move pages again, and brings demoted pages that get used back to DRAM.",
			balancing);
	if (machine->demotion_enabled > 0 && !memory_map_has_one_kernel_tier(request->map))
		notes_add(
			&survey->notes, NOTE_WARNING, "move_demotion",
			"The kernel's demotion is on (/sys/kernel/mm/numa/demotion_enabled), so it may push promoted pages out again when DRAM runs short.");
	vec_foreach(run, &survey->set.runs)
		if (!bound && *move_run_process(&survey->set, run)->policy)
			bound = move_run_process(&survey->set, run);
	if (bound)
		notes_add(
			&survey->notes, NOTE_INFO, "move_process_policy",
			"Process %d (%s) runs under the memory policy %s. That policy is not changed, and still places the memory that the process allocates from now on.",
			bound->pid, bound->name, bound->policy);
	if (survey->shared_bytes)
		notes_add(
			&survey->notes, NOTE_INFO, "move_shared",
			"%s of these pages is mapped by several processes, and moves for all of them.",
			format_size(survey->shared_bytes).text);
}

static void note_excess(struct survey *survey, const struct plan *plan)
{
	double planned = plan->total.answer.bytes, kept = 0;

	vec_foreach(process, &survey->set.processes)
		kept += (double)process->dram_bytes;
	if (!plan->untimed && kept > EXCESS_MAX * planned + HUGE_PAGE_BYTES)
		notes_add(
			&survey->notes, NOTE_WARNING, "move_exceeds_plan",
			"This placement keeps %s in DRAM, and not the plan's %s. Huge pages move whole; code, stacks and locked memory stay; and the workload may have grown.",
			format_size(round_saturating(kept)).text,
			format_size(round_saturating(planned)).text);
}

static void add_notes(const struct surveyor *surveyor)
{
	struct survey *survey = surveyor->survey;

	if (!surveyor->has_tier[TIER_SLOW])
		notes_add(
			&survey->notes, NOTE_WARNING, "move_no_slow_node",
			"This machine has no NUMA node of slow memory, so there is nowhere to move pages to or from. 'memtype map' shows the tiers, and --override corrects them.");
	else
		note_excess(survey, surveyor->request->plan);
	note_holds(survey);
	if (survey->set.runs.count)
		note_what_may_undo_it(survey, surveyor->request);
}

static void free_surveyor(struct surveyor *surveyor)
{
	vec_foreach(nodes, &surveyor->allowed_nodes)
		vec_free(nodes);
	vec_foreach(mapping, &surveyor->mappings)
		vec_free(&mapping->bound);
	vec_free(&surveyor->allowed_nodes);
	vec_free(&surveyor->mappings);
	vec_free(&surveyor->ranges);
	page_walk_free(&surveyor->walk);
	frame_set_free(&surveyor->frames);
	file_close(&surveyor->page_flags_fd);
}

int survey_run(struct survey *survey, const struct survey_request *request, struct error *err)
{
	struct surveyor surveyor = { survey, request, err,
				     .page_flags_fd = sysroot_open(request->root, O_RDONLY,
								   "/proc/kpageflags") };
	int ret = check_recording(request, err);

	string_copy(survey->set.boot_id, sizeof(survey->set.boot_id), request->machine->boot_id);
	vec_foreach(node, &request->map->nodes)
		surveyor.has_tier[node->tier] |= node->ram_bytes > 0;
	ret = ret ? ret : pagemap_check_access(request->root, err);
	ret = ret ? ret : page_walk_init(&surveyor.walk, request->root);
	ret = ret ? ret : survey_match(&surveyor);
	ret = ret ? ret
		  : vec_extend(&surveyor.ranges, request->plan->detail.placement.ranges.count);
	ret = ret ? ret : survey_pages(&surveyor, true);
	ret = ret ? ret : survey_pages(&surveyor, false);
	if (!ret)
		survey_weigh(&surveyor);
	ret = ret ? ret : survey_choose_targets(&surveyor);
	if (!ret)
		add_notes(&surveyor);
	progress_show(&request->progress, NULL);
	free_surveyor(&surveyor);
	return ret;
}

void survey_free(struct survey *survey)
{
	move_set_free(&survey->set);
	notes_free(&survey->notes);
}
