#include "features/diff/diff.h"
#include "options/input.h"

#define DEFAULT_MIN_EFFECT 0.01
#define TEXT_ROWS 5

struct options {
	struct diff_options diff;
	struct map_options map;
	const char *old_iomem;
	uint64_t limit;
};

#define AT(member) offsetof(struct options, member)

static int parse(struct cli *cli, struct options *options, int argc, char **argv, char ***paths)
{
	static const struct option_spec specs[] = {
		{ 0, "min-effect", "POINTS", "smaller changes of a share do not count (1)",
		  option_percent, AT(diff.min_effect) },
		{ 0, "fail-above", "POINTS", "exit with 4 if the share on slow memory rose by more",
		  option_percent, AT(diff.fail_above) },
		{ 0, "slow", "TYPE", "a type of memory that is slow (by default, the slow tier)",
		  option_strings, AT(diff.slow_types) },
		{ 0, "limit", "ROWS", "of processes and of mappings (5 in text, else all)",
		  option_count, AT(limit) },
		{ 0 },
	};
	static const struct option_spec map_specs[] = {
		{ 0, "old-iomem", "FILE", "the same for OLD alone", option_string, AT(old_iomem) },
		{ 0 },
	};
	const struct option_group groups[] = {
		{ "Comparison", specs, options }, override_options(&options->map.overrides),
		iomem_option(&options->map),	  { NULL, map_specs, options },
		cli_output_options(cli),	  { 0 },
	};
	int ret = cli_parse(cli, groups, OPERANDS_ANYWHERE, argc, argv, paths);

	if (ret)
		return ret;
	if (!(*paths)[OLD] || !(*paths)[NEW] || (*paths)[SIDES])
		return error_usage(&cli->err, "name two recordings: memtype diff OLD NEW");
	if (string_equal((*paths)[OLD], "-") && string_equal((*paths)[NEW], "-"))
		return error_usage(&cli->err, "only one recording can come from standard input");
	if (!options->limit && cli->format == FORMAT_TEXT && !cli->verbose)
		options->limit = TEXT_ROWS;
	return 0;
}

static int open_side(struct cli *cli, struct recording *recording, const char *path,
		     const struct map_options *map)
{
	int ret = input_open(cli, recording, path, map);

	ret = ret ? ret : recording_require_addresses(recording, &cli->err);
	return ret ? ret : recording_require_map(recording, &cli->err);
}

static int compare(struct cli *cli, const struct options *options, struct diff *diff, char **paths)
{
	struct recording *old = &diff->inputs[OLD].recording, *new = &diff->inputs[NEW].recording;
	struct map_options old_map = options->map;
	struct doc doc;
	int ret;

	if (options->old_iomem)
		old_map.iomem = options->old_iomem;
	ret = open_side(cli, old, paths[OLD], &old_map);
	ret = ret ? ret : open_side(cli, new, paths[NEW], &options->map);
	ret = ret ? ret : diff_compare(diff, cli->progress, &cli->err);
	if (ret)
		return ret;
	view_diff(doc_init(&doc, NULL, "types"), diff, options->limit);
	ret = cli_print(cli, &doc);
	if (!ret && diff->is_regression)
		return EXIT_REGRESSION;
	ret = ret ? ret : input_exit_code(old);
	return ret ? ret : input_exit_code(new);
}

static int run(struct cli *cli, int argc, char **argv)
{
	struct options options = { .diff = { .min_effect = DEFAULT_MIN_EFFECT, .fail_above = -1 } };
	struct diff diff = { &options.diff };
	char **paths;
	int ret = parse(cli, &options, argc, argv, &paths);

	ret = ret ? ret : compare(cli, &options, &diff, paths);
	diff_free(&diff);
	vec_free(&options.diff.slow_types);
	vec_free(&options.map.overrides);
	return ret;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "show what changed between two recordings",
	.usage = "diff [OPTIONS] OLD NEW",
	.description =
		"Compares the shares of each memory type, process and mapping, matched by name, and\n"
		"says which changes exceed sampling noise. Changes are in percentage points.",
	.examples = "sudo memtype diff before.data after.data\n"
		    "sudo memtype diff --fail-above 5 baseline.data memtype.data",
	.run = run,
};
