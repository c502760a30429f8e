#include "features/stat/options.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/units.h"
#include "options/input.h"
#include "options/perf_options.h"
#include "options/record_options.h"

#define TABLES "intervals, rows, counters, runs"
#define RUNS_MAX 1000000

/* The options, and what is only needed to check them against each other. */
struct command_line {
	struct stat_options options;
	struct cli *cli;
	bool groupings[GROUP_THREAD + 1];
	bool has_log_fd;
};

#define AT(member) offsetof(struct command_line, options.member)
#define GROUPING(grouping) offsetof(struct command_line, groupings[grouping])

/* A bare number is milliseconds, as it is to perf. */
static int set_milliseconds(void *member, const char *argument, struct error *err)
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
			"'%s' is not a time from 1 ms to 49 days, such as 500 (milliseconds) or 2s",
			argument);
	return 0;
}

static int set_delay(void *member, const char *argument, struct error *err)
{
	if (string_equal(argument, "-1"))
		return error_usage(
			err,
			"-1 waits for perf's --control, which is not supported: start the command yourself, and count it with -p");
	*(uint64_t *)member = 0;
	return string_equal(argument, "0") ? 0 : set_milliseconds(member, argument, err);
}

static int set_runs(void *member, const char *argument, struct error *err)
{
	if (parse_u64(argument, member) || *(uint64_t *)member > RUNS_MAX)
		return error_usage(err, "'%s' is not a number from 0 to %s", argument,
				   format_count(RUNS_MAX).text);
	return 0;
}

static int add_events(void *member, const char *argument, struct error *err)
{
	struct counter_session_options *counters = member;

	return vec_append(&counters->events, (struct named_events){ argument });
}

static int set_filter(void *member, const char *argument, struct error *err)
{
	struct counter_session_options *counters = member;

	if (!counters->events.count || vec_last(&counters->events)->filter)
		return error_usage(
			err, "give one filter after each -e of tracepoints; && joins conditions");
	return option_string(&vec_last(&counters->events)->filter, argument, err);
}

static int add_detail(void *member, const char *argument, struct error *err)
{
	unsigned int *detail = member;

	*detail += *detail < COUNTER_DETAIL_MAX;
	return 0;
}

static int set_separator(void *member, const char *argument, struct error *err)
{
	return option_string(member, string_equal(argument, "\\t") ? "\t" : argument, err);
}

/* It is checked before we open anything, so it cannot be a descriptor of our own. */
static int set_log_fd(void *member, const char *argument, struct error *err)
{
	struct command_line *line = member;
	uint64_t fd;
	int flags = parse_u64(argument, &fd) || fd > INT_MAX ? -1 : fcntl((int)fd, F_GETFL);

	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
		return error_usage(
			err,
			"'%s' is not a descriptor that is open for writing, as 3 is after 3>FILE",
			argument);
	line->options.display.log_fd = (int)fd;
	line->has_log_fd = true;
	return 0;
}

/* perf's --table takes no value, and may be followed by the command. */
static bool is_table_name(const char *word)
{
	return string_equal(word, "intervals") || string_equal(word, "rows") ||
	       string_equal(word, "counters") || string_equal(word, "runs");
}

static int set_table(void *member, const char *argument, struct error *err)
{
	struct command_line *line = member;

	if (argument)
		return option_string(&line->cli->csv_table, argument, err);
	line->options.display.style.lists_runs = true;
	return 0;
}

static const struct option_spec timing_specs[] = {
	{ 'i', "no-inherit", NULL, "leave out new threads and children", option_flag,
	  AT(counters.target.no_inherit) },
	{ 'D', "delay", "MS", "start counting after MS milliseconds", set_delay,
	  AT(counters.target.delay_ns) },
	{ 0, "timeout", "MS", "like --duration, in milliseconds", set_milliseconds,
	  AT(counters.target.duration_ns) },
	{ 'r', "repeat", "RUNS", "show the mean and spread of this many runs", set_runs, AT(runs) },
	{ 'S', "sync", NULL, "flush the filesystems before each run", option_flag, AT(syncs) },
	{ 0, "pre", "COMMAND", "run this shell command before each run", option_string,
	  AT(before) },
	{ 0, "post", "COMMAND", "run this shell command after each run", option_string, AT(after) },
	{ 0 },
};

