#include "features/stat/display.h"

#include <unistd.h>

#include "base/units.h"
#include "capture/counting/counter_session.h"
#include "options/input.h"
#include "options/record_options.h"

enum mode {
	MODE_LIVE,
	MODE_RECORD,
	MODE_REPORT,
};

struct stat_options {
	struct counter_session_options counters;
	struct stat_display_options display;
	bool groupings[GROUP_THREAD + 1];
	const char *input;
	char **command;
};

#define AT(member) offsetof(struct stat_options, member)

/* A bare number is milliseconds, as it is to perf. */
static int set_interval(void *member, const char *argument, struct error *err)
{
	uint64_t *ns = member;
	double ms;

	if (!parse_real(argument, &ms))
		*ns = round_saturating(ms * (double)NS_PER_MS);
	else if (parse_duration(argument, ns))
		*ns = 0;
	if (*ns < NS_PER_MS || *ns / NS_PER_MS > UINT32_MAX)
		return error_usage(
			err,
			"'%s' is not an interval from 1 ms to 49 days, such as 500 (milliseconds) or 2s",
			argument);
	return 0;
}

static int set_separator(void *member, const char *argument, struct error *err)
{
	return option_string(member, string_equal(argument, "\\t") ? "\t" : argument, err);
}

static const struct option_spec event_specs[] = {
	{ 'e', "event", "EVENTS", "count these, in place of the defaults", option_strings,
	  AT(counters.events) },
	{ 'I', "interval-print", "MS", "read the counters every MS milliseconds", set_interval,
	  AT(counters.interval_ns) },
	{ 0 },
};

static const struct option_spec grouping_specs[] = {
	{ 'A', "no-aggr", NULL, "a row for each CPU", option_flag, AT(groupings[GROUP_CPU]) },
	{ 0, "per-socket", NULL, "a row for each socket", option_flag,
	  AT(groupings[GROUP_SOCKET]) },
	{ 0, "per-node", NULL, "a row for each NUMA node", option_flag, AT(groupings[GROUP_NODE]) },
	{ 0, "per-thread", NULL, "a row for each thread", option_flag,
	  AT(groupings[GROUP_THREAD]) },
	{ 0, "total", NULL, "totals only, however the file was recorded", option_flag,
	  AT(groupings[GROUP_TOTAL]) },
	{ 0 },
};

#define SEPARATOR_SPEC                                                                             \
	{                                                                                          \
		'x', "field-separator", "SEP", "print the columns of perf stat -x", set_separator, \
			AT(display.separator)                                                      \
	}

static const struct option_spec log_specs[] = {
	SEPARATOR_SPEC,
	{ 'o', "output", "FILE", "write the result there, not to standard output", option_string,
	  AT(display.log) },
	{ 0 },
};

static const struct option_spec file_specs[] = {
	SEPARATOR_SPEC,
	{ 'o', "output", "FILE", "the recording (memtype.data; - for standard output)",
	  option_string, AT(counters.output) },
	{ 0 },
};

static int parse(struct cli *cli, struct stat_options *options, enum mode mode, int argc,
		 char **argv)
{
	const struct option_group groups[] = {
		target_options_group(&options->counters.target),
		mode == MODE_REPORT ? input_option(&options->input)
				    : (struct option_group){ "Counters", event_specs, options },
		{ "Rows", grouping_specs, options },
		cli_output_options(cli),
		{ NULL, mode == MODE_RECORD ? file_specs : log_specs, options },
		{ 0 },
	};

	if (mode == MODE_REPORT)
		return cli_parse(cli, groups + 1, OPERANDS_NONE, argc, argv, NULL);
	return cli_parse(cli, groups, OPERANDS_COMMAND, argc, argv, &options->command);
}

