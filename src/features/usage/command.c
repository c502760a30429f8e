#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/scan/residency_scan.h"
#include "capture/target/target.h"
#include "features/usage/view_usage.h"
#include "machine/privilege.h"
#include "machine/proc/process.h"
#include "options/input.h"

/* Rows of processes, and of mappings, in text. The first two fit a screen with three types. */
#define BRIEF_ROWS 6
#define BRIEF_ROWS_OF_ONE_PROCESS 12
#define VERBOSE_ROWS 20
#define INTERVAL_MIN (10 * NS_PER_MS)
#define TABLES                                                                                      \
	"types, nodes, filesystems, processes, process_types, mappings, open_files, cgroup_nodes, " \
	"growth.trends, growth.readings, growth.type_readings"

struct usage_options {
	struct idlist pids;
	bool tree;
	const char *cgroup;
	bool all;
	uint64_t limit;
	uint64_t scan_limit;
	uint64_t interval_ns;
	uint64_t duration_ns;
	struct map_options map;
};

struct usage_run {
	struct cli *cli;
	struct usage_options options;
	struct live_map live;
	struct usage usage;
};

#define MEMBER(name) offsetof(struct usage_options, name)

static const struct option_spec target_specs[] = {
	{ 'p', "pid", "PIDS", "what these processes have resident", option_ids, MEMBER(pids) },
	{ 0, "tree", NULL, "with -p, also their descendants", option_flag, MEMBER(tree) },
	{ 'G', "cgroup", "CGROUP", "the same for a cgroup, with its page cache", option_string,
	  MEMBER(cgroup) },
	{ 'a', "all", NULL, "the same for every process", option_flag, MEMBER(all) },
	{ 0, "limit", "N", "list the N largest processes and mappings (in text, what fits)",
	  option_count, MEMBER(limit) },
	{ 0, "scan-limit", "SIZE", "with more than this resident, read a sample (default 64G)",
	  option_size, MEMBER(scan_limit) },
	{ 0 },
};

static const struct option_spec watch_specs[] = {
	{ 'I', "interval", "T", "read the counters this often, and judge kernel growth",
	  option_duration, MEMBER(interval_ns) },
	{ 0, "duration", "T", "stop after this long, and not only at Ctrl-C", option_duration,
	  MEMBER(duration_ns) },
	{ 0 },
};

static int count_targets(const struct usage_options *options)
{
	return !!options->pids.count + !!options->cgroup + options->all;
}

static int check_options(const struct usage_options *options, struct error *err)
{
	if (count_targets(options) > 1)
		return error_usage(err, "give only one of -p, -G and -a");
	if (options->tree && !options->pids.count)
		return error_usage(err, "--tree is for -p: add -p PIDS");
	if (options->interval_ns && count_targets(options))
		return error_usage(err,
				   "-I watches the whole machine, so it takes no -p, -G or -a");
	if (options->duration_ns && !options->interval_ns)
		return error_usage(err, "--duration is for -I, as in: -I 1s --duration 1m");
	if (options->interval_ns && options->interval_ns < INTERVAL_MIN)
		return error_usage(err, "-I must be at least 10ms");
	if (options->duration_ns && options->interval_ns > options->duration_ns)
		return error_usage(
			err, "-I is %s, which is longer than --duration; a bare number is seconds",
			format_duration(options->interval_ns).text);
	return 0;
}

/* A thread's number stands for its process. */
static int find_processes(struct cli *cli, const struct idlist *given, struct idlist *pids)
{
	vec_foreach(id, given) {
		struct process_status status;
		int ret = process_status_read(&status, &cli->root, *id);

		if (ret == -ESRCH)
			return error_set(&cli->err, ESRCH, "there is no process %d", *id);
		if (ret || idlist_add(pids, status.pid))
			return -ENOMEM;
	}
	return 0;
}

static bool show_scan(void *context, uint64_t bytes)
{
	struct cli *cli = context;
	char text[80];

	if (cli->progress.show) {
		snprintf(text, sizeof(text), "scanned %s", format_size(bytes).text);
		progress_show(&cli->progress, text);
	}
	return true;
}

static int scan(struct usage_run *run)
{
	const struct usage_options *options = &run->options;
	struct cli *cli = run->cli;
	struct residency *residency = &run->usage.residency;
	char cgroup_path[PATH_MAX];
	struct idlist pids = { 0 };
	struct residency_request request = {
		.root = &cli->root,
		.machine = &run->live.machine,
		.map = &run->live.map,
		.pids = options->pids.count ? &pids : NULL,
		.cgroup_path = options->cgroup ? cgroup_path : NULL,
		.exact_bytes = options->scan_limit,
		.goes_on = show_scan,
		.context = cli,
	};
	int ret = options->cgroup ? cgroup_find(&cli->root, options->cgroup, cgroup_path, &cli->err)
				  : find_processes(cli, &options->pids, &pids);

	if (!ret && options->tree)
		ret = process_tree_extend(&pids, &cli->root);
	if (!ret)
		ret = residency_scan(residency, &request, &cli->err);
	if (!ret && !residency->processes.count && residency->denied_processes)
		ret = privilege_explain(&cli->err, PRIVILEGES_PAGEMAP,
					"reading another user's process");
	if (!ret && !residency->processes.count && !options->cgroup)
		ret = error_set(
			&cli->err, ESRCH,
			"no process has memory to scan: it has ended, or is a kernel thread");
	if (!ret && options->cgroup)
		buffer_add_string(&run->usage.target, cgroup_path);
	idlist_format(&pids, &run->usage.target);
	vec_free(&pids);
	if (!ret)
		ret = buffer_status(&run->usage.target);
	return ret ? ret : residency_rows_build(&run->usage.rows, residency);
}

