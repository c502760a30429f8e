#include "base/units.h"
#include "features/move/journal.h"
#include "features/move/live_process.h"
#include "features/move/move_result.h"
#include "features/move/mover.h"

#define DEFAULT_JOURNAL "memtype.journal"
#define DEFAULT_RATE (256 * MIB)
/* The pages came from there, and a node may have been fuller than a move would leave it. */
#define KEEP_FREE_PART_IN_UNDO 0.01

struct move_options {
	struct plan_request plan;
	bool apply, force;
	const char *journal, *undo;
	uint64_t rate, keep_free;
};

static bool asks_for_plan(const struct plan_request *plan)
{
	return plan->inputs.count || !isnan(plan->slowdown) || plan->fast_bytes ||
	       plan->capture > 0 || plan->granule || plan->tier.name ||
	       latency_is_given(plan->tier.latency) || plan->tier.bandwidth;
}

static int parse(struct cli *cli, struct move_options *options, int argc, char **argv)
{
	static const struct option_spec specs[] = {
		{ 0, "apply", NULL, "move the pages; without it, nothing changes", option_flag,
		  offsetof(struct move_options, apply) },
		{ 0, "journal", "FILE", "note here where the pages were (" DEFAULT_JOURNAL ")",
		  option_string, offsetof(struct move_options, journal) },
		{ 0, "undo", "FILE", "put back the pages of this journal", option_string,
		  offsetof(struct move_options, undo) },
		{ 0, "rate", "SIZE", "move at most this much a second (256M)", option_size,
		  offsetof(struct move_options, rate) },
		{ 0, "keep-free", "SIZE", "leave this much free on a target node (5% of it)",
		  option_size, offsetof(struct move_options, keep_free) },
		{ 0, "force", NULL, "also move bound mappings, and memory not proven cold",
		  option_flag, offsetof(struct move_options, force) },
		{ 0 },
	};
	const struct option_group groups[] = {
		{ "Moving", specs, options },
		plan_request_options(&options->plan),
		override_options(&options->plan.map.overrides),
		iomem_option(&options->plan.map),
		cli_output_options(cli),
		{ 0 },
	};
	int ret = cli_parse(cli, groups, OPERANDS_NONE, argc, argv, NULL);

	if (ret)
		return ret;
	if (options->undo && (asks_for_plan(&options->plan) || options->journal || options->force))
		return error_usage(
			&cli->err,
			"--undo takes all that it needs from the journal: leave out the plan's options, --journal and --force");
	if (options->rate < MIB)
		return error_usage(&cli->err,
				   "--rate is below 1M a second: give it a unit, as in --rate 64M");
	if (cli->root.path)
		return error_usage(&cli->err,
				   "move acts on this machine, so it takes no --sysroot");
	if (options->plan.tier.name && slow_tier_has_faults(options->plan.tier.name))
		return error_usage(
			&cli->err,
			"move puts pages on another NUMA node: for %s, set the MemoryHigh= that plan gives",
			options->plan.tier.name);
	if (!options->journal)
		options->journal = DEFAULT_JOURNAL;
	options->plan.wants_placement = true;
	ret = plan_request_settle(cli, &options->plan, NULL);
	return ret ? ret : cli_check_table(cli, MOVE_TABLES);
}

/* A move that stops early, or achieves nothing, fails after its result has been printed. */
static int move_pages_of(struct cli *cli, const struct move_options *options, struct move_set *set,
			 struct move_result *result, struct error *failure)
{
	const struct mover_options mover = {
		.root = &cli->root,
		.bytes_per_second = options->rate,
		.keep_free = { options->keep_free,
			       options->undo ? KEEP_FREE_PART_IN_UNDO : KEEP_FREE_PART },
		.is_undo = options->undo,
		.progress = cli->progress,
	};
	uint64_t started = monotonic_ns(), achieved;
	int ret = mover_run(set, &mover, failure);

	result->is_applied = true;
	result->is_stopped = ret;
	result->duration_ns = monotonic_ns() - started;
	achieved = set->in_place_bytes;
	vec_foreach(run, &set->runs)
		achieved += run->moved_bytes;
	if (ret)
		error_prefix(failure, "the move is unfinished, and 'memtype move --undo %s' %s",
			     result->journal,
			     options->undo ? "takes it up again" : "puts back what has moved");
	else if (set->runs.count && !achieved)
		ret = error_set(failure, EIO,
				"no page could be moved; the result gives the causes");
	return ret;
}

static int move_and_print(struct cli *cli, const struct move_options *options, struct move_set *set,
			  struct move_result *result)
{
	struct error failure = { 0 };
	int moved = options->apply || options->undo
			    ? move_pages_of(cli, options, set, result, &failure)
			    : 0;
	int ret = move_result_finish(result);
	struct doc doc;