static const struct option_spec event_specs[] = {
	{ 'e', "event", "EVENTS", "count these, in place of the defaults", add_events,
	  AT(counters) },
	{ 0, "pfm-events", "EVENTS", NULL, add_events, AT(counters), OPTION_HIDDEN },
	{ 0, "filter", "FILTER", "filter the tracepoints of the -e before it", set_filter,
	  AT(counters) },
	{ 'd', "detailed", NULL, "add cache events; -dd and -ddd add more", add_detail,
	  AT(counters.detail) },
	{ 'n', "null", NULL, "count nothing, and show only the times", option_flag,
	  AT(counters.counts_nothing) },
	{ 'g', "group", NULL, "count all events as one group", option_flag,
	  AT(counters.as_one_group) },
	{ 0, "all-user", NULL, "count in user space only", option_user_level, AT(counters.level) },
	{ 0, "all-kernel", NULL, "count in the kernel only", option_kernel_level,
	  AT(counters.level) },
	{ 'I', "interval-print", "MS", "read the counters every MS milliseconds", set_milliseconds,
	  AT(counters.interval_ns) },
	{ 0, "interval-count", "COUNT", "stop after this many intervals", option_count,
	  AT(counters.interval_limit) },
	{ 0 },
};

static const struct option_spec grouping_specs[] = {
	{ 'A', "no-aggr", NULL, "a row for each CPU", option_flag, GROUPING(GROUP_CPU) },
	{ 0, "per-core", NULL, "a row for each core", option_flag, GROUPING(GROUP_CORE) },
	{ 0, "per-die", NULL, "a row for each die", option_flag, GROUPING(GROUP_DIE) },
	{ 0, "per-socket", NULL, "a row for each socket", option_flag, GROUPING(GROUP_SOCKET) },
	{ 0, "per-node", NULL, "a row for each NUMA node", option_flag, GROUPING(GROUP_NODE) },
	{ 0, "per-thread", NULL, "a row for each thread", option_flag, GROUPING(GROUP_THREAD) },
	{ 0, "total", NULL, "totals only, however the file was recorded", option_flag,
	  GROUPING(GROUP_TOTAL) },
	{ 0 },
};

static const struct option_spec table_specs[] = {
	{ 0, "table", "[=NAME]", "list the runs of -r; or name the table that CSV holds", set_table,
	  .takes_word = is_table_name },
	{ 0 },
};

static const struct option_spec display_specs[] = {
	{ 'x', "field-separator", "SEP", "print the columns of perf stat -x", set_separator,
	  AT(display.style.separator) },
	{ 'j', "json-output", NULL, "print the JSON lines of perf stat -j", option_flag,
	  AT(display.style.json_lines) },
	{ 0, "summary", NULL, "with -x or -j, add totals after the intervals", option_flag,
	  AT(display.has_summary) },
	{ 0, "no-csv-summary", NULL, "do not mark those totals with the word 'summary'",
	  option_flag, AT(display.omits_summary_word) },
	{ 0, "interval-clear", NULL, "clear the terminal before each interval", option_flag,
	  AT(display.style.repeats_header) },
	{ 'B', "big-num", NULL, .kind = OPTION_HIDDEN },
	{ 0, "no-big-num", NULL, "no commas between thousands", option_flag,
	  AT(display.style.plain_numbers) },
	{ 0, "no-scale", NULL, "do not scale counters that took turns", option_flag,
	  AT(display.is_unscaled) },
	{ 0, "quiet", NULL, "print no result", option_flag, AT(display.is_silent) },
	{ 0, "log-fd", "FD", "write the result to this descriptor", set_log_fd, 0 },
	{ 0, "append", NULL, "add the result to the end of its file", option_flag,
	  AT(display.appends) },
	{ 0 },
};

