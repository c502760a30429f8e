#include "cli/report.h"

#define MEMBER(name) offsetof(struct report_options, name)

struct option_group report_options_group(struct report_options *options)
{
	static const struct option_spec specs[] = {
		{ 0, "by", "KEYS",
		  "group by: type, tier, region, node, process, thread,\ncgroup, cpu, mapping, data, variable, allocator,\nsymbol, dso, page, locality, time[:STEP]",
		  option_string, MEMBER(by) },
		{ 0, "filter", "KEY=VALUE", "keep only matching samples, or with != the others",
		  option_strings, MEMBER(filters) },
		{ 0, "sort", "KEY", "order the rows by a key, or by type=NAME", option_string,
		  MEMBER(sort) },
		{ 0, "limit", "ROWS", "show this many rows, and sum up the rest", option_count,
		  MEMBER(limit) },
		{ 0, "time", "START,END", "only this span, in the recording's seconds",
		  option_time_span, MEMBER(span) },
		{ 0 },
	};

	return (struct option_group){ "Report", specs, options };
}

int report_options_settle(struct cli *cli, struct report_options *options)
{
	struct attribution_query *query = &options->query;
	struct error *err = &cli->err;
	const char *option = "--by";
	int ret = attribution_parse_keys(query, options->by ? options->by : "type", err);

	if (!ret && options->sort) {
		option = "--sort";
		ret = attribution_parse_sort(query, options->sort, err);
	}
	for (size_t i = 0; !ret && i < options->filters.count; i++) {
		option = "--filter";
		ret = attribution_parse_filter(query, options->filters.items[i], err);
	}
	if (ret)
		error_prefix(err, "%s", option);
	return ret;
}

void report_options_free(struct report_options *options)
{
	vec_free(&options->map.overrides);
	vec_free(&options->filters);
	vec_free(&options->query.filters);
}

int report_file(struct cli *cli, const char *path, struct report_options *options)
{
	struct recording recording;
	int ret = report_options_settle(cli, options);

	if (ret)
		return ret;
	ret = input_open(cli, &recording, path, &options->map);
	ret = ret ? ret : report_print(cli, &recording, options);
	recording_close(&recording);
	return ret;
}

static int run(struct cli *cli, int argc, char **argv)
{
	struct report_options options = { 0 };
	const char *input = NULL;
	const struct option_group groups[] = {
		input_option(&input),
		report_options_group(&options),
		override_options(&options.map.overrides),
		iomem_option(&options.map),
		cli_output_options(cli),
		{ 0 },
	};
	int ret = cli_parse(cli, groups, OPERANDS_NONE, argc, argv, NULL);

	ret = ret ? ret : report_file(cli, input, &options);
	report_options_free(&options);
	return ret;
}

const struct command report_command = {
	.name = "report",
	.summary = "show a recording's loads by memory type",
	.usage = "report [OPTIONS]",
	.description =
		"Bins the samples of a recording, memtype's or perf's, by the kind of memory behind\n"
		"their physical addresses, beside any counters, residency and kernel allocations.",
	.examples = "memtype report --by region\n"
		    "memtype report --by process,mapping --limit 10\n"
		    "memtype report -i perf.data --iomem iomem.txt --format json",
	.has_html = true,
	.run = run,
};