static int take_reading(struct usage_run *run, struct memory_stats *stats)
{
	struct cli *cli = run->cli;
	struct buffer line = { 0 };
	int ret = memory_stats_read_with_zones(stats, &cli->root, run->live.machine.page_size,
					       &cli->err);

	if (!ret)
		ret = kernel_history_add(&run->usage.history, monotonic_ns(), stats,
					 &run->live.map);
	if (ret || cli->format != FORMAT_TEXT)
		return ret;
	view_kernel_trend_line(&run->usage.history, &line);
	ret = cli_write(cli, &line);
	buffer_free(&line);
	return ret;
}

/* The signals stay blocked afterwards, so that a second Ctrl-C cannot cut the result short. */
static int follow_kernel_memory(struct usage_run *run)
{
	const struct usage_options *options = &run->options;
	uint64_t interval = options->interval_ns, elapsed = 0;
	uint64_t length = options->duration_ns ? options->duration_ns : UINT64_MAX;
	struct memory_stats stats = { 0 };
	sigset_t signals = target_stop_signals();
	int ret;

	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (!options->duration_ns)
		cli_say(run->cli, "reading every %s; Ctrl-C gives the verdict",
			format_duration(interval).text);
	for (ret = take_reading(run, &stats); !ret && elapsed < length;) {
		uint64_t due =
			MIN_OF(add_saturating(elapsed - elapsed % interval, interval), length);

		if (sleep_until_signal(add_saturating(run->usage.history.started, due), &signals))
			break;
		ret = take_reading(run, &stats);
		elapsed = kernel_history_duration(&run->usage.history);
	}
	memory_stats_free(&stats);
	if (!ret && run->cli->format == FORMAT_TEXT)
		file_write(STDOUT_FILENO, "\n", 1); /* a failure shows when the result is written */
	return ret ? ret : tiering_activity_read(&run->usage.tiering, &run->cli->root);
}

static const char *target_kind(const struct usage_options *options)
{
	if (options->cgroup)
		return target_kind_name(TARGET_CGROUP);
	if (options->pids.count)
		return target_kind_name(TARGET_PROCESSES);
	return options->all ? target_kind_name(TARGET_MACHINE) : NULL;
}

static size_t row_limit(const struct usage_run *run)
{
	if (run->options.limit)
		return run->options.limit;
	if (run->cli->format != FORMAT_TEXT)
		return SIZE_MAX;
	if (run->cli->verbose)
		return VERBOSE_ROWS;
	return run->usage.residency.processes.count > 1 ? BRIEF_ROWS : BRIEF_ROWS_OF_ONE_PROCESS;
}

static int measure(struct usage_run *run)
{
	struct usage *usage = &run->usage;
	struct cli *cli = run->cli;
	int ret = live_map_read(cli, &run->live, &run->options.map);
	struct doc doc;

	usage->map = &run->live.map;
	usage->target_kind = target_kind(&run->options);
	ret = ret ? ret : tiering_activity_read(&usage->tiering, &cli->root);
	if (!ret && usage->target_kind)
		ret = scan(run);
	if (!ret && run->options.interval_ns)
		ret = follow_kernel_memory(run);
	if (!ret)
		ret = capacity_read(&usage->capacity, &cli->root, &run->live.machine, usage->map,
				    &cli->err);
	ret = ret ? ret : resident_types_list(&usage->types, usage->map, &usage->residency);
	if (!ret) {
		usage->limit = row_limit(run);
		tiering_activity_finish(&usage->tiering, usage->map, run->live.machine.page_size);
		view_usage(
			doc_init(&doc, "Memory usage", usage->history.taken ? "readings" : "types"),
			usage);
		ret = cli_print(cli, &doc);
	}
	kernel_history_free(&usage->history);
	vec_free(&usage->types);
	residency_rows_free(&usage->rows);
	residency_free(&usage->residency);
	buffer_free(&usage->target);
	capacity_free(&usage->capacity);
	live_map_free(&run->live);
	return ret;
}

static int run_usage(struct cli *cli, int argc, char **argv)
{
	struct usage_run run = { .cli = cli };
	const struct option_group groups[] = {
		{ "Resident memory", target_specs, &run.options },
		{ "Over time", watch_specs, &run.options },
		override_options(&run.options.map.overrides),
		cli_output_options(cli),
		{ 0 },
	};
	int ret = cli_parse(cli, groups, OPERANDS_NONE, argc, argv, NULL);

	if (!ret)
		ret = check_options(&run.options, &cli->err);
	if (!ret && run.options.interval_ns)
		ret = cli_check_table(cli, TABLES);
	if (!ret)
		ret = measure(&run);
	vec_free(&run.options.pids);
	vec_free(&run.options.map.overrides);
	return ret;
}

const struct command usage_command = {
	.name = "usage",
	.summary = "show installed, used and resident bytes of each memory type",
	.usage = "usage [-p PIDS | -G CGROUP | -a] [OPTIONS]\n"
		 "usage -I INTERVAL [--duration T] [OPTIONS]",
	.description =
		"Shows how much memory of each type is installed, online, used and free. For processes\n"
		"or a cgroup it adds what they have resident, DAX mappings included. It takes no samples.",
	.examples = "sudo memtype usage\n"
		    "sudo memtype usage -p \"$(pgrep -d, postgres)\"\n"
		    "sudo memtype usage -G system.slice/redis.service\n"
		    "sudo memtype usage -I 5s --duration 10m",
	.run = run_usage,
};