static const struct option_spec log_specs[] = {
	{ 'o', "output", "FILE", "write the result there, not to standard output", option_string,
	  AT(display.log) },
	{ 0 },
};

static const struct option_spec file_specs[] = {
	{ 'o', "output", "FILE", "the recording (memtype.data; - for standard output)",
	  option_string, AT(counters.output) },
	{ 0 },
};

static int parse(struct command_line *line, int argc, char **argv)
{
	struct stat_options *options = &line->options;
	struct target_options *target = &options->counters.target;
#define COUNTING_GROUPS(output_specs)                                                              \
	{                                                                                          \
		target_options_group(target), thread_option(target), { NULL, timing_specs, line }, \
			{ "Counters", event_specs, line }, { "Rows", grouping_specs, line },       \
			{ "Output", output_specs, line }, { NULL, table_specs, line },             \
			{ NULL, cli_output_options(line->cli).specs, line->cli },                  \
			{ NULL, display_specs, line }, perf_stat_options(), { 0 },                 \
	}
	const struct option_group live[] = COUNTING_GROUPS(log_specs);
	const struct option_group record[] = COUNTING_GROUPS(file_specs);
	const struct option_group report[] = {
		input_option(&options->input),
		{ "Rows", grouping_specs, line },
		cli_output_options(line->cli),
		{ NULL, log_specs, line },
		{ NULL, display_specs, line },
		perf_stat_options(),
		{ 0 },
	};
	const struct option_form forms[] = {
		[STAT_LIVE] = { NULL, live, OPERANDS_COMMAND },
		[STAT_RECORD] = { "record", record, OPERANDS_COMMAND },
		[STAT_REPORT] = { "report", report, OPERANDS_NONE },
		{ 0 },
	};
	struct parsed_options parsed;
	int ret = cli_parse_forms(line->cli, forms, argc, argv, &parsed);

	options->mode = (enum stat_mode)parsed.form;
	cli_set_command(line->cli, target, parsed.operands);
	return ret;
}

static int settle_display(struct command_line *line)
{
	struct stat_display_options *display = &line->options.display;
	const struct counter_style *style = &display->style;
	struct cli *cli = line->cli;

	if (!!style->separator + style->json_lines + (cli->format != FORMAT_TEXT) > 1)
		return error_usage(&cli->err,
				   "-x, -j and --format each choose a format: give one of them");
	if (display->log && line->has_log_fd)
		return error_usage(
			&cli->err,
			"-o and --log-fd both say where the result goes: give one of them");
	if (style->lists_runs && cli->format == FORMAT_CSV)
		return error_usage(&cli->err, "for CSV, --table takes: " TABLES);
	if (style->lists_runs && line->options.runs == 1)
		return error_usage(&cli->err, "--table is for -r, or for --format csv");
	for (enum grouping grouping = GROUP_TOTAL; grouping <= GROUP_THREAD; grouping++) {
		if (!line->groupings[grouping])
			continue;
		if (display->grouping)
			return error_usage(&cli->err,
					   "choose one of -A, --total and the --per- options");
		display->grouping = grouping;
	}
	return cli_check_table(cli, TABLES);
}

static int check_grouping(struct cli *cli, const struct target_options *target,
			  enum grouping grouping)
{
	bool by_cpus = target->all_cpus || target->cpus.count || target->cgroup;
	enum target_kind kind = target_options_kind(target);

	if (grouping == GROUP_THREAD && kind != TARGET_PROCESSES && kind != TARGET_MACHINE)
		return error_usage(
			&cli->err,
			"--per-thread is for threads that already run: name them with -p, or all with -a");
	if (grouping > GROUP_TOTAL && grouping != GROUP_THREAD && !by_cpus)
		return error_usage(
			&cli->err,
			"counts can be split by CPU, core, socket or node only if they are taken by CPU: add -a, -C or -G");
	return 0;
}

