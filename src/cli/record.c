#include "cli/record.h"

#include "base/file.h"
#include "base/units.h"

int record_failed(struct cli *cli, const struct record_result *result, int failure)
{
	if (!result->exit_code)
		return failure;
	cli_say(cli, "%s", error_message(&cli->err, failure));
	return result->exit_code;
}

/*
 * It is an error if events that the user named gave no samples. With the default source it is only
 * a warning: a brief command may end before the first sample, and its recording still has counters
 * and residency.
 */
static int conclude(struct cli *cli, const struct record_options *options,
		    const struct record_result *result)
{
	const char *silence = coverage_explain_silence(&result->notes)
				      ? "nothing was measured, for the reason above"
				      : NO_SAMPLES_MESSAGE;

	if (options->is_quiet && result->samples)
		return result->exit_code;
	cli_say_notes(cli, &result->notes);
	cli_say(cli, "wrote %s samples (%s) to %s%s; %s lost; the recorder took %s of CPU time",
		format_count(result->samples).text, format_size(result->bytes).text,
		string_equal(options->output, "-") ? "standard output" : options->output,
		result->files ? ".*" : "", format_count(result->lost).text,
		format_duration(result->cpu_ns).text);
	if (result->samples || result->lost)
		return result->exit_code;
	if (!result->exit_code && (options->events.count || options->source))
		return error_set(&cli->err, ENODATA, "%s", silence);
	cli_say(cli, "warning: %s", silence);
	return result->exit_code;
}

int record_to_file(struct cli *cli, struct record_options *options)
{
	struct record_result result;
	int ret;

	if (!options->output)
		options->output = DEFAULT_RECORDING;
	ret = recorder_run(options, &cli->root, &result, &cli->err);
	ret = ret ? record_failed(cli, &result, ret) : conclude(cli, options, &result);
	file_close(&result.fd);
	notes_free(&result.notes);
	return ret;
}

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
