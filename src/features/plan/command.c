#include "features/loads/dashboard/dashboard.h"
#include "features/plan/plan_steps.h"
#include "features/plan/view_plan.h"
#include "options/input.h"

#define MOVES_DEFAULT 20

struct plan_arguments {
	VEC(const char *) inputs;
	struct map_options map;
	struct hot_question question;
	const char *what_if;
	double headroom;
	uint64_t limit;
};

static int set_capture(void *member, const char *argument, struct error *err)
{
	int ret = option_percent(member, argument, err);

	return ret || *(double *)member > 0 ? ret : error_usage(err, "it must be above 0");
}

static int set_granule(void *member, const char *argument, struct error *err)
{
	int ret = option_size(member, argument, err);
	uint64_t bytes = *(uint64_t *)member;

	if (!ret && (bytes < 4 * KIB || bytes > HOT_GRANULE_MAX || bytes & (bytes - 1)))
		return error_usage(err, "'%s' is not a power of two from 4K to 1T, such as 2M",
				   argument);
	return ret;
}

static int parse(struct cli *cli, struct plan_arguments *arguments, int argc, char **argv)
{
	static const struct option_spec input[] = {
		{ 'i', "input", "FILE",
		  "a recording (memtype.data, else perf.data); repeat for more", option_strings,
		  offsetof(struct plan_arguments, inputs) },
		{ 0 },
	};
	static const struct option_spec question[] = {
		{ 0, "capture", "PERCENT", "find the size that captures this share (90)",
		  set_capture, offsetof(struct plan_arguments, question.share) },
		{ 0, "fast", "SIZE", "find the share that this much fast memory captures",
		  option_size, offsetof(struct plan_arguments, question.bytes) },
		{ 0, "granule", "SIZE", "place memory in units of this size (chosen to suit)",
		  set_granule, offsetof(struct plan_arguments, question.granule) },
		{ 0, "headroom", "PERCENT", "add this much to the DRAM to install (10)",
		  option_percent, offsetof(struct plan_arguments, headroom) },
		{ 0, "what-if", "FILE", "model the tiers, prices and growth in this file",
		  option_string, offsetof(struct plan_arguments, what_if) },
		{ 0, "limit", "N", "list at most this many moves (20)", option_count,
		  offsetof(struct plan_arguments, limit) },
		{ 0 },
	};
	const struct option_group groups[] = {
		{ "Input", input, arguments },
		{ "Plan", question, arguments },
		override_options(&arguments->map.overrides),
		iomem_option(&arguments->map),
		cli_output_options(cli),
		{ 0 },
	};
	char **operands;
	int ret = cli_parse(cli, groups, OPERANDS_ANYWHERE, argc, argv, &operands);

	for (; !ret && *operands; operands++)
		ret = vec_append(&arguments->inputs, *operands);
	return ret || arguments->inputs.count ? ret : vec_append(&arguments->inputs, NULL);
}

static int settle(struct cli *cli, const struct plan_arguments *arguments,
		  struct plan_options *options)
{
	struct hot_question question = arguments->question;
	bool is_default = !question.bytes && !(question.share > 0);

	if (question.bytes && question.share > 0)
		return error_usage(
			&cli->err,
			"give --fast for the share of a size, or --capture for the size of a share, but not both");
	if (question.bytes && question.bytes < MAX_OF(question.granule, 4 * KIB))
		return error_usage(
			&cli->err,
			"--fast is less than one granule: give it a unit, as in --fast 64GiB");
	question.share = is_default ? PLAN_CAPTURE_DEFAULT : question.share;
	*options = (struct plan_options){
		.question = question,
		.may_lower_share = is_default && arguments->inputs.count == 1,
		.headroom = arguments->headroom,
		.moves_max = arguments->limit,
		.has_many_inputs = arguments->inputs.count > 1,
	};
	return 0;
}

/* For a page, *@peak_dashboard follows the peak window. */
static int add_recording(struct cli *cli, struct recording *recording, struct plan *plan,
			 struct dashboard **peak_dashboard)
{
	struct dashboard *dashboard = NULL;
	struct plan_input input = { 0 };
	struct model model;
	int ret = model_init(&model, recording, (struct time_span){ 0 });

	ret = ret ? ret : plan_input_begin(&input, &model, &cli->err);
	if (!ret && cli->format == FORMAT_HTML)
		ret = dashboard_begin(&dashboard, &model);
	ret = ret ? ret : input_replay(cli, &model);
	ret = ret ? ret : plan_add(plan, &input, &cli->err);
	if (!ret && dashboard && plan->has_answer && plan->peak == plan->windows.count - 1) {
		struct dashboard *earlier = *peak_dashboard;

		ret = dashboard_finish(dashboard);
		*peak_dashboard = dashboard;
		dashboard = earlier;
	}
	if (dashboard)
		dashboard_free(dashboard);
	plan_input_free(&input);
	model_free(&model);
	return ret;
}

static int make_plan(struct cli *cli, const struct plan_arguments *arguments, struct plan *plan)
{
	struct dashboard *dashboard = NULL;
	struct doc doc;
	int ret = 0;

	for (size_t i = 0; !ret && i < arguments->inputs.count; i++) {
		struct recording recording;

		ret = input_open(cli, &recording, arguments->inputs.items[i], &arguments->map);
		ret = ret ? ret : add_recording(cli, &recording, plan, &dashboard);
		recording_close(&recording);
	}
	ret = ret ? ret : plan_finish(plan, &cli->err);
	if (!ret) {
		view_plan(&doc, plan, dashboard);
		ret = cli_print(cli, &doc);
	}
	if (dashboard)
		dashboard_free(dashboard);
	return ret || !plan->is_damaged ? ret : EXIT_DAMAGED;
}

static int run(struct cli *cli, int argc, char **argv)
{
	struct plan_arguments arguments = { .headroom = PLAN_HEADROOM_DEFAULT,
					    .limit = MOVES_DEFAULT };
	struct what_if what_if;
	struct plan plan = { 0 };
	int ret = parse(cli, &arguments, argc, argv);

	ret = ret ? ret : settle(cli, &arguments, &plan.options);
	if (!ret && arguments.what_if) {
		ret = what_if_load(&what_if, arguments.what_if, &cli->err);
		plan.options.what_if = &what_if;
	}
	ret = ret ? ret : make_plan(cli, &arguments, &plan);
	plan_free(&plan);
	vec_free(&arguments.inputs);
	vec_free(&arguments.map.overrides);
	return ret;
}

const struct command plan_command = {
	.name = "plan",
	.summary = "how much DRAM is needed, and what should move",
	.usage = "plan [-i FILE]... [--capture PERCENT | --fast SIZE] [OPTION...] [FILE...]",
	.description =
		"Finds how much fast memory captures a share of the sampled accesses, checked on\n"
		"samples that the ranking has not seen. Gives the DRAM to install and what to move.\n"
		"With many recordings, it sizes on the peak.",
	.examples = "memtype plan --capture 95\n"
		    "memtype plan --fast 64GiB\n"
		    "memtype plan --what-if tiers.conf --format html week/*.data > plan.html",
	.has_html = true,
	.run = run,
};