/* As with perf, options may come before "record" or "report" too; after "--" comes a command. */
static int parse_all(struct cli *cli, struct stat_options *options, enum mode *mode, int argc,
		     char **argv)
{
	int ret = parse(cli, options, MODE_LIVE, argc, argv);
	char **rest = options->command;

	if (!*rest || string_equal(rest[-1], "--"))
		return ret;
	if (string_equal(*rest, "record"))
		*mode = MODE_RECORD;
	else if (string_equal(*rest, "report"))
		*mode = MODE_REPORT;
	else
		return ret;
	cli->has_workload = false;
	return ret ? ret : parse(cli, options, *mode, argc - (int)(rest - argv), rest);
}

static int choose_display(struct cli *cli, struct stat_options *options)
{
	if (options->display.separator && cli->format != FORMAT_TEXT)
		return error_usage(&cli->err,
				   "-x is a format of its own: leave out -x or --format");
	for (enum grouping grouping = GROUP_TOTAL; grouping <= GROUP_THREAD; grouping++) {
		if (!options->groupings[grouping])
			continue;
		if (options->display.grouping)
			return error_usage(
				&cli->err,
				"choose one of -A, --per-socket, --per-node, --per-thread and --total");
		options->display.grouping = grouping;
	}
	return 0;
}

static int check_grouping(struct cli *cli, const struct target_options *target,
			  enum grouping grouping)
{
	bool by_cpus = target->all_cpus || target->cpus.count || target->cgroup;
	bool is_machine = target->all_cpus && !target->cpus.count && !target->cgroup;

	if (grouping == GROUP_THREAD && !target->pids.count && !is_machine)
		return error_usage(
			&cli->err,
			"--per-thread is for threads that already run: name them with -p, or all with -a");
	if (grouping > GROUP_TOTAL && grouping != GROUP_THREAD && !by_cpus)
		return error_usage(
			&cli->err,
			"counts can be split by CPU, socket or node only if they are taken by CPU: add -a, -C or -G");
	return 0;
}

static bool writes_to_stdout(const char *path)
{
	return path && string_equal(path, "-");
}

static int settle(struct cli *cli, struct stat_options *options, enum mode mode)
{
	struct counter_session_options *counters = &options->counters;
	struct target_options *target = &counters->target;
	enum grouping grouping = options->display.grouping;
	int ret;

	if (mode == MODE_RECORD && !counters->output)
		counters->output = DEFAULT_RECORDING;
	if (writes_to_stdout(counters->output) && isatty(STDOUT_FILENO))
		return error_usage(
			&cli->err,
			"a recording is not written to a terminal: pipe it, or name a file with -o");
	target->command = *options->command ? options->command : NULL;
	/* As with perf. */
	target->all_cpus |= !target->command && !target->pids.count && !target->cgroup;
	target->stdout_to_stderr = cli->format != FORMAT_TEXT || options->display.separator ||
				   writes_to_stdout(counters->output) ||
				   writes_to_stdout(options->display.log);
	counters->argv = cli->argv;
	counters->by_thread = grouping == GROUP_THREAD;
	counters->aggregation = grouping == GROUP_CPU	   ? STAT_BY_CPU
				: grouping == GROUP_SOCKET ? STAT_BY_SOCKET
							   : STAT_IN_TOTAL;
	ret = cli_check_table(cli, "intervals, rows, counters");
	return ret ? ret : check_grouping(cli, target, grouping);
}

/* Nothing is shown if standard output carries the recording. */
static int count_rounds(struct cli *cli, struct counter_session *counters,
			struct stat_display *display)
{
	bool shows = !writes_to_stdout(counters->options->output) || display->fd != STDOUT_FILENO;
	int ret = counter_values_add_records(&display->values, &counters->records);

	ret = ret ? ret : counter_session_start(counters, &cli->err);
	while (!ret && !counters->is_over) {
		ret = counter_session_next(counters, &cli->err);
		if (!ret && shows)
			ret = counter_values_add_records(&display->values, &counters->records);
	}
	if (ret || !shows) {
		cli_say_notes(cli, &counters->notes);
		return ret;
	}
	notes_add_all(&display->doc.notes, &counters->notes);
	return stat_display_end(display, NULL);
}

