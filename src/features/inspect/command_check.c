#include "features/inspect/support_check.h"
#include "options/command.h"

static int run(struct cli *cli, int argc, char **argv)
{
	const struct option_group groups[] = { cli_output_options(cli), { 0 } };
	int ret = cli_parse(cli, groups, OPERANDS_NONE, argc, argv, NULL);
	struct support_check check;
	struct doc doc;

	if (ret)
		return ret;
	ret = support_check_run(&check, &cli->root, &cli->err);
	if (!ret) {
		view_check(doc_init(&doc, "What can be measured", "sources"), &check);
		ret = cli_print(cli, &doc);
	}
	if (!ret && !check.chosen)
		ret = error_set(&cli->err, EACCES, "nothing can be recorded: %s",
				check.has_map ? check.sources.items[check.sources.count - 1].detail
					      : check.features.items[0].detail);
	support_check_free(&check);
	return ret;
}

const struct command check_command = {
	.name = "check",
	.summary = "show what can be measured here, and how to enable the rest",
	.usage = "check [OPTIONS]",
	.description =
		"Tries every source and feature without recording anything. For each that does not\n"
		"work, it names the cause and the remedy. PEBS and IBS also sample a test buffer; put\n"
		"their lines in a bug report. It exits with 1 if nothing can be recorded.",
	.examples = "sudo memtype check\nmemtype check --format json",
	.run = run,
};