static bool writes_to_stdout(const char *path)
{
	return path && string_equal(path, "-");
}

static int check_counting(struct cli *cli, const struct stat_options *options)
{
	const struct counter_session_options *counters = &options->counters;
	const char *mistake = NULL;

	if (writes_to_stdout(counters->output) && isatty(STDOUT_FILENO))
		mistake =
			"a recording is not written to a terminal: pipe it, or name a file with -o";
	else if (options->runs != 1 && options->mode == STAT_RECORD)
		mistake = "a recording holds one run: leave out -r, or leave out 'record'";
	else if (options->runs != 1 && counters->interval_ns)
		mistake = "-r gives the mean of whole runs: leave out -r or -I";
	else if (!options->runs && cli->format != FORMAT_TEXT)
		mistake =
			"-r 0 prints a result for each run, so it takes -x or -j in place of --format";
	else if (counters->counts_nothing && options->mode == STAT_RECORD)
		mistake = "-n leaves nothing to record: use -e duration_time,user_time,system_time";
	else if (counters->interval_limit && !counters->interval_ns)
		mistake = "--interval-count is for -I: add the interval";
	return mistake ? error_usage(&cli->err, "%s", mistake)
		       : check_grouping(cli, &counters->target, options->display.grouping);
}

static int settle_counting(struct cli *cli, struct stat_options *options)
{
	struct counter_session_options *counters = &options->counters;
	struct stat_display_options *display = &options->display;
	struct target_options *target = &counters->target;
	bool is_for_programs = cli->format != FORMAT_TEXT || display->style.separator ||
			       display->style.json_lines || writes_to_stdout(display->log);

	if (options->mode == STAT_RECORD && !counters->output)
		counters->output = DEFAULT_RECORDING;
	/* As with perf. */
	target->all_cpus |= !target->command && target_options_kind(target) != TARGET_PROCESSES &&
			    !target->cgroup;
	if (writes_to_stdout(counters->output) && stat_display_uses_stdout(display))
		display->is_silent = true;
	target->stdout_to_stderr = writes_to_stdout(counters->output) ||
				   (is_for_programs && stat_display_uses_stdout(display));
	display->style.cgroup = target->cgroup;
	counters->argv = cli->argv;
	counters->keeps_privileges = options->runs != 1;
	counters->by_thread = display->grouping == GROUP_THREAD;
	counters->aggregation = display->grouping == GROUP_CPU	    ? STAT_BY_CPU
				: display->grouping == GROUP_SOCKET ? STAT_BY_SOCKET
								    : STAT_IN_TOTAL;
	return check_counting(cli, options);
}

/* perf takes these before "report" too, and they cannot change what a file holds. */
static void warn_of_counting_options(struct cli *cli, const struct stat_options *options)
{
	const struct counter_session_options *counters = &options->counters;
	const struct target_options *target = &counters->target;

	if (counters->events.count || counters->level || counters->interval_ns ||
	    options->runs != 1 || target->cpus.count || target->cgroup || target->delay_ns ||
	    target->duration_ns || target->no_inherit ||
	    target_options_kind(target) == TARGET_PROCESSES)
		cli_say(cli,
			"warning: a report shows all that was recorded, so options that choose what to count have no effect");
}

int stat_options_parse(struct cli *cli, struct stat_options *options, int argc, char **argv)
{
	struct command_line line = { { .runs = 1, .display.log_fd = STDOUT_FILENO }, cli };
	int ret = parse(&line, argc, argv);

	ret = ret ? ret : settle_display(&line);
	if (!ret && line.options.mode == STAT_REPORT)
		warn_of_counting_options(cli, &line.options);
	else if (!ret)
		ret = settle_counting(cli, &line.options);
	*options = line.options;
	return ret;
}

void stat_options_free(struct stat_options *options)
{
	vec_free(&options->counters.events);
	target_options_free(&options->counters.target);
}