static int count(struct cli *cli, const struct stat_options *options)
{
	struct stat_display display;
	struct counter_session counters;
	int ret = counter_session_open(&counters, &options->counters, &cli->root, &cli->err),
	    exit_code;
	bool could_not_run;

	if (!ret) {
		ret = stat_display_begin(&display, cli, &options->display, &counters.session,
					 &counters.events, &counters.host.machine);
		ret = ret ? ret : count_rounds(cli, &counters, &display);
		stat_display_free(&display);
	}
	could_not_run = counters.target.workload.could_not_run;
	exit_code = counter_session_close(&counters);
	if (could_not_run)
		cli_say(cli, "%s", error_message(&cli->err, ret));
	return ret && !could_not_run ? ret : exit_code;
}

static int take_record(void *state, const struct record *record, const struct origin *origin)
{
	return counter_values_add_record(state, record);
}

static int explain_no_counts(struct cli *cli, const struct recording *recording)
{
	if (recording->samples || recording->measurements.count)
		return error_set(
			&cli->err, ENODATA,
			"%s holds samples, not counts: read it with 'memtype report', or make one with 'memtype stat record'",
			recording->name);
	if (!recording->damage)
		return error_set(&cli->err, ENODATA,
				 "%s holds no counts: make one with 'memtype stat record'",
				 recording->name);
	cli_say(cli,
		"%s has no whole reading: %s. With -I, a recording that is killed keeps every finished interval",
		recording->name, recording->damage);
	return EXIT_DAMAGED;
}

static int replay_rounds(struct cli *cli, const struct stat_options *options,
			 struct recording *recording)
{
	struct stat_display display;
	struct model model = { 0 };
	int ret = stat_display_begin(&display, cli, &options->display, &recording->session,
				     &recording->events, &recording->machine);

	ret = ret ? ret : model_init(&model, recording, (struct time_span){ 0 });
	ret = ret ? ret
		  : model_add(&model, (struct consumer){ &display.values, .record = take_record });
	ret = ret ? ret : input_replay(cli, &model);
	if (!ret && !display.values.rounds)
		ret = explain_no_counts(cli, recording);
	ret = ret ? ret : stat_display_end(&display, recording);
	stat_display_free(&display);
	model_free(&model);
	return ret ? ret : input_exit_code(recording);
}

static int report(struct cli *cli, const struct stat_options *options)
{
	struct recording recording;
	int ret = input_open(cli, &recording, options->input, NULL);

	ret = ret ? ret : replay_rounds(cli, options, &recording);
	recording_close(&recording);
	return ret;
}

static int run(struct cli *cli, int argc, char **argv)
{
	struct stat_options options = { 0 };
	enum mode mode = MODE_LIVE;
	int ret = parse_all(cli, &options, &mode, argc, argv);

	ret = ret ? ret : choose_display(cli, &options);
	if (!ret && mode != MODE_REPORT)
		ret = settle(cli, &options, mode);
	if (!ret)
		ret = mode == MODE_REPORT ? report(cli, &options) : count(cli, &options);
	vec_free(&options.counters.events);
	vec_free(&options.counters.target.cpus);
	vec_free(&options.counters.target.pids);
	return ret;
}

const struct command stat_command = {
	.name = "stat",
	.summary = "count events exactly, live or from a file",
	.usage = "stat [OPTIONS] [-- COMMAND]\n"
		 "stat record [-o FILE] [OPTIONS] [-- COMMAND]\n"
		 "stat report [-i FILE] [OPTIONS]",
	.description =
		"Counts loads, stores, cache misses, loads from each kind of memory and page faults,\n"
		"or any other events. 'record' also saves every reading; 'report' shows them again,\n"
		"from our files or perf's.",
	.examples =
		"memtype stat -- ./app\n"
		"sudo memtype stat record -a -I 1000 --duration 1m\n"
		"sudo memtype stat report --per-node\n"
		"sudo memtype stat -e kmem:mm_page_alloc -x, -p \"$(pidof mysqld)\" --duration 10",
	.run = run,
};
