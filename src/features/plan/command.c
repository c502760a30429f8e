#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "features/plan/plan_reading.h"
#include "features/plan/view_plan.h"
#include "options/record_options.h"

#define MOVES_DEFAULT 20
#define DURATION_DEFAULT (30 * NS_PER_SEC)
#define TABLES                                                                                      \
	"curve, targets, working_set, dram.items, dram.sockets, moves, move_ranges, drift.blocks, " \
	"what_if.candidates, what_if.shares, what_if.tiers, windows"

struct plan_arguments {
	struct plan_request request;
	struct record_options record;
	const char *what_if;
	struct prices prices; /* NAN if not given */
	uint64_t limit;
};

#define ARGUMENT(name) offsetof(struct plan_arguments, name)

static int set_price(void *member, const char *argument, struct error *err)
{
	if (parse_real(argument, member) || !(*(double *)member > 0))
		return error_usage(err, "'%s' is not a price above 0, such as 4.50", argument);
	return 0;
}

/* What follows "--" is a command, unless it is a file that cannot be run: then it is a recording.
 */
static int command_position(int argc, char **argv)
{
	struct stat status;

	for (int i = 1; i + 1 < argc; i++)
		if (string_equal(argv[i], "--"))
			return string_equal(argv[i + 1], "-") || (!stat(argv[i + 1], &status) &&
								  S_ISREG(status.st_mode) &&
								  !(status.st_mode & S_IXUSR))
				       ? argc
				       : i + 1;
	return argc;
}

static int parse(struct cli *cli, struct plan_arguments *arguments, int argc, char **argv)
{
	static const struct option_spec own[] = {
		{ 0, "headroom", "PERCENT", "add this much to the DRAM to install (10)",
		  option_percent, ARGUMENT(request.headroom) },
		{ 0, "dram-price", "PRICE", "of a GiB of DRAM, in any currency (8)", set_price,
		  ARGUMENT(prices.dram) },
		{ 0, "slow-price", "PRICE", "of a GiB of the slow tier (4)", set_price,
		  ARGUMENT(prices.slow) },
		{ 0, "what-if", "FILE", "model the tiers, prices and growth in this file",
		  option_string, ARGUMENT(what_if) },
		{ 0, "limit", "N", "list at most this many moves (20)", option_count,
		  ARGUMENT(limit) },
		{ 0 },
	};
	static const struct option_spec output[] = {
		{ 'o', "output", "FILE", "keep the recording here", option_string,
		  ARGUMENT(record.output) },
		{ 0 },
	};
	const struct option_group groups[] = {
		plan_request_options(&arguments->request),
		{ NULL, own, arguments },
		target_options_group(&arguments->record.target),
		{ NULL, output, arguments },
		override_options(&arguments->request.map.overrides),
		iomem_option(&arguments->request.map),
		cli_output_options(cli),
		{ 0 },
	};
	int command = command_position(argc, argv);
	size_t command_words = (size_t)(argc - command), count = 0;
	char **operands;
	int ret = cli_parse(cli, groups, OPERANDS_ANYWHERE, argc, argv, &operands);

	while (!ret && operands[count])
		count++;
	count -= MIN_OF(count, command_words);
	for (size_t i = 0; !ret && i < count; i++)
		ret = input_paths_add(&arguments->request.inputs, operands[i], &cli->err);
	arguments->record.for_plan = true;
	return ret ? ret : record_options_settle(cli, &arguments->record, operands + count);
}

/* All that can be wrong is found before the recording, which it would waste. */
static int check_live(struct cli *cli, const struct plan_arguments *arguments)
{
	const struct record_options *record = &arguments->record;

	if (target_options_kind(&record->target) == TARGET_UNKNOWN)
		return record->output || record->target.duration_ns || record->target.user
			       ? error_usage(
					 &cli->err,
					 "-o, --duration and --user are for recording: add -p, -G, -a or a command")
			       : 0;
	if (arguments->request.inputs.count || arguments->request.map.iomem)
		return error_usage(
			&cli->err,
			"give recordings and --iomem, or a target to record, but not both");
	return cli_check_table(cli, TABLES);
}

/* Returns the exit code of a command that could not be run, 0, or a negative errno. */
static int record_and_read(struct cli *cli, struct plan_arguments *arguments, struct plan *plan,
			   struct dashboard **dashboard)
{
	struct record_options *options = &arguments->record;
	const struct recording_options reading = { .overrides = &arguments->request.map.overrides };
	struct record_result result;
	struct recording recording;
	int ret;