	if (!ret) {
		view_move(doc_init(&doc, "Move", "moves"), result, cli->format == FORMAT_TEXT);
		ret = cli_print(cli, &doc);
	}
	move_result_free(result);
	if (!moved)
		return ret;
	cli->err = failure;
	return moved;
}

static int prepare_to_apply(struct cli *cli, const struct move_options *options,
			    const struct survey *survey, struct move_result *result)
{
	int ret;

	if (survey->lacks_room)
		return error_set(&cli->err, ENOSPC, "nothing was moved: %s",
				 survey->room_error.message);
	if (!survey->set.runs.count)
		return 0;
	ret = journal_write(options->journal, &survey->set, &cli->err);
	if (ret) {
		error_prefix(&cli->err, "nothing was moved");
		return ret;
	}
	result->journal = options->journal;
	cli_say(cli, "moving %s; 'memtype move --undo %s' puts it back, even after a kill",
		format_size(move_set_bytes(&survey->set)).text, options->journal);
	return 0;
}

static int move_by_plan(struct cli *cli, struct move_options *options)
{
	struct plan plan = { 0 };
	struct survey survey = { 0 };
	struct live_map live = { 0 };
	/* A saved map may stand in for the recording's, but only this machine tells its nodes. */
	const struct map_options overrides = { .overrides = options->plan.map.overrides };
	const struct survey_request request = {
		.root = &cli->root,
		.machine = &live.machine,
		.map = &live.map,
		.plan = &plan,
		.keep_free = { options->keep_free, KEEP_FREE_PART },
		.force = options->force,
		.progress = cli->progress,
	};
	struct move_result result = { &survey.set, &live.map, &survey, &plan };
	int ret = plan_make(&plan, cli, &options->plan, NULL);

	ret = ret ? ret : live_map_read(cli, &live, &overrides);
	ret = ret ? ret : survey_run(&survey, &request, &cli->err);
	if (!ret && options->apply)
		ret = prepare_to_apply(cli, options, &survey, &result);
	if (!ret && survey.lacks_room)
		notes_add(&survey.notes, NOTE_WARNING, "move_no_room",
			  "With --apply nothing would move, because %s.",
			  survey.room_error.message);
	ret = ret ? ret : move_and_print(cli, options, &survey.set, &result);
	if (!ret && plan.is_damaged)
		ret = EXIT_DAMAGED;
	survey_free(&survey);
	live_map_free(&live);
	plan_free(&plan);
	return ret;
}

static int check_journal(struct cli *cli, const struct move_set *set)
{
	char boot_id[sizeof(set->boot_id)];

	sysroot_read_line(&cli->root, boot_id, sizeof(boot_id), "/proc/sys/kernel/random/boot_id");
	if (!string_equal(boot_id, set->boot_id))
		return error_set(
			&cli->err, ESTALE,
			"the journal is of another boot or machine, so there is nothing to put back");
	vec_foreach(process, &set->processes) {
		int ret = live_process_check(process, &cli->root);

		if (ret != -ESRCH)
			return ret;
	}
	if (!set->processes.count)
		return 0;
	return error_set(
		&cli->err, ESRCH,
		"process %d (%s) has ended%s, so there is nothing to put back; a process that has reused its pid is left alone",
		set->processes.items[0].pid, set->processes.items[0].name,
		set->processes.count > 1 ? ", like all others in the journal" : "");
}

static int undo(struct cli *cli, const struct move_options *options)
{
	struct move_set set = { 0 };
	struct move_result result = { &set, .journal = options->undo };
	int ret = journal_read(&set, options->undo, &cli->err);

	ret = ret ? ret : check_journal(cli, &set);
	move_set_reverse(&set);
	ret = ret ? ret : move_and_print(cli, options, &set, &result);
	move_set_free(&set);
	return ret;
}

static int run(struct cli *cli, int argc, char **argv)
{
	struct move_options options = { .plan = PLAN_REQUEST_INIT, .rate = DEFAULT_RATE };
	int ret = parse(cli, &options, argc, argv);

	if (!ret)
		ret = options.undo ? undo(cli, &options) : move_by_plan(cli, &options);
	plan_request_free(&options.plan);
	return ret;
}

const struct command move_command = {
	.name = "move",
	.summary = "put a plan's placement into effect, or show what that would do",
	.usage =
		"move [-i FILE] [--slowdown PERCENT | --capture PERCENT | --fast SIZE] [--apply] [OPTION...]\n"
		"move --undo FILE",
	.description =
		"Plans as 'memtype plan' does, then moves the running processes' hot pages to DRAM\n"
		"and their cold pages to the slow tier. Without --apply it only shows what would\n"
		"move. It writes a journal first, from which --undo puts the pages back.",
	.examples = "sudo memtype move --fast 64GiB\n"
		    "sudo memtype move --fast 64GiB --apply --journal redis.journal\n"
		    "sudo memtype move --undo redis.journal",
	.run = run,
};
