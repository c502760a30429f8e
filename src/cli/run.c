#include <sys/stat.h>

#include "cli/report.h"
#include "machine/privilege.h"
#include "options/perf_options.h"
#include "options/record_options.h"

#define TABLES                                                                                          \
	"types, regions, nodes, rows, locality, tiers, counted.cpus, timer.outcomes, latency, levels, " \
	"residency, snapshot.processes, snapshot.process_types, snapshot.mappings, "                    \
	"snapshot.open_files, snapshot.cgroup_nodes, slab.types, page.types"

/* Prefers the exit code of a command that failed, since that explains an empty report. */
static int exit_code_of(struct cli *cli, int command_code, int report_result)
{
	if (report_result == -ENODATA && command_code)
		cli_say(cli, "%s", cli->err.message);
	else if (report_result < 0)
		return report_result;
	return cli->has_workload ? command_code : report_result;
}

static int record_and_report(struct cli *cli, struct record_options *record,
			     const struct report_options *report)
{
	const struct recording_options reading = { .iomem_path = report->map.iomem };
	struct record_result result;
	struct recording recording;
	int ret;

	/* The report may have to read other users' programs for their symbols, or --iomem. */
	if (report->by || report->filters.count || report->map.iomem || cli->format == FORMAT_HTML)
		record->keep_privileges = PRIVILEGE(CAP_DAC_READ_SEARCH);
	ret = recorder_run_and_open(record, &cli->root, &reading, &recording, &result, &cli->err);
	ret = ret ? record_failed(cli, &result, ret)
		  : exit_code_of(cli, result.exit_code, report_print(cli, &recording, report));
	recording_close(&recording);
	return ret;
}

/* Checks --iomem before the workload runs, unless it is a pipe, which cannot be read twice. */
static int check_map(struct cli *cli, const struct map_options *map)
{
	struct live_map given;
	struct stat status;
	int ret;

	if (!map->iomem || string_equal(map->iomem, "-") ||
	    (stat(map->iomem, &status) == 0 && S_ISFIFO(status.st_mode)))
		return 0;
	ret = live_map_read(cli, &given, map);
	live_map_free(&given);
	return ret;
}

static int run(struct cli *cli, int argc, char **argv)
{
	struct record_options record = { 0 };
	struct report_options report = { 0 };
	const struct option_group groups[] = {
		target_options_group(&record.target),
		thread_option(&record.target),
		no_inherit_option(&record.target),
		sampling_options_group(&record),
		record_file_options_group(&record),
		record_extras_group(&record),
		report_options_group(&report),
		override_options(&record.overrides),
		iomem_option(&report.map),
		cli_output_options(cli),
		perf_record_options(&record),
		{ 0 },
	};
	char **command;
	int ret = cli_parse(cli, groups, OPERANDS_COMMAND, argc, argv, &command);

	ret = ret ? ret : record_options_settle(cli, &record, command);
	ret = ret ? ret : report_options_settle(cli, &report);
	ret = ret ? ret : cli_check_table(cli, TABLES);
	ret = ret ? ret : check_map(cli, &report.map);
	ret = ret ? ret : record_and_report(cli, &record, &report);
	record_options_free(&record);
	report_options_free(&report);
	return ret;
}

const struct command run_command = {
	.name = "run",
	.summary = "show which kind of memory a command loads from",
	.usage = "run [OPTIONS] -- COMMAND [ARGUMENT...]\n"
		 "run [OPTIONS] -p PIDS | -G CGROUP | -C CPUS | -a",
	.description = "Records and reports in one step. The recording is kept only with -o.",
	.examples = "sudo memtype run -- ./app\n"
		    "sudo memtype run --user postgres --by mapping,type -- pgbench -T 60\n"
		    "sudo memtype run -p \"$(pidof redis-server)\" --duration 30 --format json",
	.has_html = true,
	.run = run,
};
