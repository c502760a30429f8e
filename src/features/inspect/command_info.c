#include "features/inspect/view_info.h"
#include "options/input.h"

static int count_payload(void *state, const struct payload *payload)
{
	struct payload_counts *counts = state;

	counts->count[payload->kind]++;
	counts->bytes[payload->kind] += payload->size;
	return 0;
}

static int run(struct cli *cli, int argc, char **argv)
{
	static const struct option_spec specs[] = {
		{ 0, "per-cpu", NULL, "show how many samples each CPU gave", option_flag, 0 },
		{ 0 },
	};
	const char *input = NULL;
	bool per_cpu = false;
	const struct option_group groups[] = {
		input_option(&input), { NULL, specs, &per_cpu }, cli_output_options(cli), { 0 }
	};
	struct payload_counts counts = { 0 };
	struct recording recording;
	struct model model = { 0 };
	struct doc doc;
	int ret = cli_parse(cli, groups, OPERANDS_NONE, argc, argv, NULL);

	if (ret)
		return ret;
	ret = input_open(cli, &recording, input, NULL);
	ret = ret ? ret : model_init(&model, &recording, (struct time_span){ 0 });
	ret = ret ? ret : model_add(&model, (struct consumer){ &counts, .payload = count_payload });
	ret = ret ? ret : input_replay(cli, &model);
	if (!ret) {
		view_info(doc_init(&doc, "Recording", per_cpu ? "cpus" : "events"), &model, &counts,
			  per_cpu);
		ret = cli_print(cli, &doc);
	}
	ret = ret ? ret : input_exit_code(&recording);
	model_free(&model);
	recording_close(&recording);
	return ret;
}

const struct command info_command = {
	.name = "info",
	.summary = "show what is in a recording",
	.usage = "info [OPTIONS]",
	.description =
		"Shows where and when a recording was made, its events and records, what was lost,\n"
		"and whether it is whole. It reads any perf.data file.",
	.examples = "memtype info\nmemtype info -i perf.data --format json",
	.run = run,
};
