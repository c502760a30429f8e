/* "mem record" and "mem report": record and report, with the options of perf mem. */
#include "cli/record.h"
#include "cli/report.h"

#define DEFAULT_KEYS "symbol,type"

enum form {
	FORM_NO_VERB,
	FORM_RECORD,
	FORM_REPORT,
};

struct mem_options {
	struct record_options record;
	struct report_options report;
	const char *input;
	struct buffer keys;	  /* what --sort means to --by */
	struct buffer cpu_filter; /* and -C to --filter */
};

#define AT(member) offsetof(struct mem_options, member)

static int set_type(void *member, const char *argument, struct error *err)
{
	if (!string_equal(argument, "load") && !string_equal(argument, "store"))
		return error_usage(err,
				   "'%s' is neither load nor store; a recording holds one of them",
				   argument);
	*(enum access *)member = string_equal(argument, "load") ? ACCESS_LOADS : ACCESS_STORES;
	return 0;
}

static const char *key_for(const char *perf_key, size_t length)
{
	static const char *const keys[][2] = {
		{ "mem", "type" },	    { "sym", "symbol" },      { "symbol", "symbol" },
		{ "dso", "dso" },	    { "comm", "process" },    { "pid", "thread" },
		{ "cpu", "cpu" },	    { "cgroup", "cgroup" },   { "time", "time" },
		{ "dso_daddr", "mapping" }, { "phys_daddr", "page" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strlen(keys[i][0]) == length && strncmp(keys[i][0], perf_key, length) == 0)
			return keys[i][1];
	return NULL;
}

static int set_keys(void *member, const char *argument, struct error *err)
{
	struct buffer *keys = member;

	buffer_truncate(keys, 0);
	do {
		size_t length = strcspn(argument, ",");
		const char *key = key_for(argument, length);

		if (!key)
			return error_usage(
				err,
				"'%.*s' is not one of mem, sym, dso, comm, pid, cpu, cgroup, time, dso_daddr, phys_daddr; --by has memtype's own keys",
				(int)length, argument);
		buffer_printf(keys, "%s%s", keys->size ? "," : "", key);
		argument += length;
	} while (*argument++);
	return buffer_status(keys);
}

static const struct option_spec shared_specs[] = {
	{ 't', "type", "load|store", "what to sample", set_type, AT(record.access) },
	{ 'C', "cpu", "CPUS", "only these CPUs, such as 0-3,8", option_ids,
	  AT(record.target.cpus) },
#include "perf/mem.def"
	{ 0 },
};

static const struct option_spec record_specs[] = {
	{ 0, "ldlat", "CYCLES", "the same as --min-latency", option_count, AT(record.min_latency) },
	{ 'U', "all-user", NULL, "sample in user space only", option_user_level, AT(record.level) },
	{ 'K', "all-kernel", NULL, "sample in the kernel only", option_kernel_level,
	  AT(record.level) },
	{ 0 },
};

static const struct option_spec report_specs[] = {
	{ 's', "sort", "KEYS",
	  "group by perf's keys: mem, sym, dso, comm, pid, cpu,\ncgroup, time, dso_daddr, phys_daddr",
	  set_keys, AT(keys) },
	{ 0 },
};

static int parse(struct cli *cli, struct mem_options *options, int argc, char **argv,
		 struct parsed_options *parsed)
{
	const struct option_group before[] = {
		{ "Before either verb", shared_specs, options },
		{ NULL, input_option(&options->input).specs, &options->input },
		{ NULL, report_specs, options },
		{ 0 },
	};
	const struct option_group record[] = {
		{ "As in perf mem", record_specs, options },
		{ NULL, shared_specs, options },
		RECORD_OPTION_GROUPS(&options->record),
		{ 0 },
	};
	const struct option_group report[] = {
		{ "As in perf mem", report_specs, options },
		{ NULL, shared_specs, options },
		input_option(&options->input),
		report_options_group(&options->report),
		override_options(&options->report.map.overrides),
		iomem_option(&options->report.map),
		cli_output_options(cli),
		{ 0 },
	};
	const struct option_form forms[] = {
		[FORM_NO_VERB] = { NULL, before, OPERANDS_COMMAND },
		[FORM_RECORD] = { "record", record, OPERANDS_COMMAND },
		[FORM_REPORT] = { "report", report, OPERANDS_NONE },
		{ 0 },
	};

	return cli_parse_forms(cli, forms, argc, argv, parsed);
}

static int run_report(struct cli *cli, struct mem_options *options)
{
	struct report_options *report = &options->report;
	const struct idlist *cpus = &options->record.target.cpus;

	if (report->by && options->keys.size)
		return error_usage(&cli->err,
				   "--sort and --by both choose the rows: give one of them");
	if (!report->by)
		report->by = options->keys.size ? options->keys.data : DEFAULT_KEYS;
	if (cpus->count) {
		buffer_add_string(&options->cpu_filter, "cpu=");
		idlist_format(cpus, &options->cpu_filter);
		if (options->cpu_filter.failed ||
		    vec_append(&report->filters, options->cpu_filter.data))
			return -ENOMEM;
	}
	return report_file(cli, options->input, report);
}

static int run(struct cli *cli, int argc, char **argv)
{
	struct mem_options options = { 0 };
	struct parsed_options parsed;
	int ret = parse(cli, &options, argc, argv, &parsed);

	cli->has_workload &= parsed.form == FORM_RECORD;
	if (!ret && parsed.form == FORM_NO_VERB)
		ret = error_usage(&cli->err, "mem needs 'record' or 'report'");
	if (!ret && parsed.form == FORM_RECORD) {
		ret = record_options_settle(cli, &options.record, parsed.operands);
		ret = ret ? ret : record_to_file(cli, &options.record);
	} else if (!ret) {
		ret = run_report(cli, &options);
	}
	record_options_free(&options.record);
	report_options_free(&options.report);
	buffer_free(&options.keys);
	buffer_free(&options.cpu_filter);
	return ret;
}

const struct command mem_command = {
	.name = "mem",
	.summary = "record and report, with the options of perf mem",
	.usage = "mem record [OPTIONS] [-- COMMAND [ARGUMENT...]]\n"
		 "mem report [OPTIONS]",
	.description =
		"'mem record' is 'memtype record', and 'mem report' is 'memtype report --by " DEFAULT_KEYS
		"'.\n"
		"They take perf mem's options beside their own. --ldlat 30 samples what perf mem does.",
	.examples = "sudo memtype mem record -- ./app\n"
		    "sudo memtype mem report --sort mem,sym",
	.has_html = true,
	.run = run,
};
