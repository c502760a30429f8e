#include "cli/record.h"

static int run(struct cli *cli, int argc, char **argv)
{
	struct record_options options = { 0 };
	const struct option_group groups[] = {
		RECORD_OPTION_GROUPS(&options),
		{ 0 },
	};
	char **command;
	int ret = cli_parse(cli, groups, OPERANDS_COMMAND, argc, argv, &command);

	ret = ret ? ret : record_options_settle(cli, &options, command);
	ret = ret ? ret : record_to_file(cli, &options);
	record_options_free(&options);
	return ret;
}

const struct command record_command = {
	.name = "record",
	.summary = "save a recording",
	.usage = "record [OPTIONS] -- COMMAND [ARGUMENT...]\n"
		 "record [OPTIONS] -p PIDS | -G CGROUP | -C CPUS | -a",
	.description =
		"Samples memory accesses with their physical addresses into memtype.data, a perf.data\n"
		"file that also holds the machine's memory map. Ctrl-C ends it cleanly.",
	.examples = "sudo memtype record -- ./app\n"
		    "sudo memtype record -G postgresql.service --duration 10m -z -o db.data\n"
		    "sudo memtype record -a --access misses --kmem --duration 30",
	.run = run,
};