	if (!options->target.duration_ns && !options->target.command)
		options->target.duration_ns = DURATION_DEFAULT;
	if (options->target.duration_ns)
		cli_say(cli, "watching for %s; Ctrl-C ends it sooner",
			format_duration(options->target.duration_ns).text);
	ret = recorder_run_and_open(options, &cli->root, &reading, &recording, &result, &cli->err);
	if (!ret && result.exit_code && !result.interruption && !options->target.duration_ns)
		notes_add(
			&plan->notes, NOTE_WARNING, "command_failed",
			"The command ended with status %d, so it may not have done its usual work.",
			result.exit_code);
	ret = ret ? record_failed(cli, &result, ret) : plan_read(cli, &recording, plan, dashboard);
	recording_close(&recording);
	return ret;
}

static int make_plan(struct cli *cli, struct plan_arguments *arguments, struct plan *plan)
{
	struct dashboard *dashboard = NULL,
			 **wanted = cli->format == FORMAT_HTML ? &dashboard : NULL;
	struct doc doc;
	int ret = target_options_kind(&arguments->record.target) != TARGET_UNKNOWN
			  ? record_and_read(cli, arguments, plan, wanted)
			  : plan_read_inputs(cli, &arguments->request, plan, wanted);

	ret = ret ? ret : plan_finish(plan, &cli->err);
	if (!ret) {
		view_plan(&doc, plan, dashboard);
		ret = cli_print(cli, &doc);
	}
	if (dashboard)
		dashboard_free(dashboard);
	return ret || !plan->is_damaged ? ret : EXIT_DAMAGED;
}

static double first_known(double given, double from_file, double fallback)
{
	return !isnan(given) ? given : !isnan(from_file) ? from_file : fallback;
}

static struct prices choose_prices(struct prices given, const struct what_if *what_if)
{
	return (struct prices){
		first_known(given.dram, what_if ? what_if->tiers[WHAT_IF_DRAM].price : NAN,
			    DRAM_PRICE_DEFAULT),
		first_known(given.slow,
			    what_if && what_if->tier_count > 1 ? what_if->tiers[1].price : NAN,
			    SLOW_PRICE_DEFAULT),
	};
}

static int run(struct cli *cli, int argc, char **argv)
{
	struct plan_arguments arguments = { PLAN_REQUEST_INIT, .prices = { NAN, NAN },
					    .limit = MOVES_DEFAULT };
	struct what_if what_if;
	struct plan plan = { 0 };
	int ret = parse(cli, &arguments, argc, argv);

	ret = ret ? ret : plan_settle(&plan.options, &arguments.request, &cli->err);
	ret = ret ? ret : check_live(cli, &arguments);
	if (!ret && arguments.what_if) {
		ret = what_if_load(&what_if, arguments.what_if, &cli->err);
		plan.options.what_if = &what_if;
	}
	if (!ret) {
		plan.options.moves_max = arguments.limit;
		plan.options.prices = choose_prices(arguments.prices, plan.options.what_if);
		ret = make_plan(cli, &arguments, &plan);
	}
	plan_free(&plan);
	plan_request_free(&arguments.request);
	record_options_free(&arguments.record);
	return ret;
}

const struct command plan_command = {
	.name = "plan",
	.summary = "how much DRAM is needed, and what should move",
	.usage = "plan [OPTION...] -p PIDS | -G CGROUP | -a | -- COMMAND [ARGUMENT...]\n"
		 "plan [OPTION...] [-i FILE]... [FILE...]",
	.description =
		"Finds how much DRAM a workload needs if the rest of its memory is on a slower tier,\n"
		"how much slower it would then run, and what to buy. It watches a target for 30 s, or\n"
		"reads what 'memtype record --plan' saved. With many recordings, it sizes on the peak.\n"
		"Other recordings give only a lower bound, for --capture 90 by default.",
	.examples =
		"sudo memtype plan -p \"$(pidof redis-server)\"\n"
		"sudo memtype plan -G postgresql.service --duration 10m --slowdown 2 -o db.data\n"
		"memtype plan --what-if tiers.conf --format html week/*.data > plan.html",
	.has_html = true,
	.run = run,
};
