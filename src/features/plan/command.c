#include "features/plan/view_plan.h"
#include "options/record_options.h"

#define MOVES_DEFAULT 20
#define TABLES                                                                                     \
	"curve, services, hosts, stretches, files, targets, working_set, dram.items, "             \
	"dram.outside_need, dram.sockets, moves, move_ranges, drift.blocks, what_if.candidates, "  \
	"what_if.shares, what_if.tiers, windows"

struct plan_arguments {
	struct plan_request request;
	const char *what_if_path;
	struct what_if what_if;
};

#define ARGUMENT(name) offsetof(struct plan_arguments, name)

static int parse(struct cli *cli, struct plan_arguments *arguments, int argc, char **argv)
{
	static const struct option_spec own[] = {
		{ 0, "headroom", "PERCENT", "add this much to the DRAM to install (10)",
		  option_percent, ARGUMENT(request.headroom) },
		{ 0, "dram-price", "PRICE", "of a GiB of DRAM, in any currency", option_dram_price,
		  ARGUMENT(request.prices) },
		{ 0, "slow-price", "PRICE", "of a GiB of the slow tier", option_slow_price,
		  ARGUMENT(request.prices) },
		{ 0, "what-if", "FILE", "model the tiers, prices and growth in this file",
		  option_string, ARGUMENT(what_if_path) },
		{ 0, "limit", "N", "list at most this many moves (20)", option_count,
		  ARGUMENT(request.moves_max) },
		{ 0 },
	};
	const struct option_group groups[] = {
		plan_request_options(&arguments->request),
		{ NULL, own, arguments },
		target_options_group(&arguments->request.record.target),
		plan_watch_options(&arguments->request),
		override_options(&arguments->request.map.overrides),
		iomem_option(&arguments->request.map),
		cli_output_options(cli),
		{ 0 },
	};
	size_t command_words = input_count_command_words(argc, argv), count = 0;
	char **operands;
	int ret = cli_parse(cli, groups, OPERANDS_ANYWHERE, argc, argv, &operands);

	while (!ret && operands[count])
		count++;
	count -= MIN_OF(count, command_words);
	for (size_t i = 0; !ret && i < count; i++)
		ret = option_input_paths(&arguments->request.inputs, operands[i], &cli->err);
	ret = ret ? ret : plan_request_settle(cli, &arguments->request, operands + count);
	return ret ? ret : cli_check_table(cli, TABLES);
}

static int use_what_if(struct plan_request *request, struct what_if *what_if, struct error *err)
{
	request->what_if = what_if;
	for (size_t i = WHAT_IF_SLOW; i < what_if->tier_count; i++)
		if (slow_tier_has_faults(what_if->tiers[i].name) ||
		    (request->tier.name && slow_tier_has_faults(request->tier.name)))
			return error_usage(
				err,
				"a what-if file's tiers are memory that the CPU addresses: for zswap or a disk, take [tier %s] out, and give --slow-tier",
				what_if->tiers[i].name);
	return what_if_join_prices(what_if, &request->prices, err);
}

static int run(struct cli *cli, int argc, char **argv)
{
	struct plan_arguments arguments = { PLAN_REQUEST_INIT };
	struct plan_request *request = &arguments.request;
	struct plan plan = { 0 };
	struct doc doc;
	int ret;

	request->moves_max = MOVES_DEFAULT;
	request->wants_placement = true;
	ret = parse(cli, &arguments, argc, argv);
	if (!ret && arguments.what_if_path) {
		ret = what_if_load(&arguments.what_if, arguments.what_if_path, &cli->err);
		ret = ret ? ret : use_what_if(request, &arguments.what_if, &cli->err);
	}
	ret = ret ? ret : plan_make(&plan, cli, request, NULL);
	if (!ret) {
		view_plan(&doc, &plan);
		ret = cli_print(cli, &doc);
	}
	ret = ret || !plan.is_damaged ? ret : EXIT_DAMAGED;
	plan_free(&plan);
	plan_request_free(request);
	return ret;
}

const struct command plan_command = {
	.name = "plan",
	.summary = "how much DRAM is needed, and what should move",
	.usage = "plan [OPTION...] -p PIDS | -G CGROUP... | -a | -- COMMAND [ARGUMENT...]\n"
		 "plan [OPTION...] [-i FILE]... [FILE...]",
	.description =
		"Finds how much DRAM each service needs if the rest of its memory is on a slow tier,\n"
		"how much slower it would then run, and what to buy. It watches a target for 30 s to\n"
		"5 min, or reads what 'memtype record --plan' saved. Recordings of one service are\n"
		"sized on their peak, and those of different services or hosts add up. Other\n"
		"recordings give only a lower bound, for --capture 90 by default.",
	.examples =
		"sudo memtype plan -p \"$(pidof redis-server)\"\n"
		"sudo memtype plan -G postgresql.service --slow-tier disk --slowdown 2 -o db.data\n"
		"memtype plan --what-if tiers.conf --format html week/*.data > plan.html",
	.has_html = true,
	.run = run,
};
