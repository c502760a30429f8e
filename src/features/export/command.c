#include "features/export/export.h"

#include <libgen.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "options/record_options.h"

#define DEFAULT_WINDOW (10 * NS_PER_SEC)
#define DEFAULT_INTERVAL (60 * NS_PER_SEC)
#define INTERVAL_MAX (UINT64_C(86400) * NS_PER_SEC)
#define DEFAULT_TOP 10
#define DEFAULT_DEPTH 2 /* a systemd service */
#define DEPTH_MAX 16
#define SUFFIX ".prom"

#define MEMBER(name) offsetof(struct export_options, name)

static int set_top(void *member, const char *argument, struct error *err)
{
	if (parse_u64(argument, member) || *(uint64_t *)member > METRICS_TOP_MAX)
		return error_usage(err, "'%s' is not a number from 0 to %d", argument,
				   METRICS_TOP_MAX);
	return 0;
}

static int set_depth(void *member, const char *argument, struct error *err)
{
	if (option_count(member, argument, err) || *(uint64_t *)member > DEPTH_MAX)
		return error_usage(err, "'%s' is not a number from 1 to %d", argument, DEPTH_MAX);
	return 0;
}

static const struct option_spec export_specs[] = {
	{ 'o', "output", "FILE", "keep rewriting this file (default: print one window)",
	  option_string, MEMBER(output) },
	{ 0, "duration", "TIME", "sample for this long in each interval (10s)", option_duration,
	  MEMBER(record.target.duration_ns) },
	{ 0, "interval", "TIME", "take one window in this time (1m)", option_duration,
	  MEMBER(interval_ns) },
	{ 0, "once", NULL, "stop after one window", option_flag, MEMBER(once) },
	{ 0, "top", "COUNT", "cgroups to name by samples, and as many by bytes (10)", set_top,
	  MEMBER(metrics.top) },
	{ 0, "depth", "LEVELS", "deeper cgroups count towards their ancestor (2)", set_depth,
	  MEMBER(metrics.depth) },
	{ 0, "no-residency", NULL, "do not count the target's resident bytes", option_flag,
	  MEMBER(record.no_residency) },
	{ 0, "plan", NULL, "also give the DRAM that each service needs, as plan does", option_flag,
	  MEMBER(metrics.with_plan) },
	{ 'i', "input", "FILE", "export a recording, and sample nothing", option_string,
	  MEMBER(input) },
	{ 0 },
};

static const struct option_spec pause_specs[] = {
	{ 0, "max-pause", "TIME", "for which measuring may stop a process's faults (100ms)",
	  option_duration, MEMBER(record.max_pause_ns) },
	{ 0 },
};

static const struct option_spec target_specs[] = {
	{ 'a', "all-cpus", NULL, "the whole machine (the default)", option_flag,
	  MEMBER(record.target.all_cpus) },
	{ 'p', "pid", "PIDS", "running processes, until they have ended", option_ids,
	  MEMBER(record.target.pids) },
	{ 0, "tree", NULL, "with -p, also their descendants", option_flag,
	  MEMBER(record.target.tree) },
	{ 'G', "cgroup", "CGROUP", "a cgroup, by its path or its systemd unit", option_string,
	  MEMBER(record.target.cgroup) },
	{ 0 },
};

static bool asks_to_sample(const struct export_options *options)
{
	const struct record_options *record = &options->record;

	return record->target.all_cpus || record->target.pids.count || record->target.tree ||
	       record->target.cgroup || record->target.duration_ns || options->interval_ns ||
	       record->source || record->access || record->min_latency || record->events.count ||
	       record->period || record->frequency || record->max_pause_ns;
}

static int settle_plan(struct cli *cli, struct export_options *options)
{
	struct plan_request *request = &options->metrics.request;
	const struct tier_request *tier = &request->tier;

	if (!options->metrics.with_plan &&
	    (!isnan(request->slowdown) || tier->name || latency_is_given(tier->latency) ||
	     tier->bandwidth || options->record.max_pause_ns))
		return error_usage(
			&cli->err,
			"--slowdown, --max-pause and the slow tier are for sizing: add --plan");
	if (isnan(request->slowdown))
		request->slowdown = PLAN_SLOWDOWN_DEFAULT;
	return 0;
}

static int settle_live(struct cli *cli, struct export_options *options)
{
	struct target_options *target = &options->record.target;

	if (options->map.iomem)
		return error_usage(&cli->err, "--iomem is for a recording: add -i FILE");
	if (options->interval_ns && options->once)
		return error_usage(
			&cli->err,
			"--interval is for rewriting a file: give -o FILE, and no --once");
	if (options->record.events.count > 1)
		return error_usage(&cli->err, "export takes one measurement: give one -e");
	if (!options->interval_ns)
		options->interval_ns = MAX_OF(DEFAULT_INTERVAL, target->duration_ns);
	if (!target->duration_ns)
		target->duration_ns = MIN_OF(DEFAULT_WINDOW, options->interval_ns);
	if (target->duration_ns > options->interval_ns || options->interval_ns > INTERVAL_MAX)
		return error_usage(
			&cli->err,
			"--duration must fit in --interval, and that may be at most 24h");
	options->record.for_plan = options->metrics.with_plan;
	target->all_cpus |= !target->pids.count && !target->cgroup;
	vec_foreach(override, &options->map.overrides)
		if (vec_append(&options->record.overrides, *override))
			return -ENOMEM;
	return record_options_settle(cli, &options->record, NULL);
}

/* The file is replaced by a rename, which must not hit a device, a link or a folder. */
static int check_output(struct cli *cli, const char *path)
{
	size_t length = strlen(path);
	char folder[PATH_MAX];
	struct stat status;

	if (string_equal(path, "-"))
		return 0;
	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return error_usage(&cli->err,
				   "%s is not a regular file: name one such as memtype" SUFFIX
				   ", or - for standard output",
				   path);
	string_copy(folder, sizeof(folder), path);
	if (euidaccess(dirname(folder), W_OK | X_OK))
		return error_system(&cli->err, errno, "cannot write in the folder of %s", path);
	if (length < strlen(SUFFIX) || !string_equal(path + length - strlen(SUFFIX), SUFFIX))
		cli_say(cli, "warning: node_exporter reads only files whose names end in " SUFFIX);
	return 0;
}

static int run(struct cli *cli, int argc, char **argv)
{
	struct export_options options = { .output = "-",
					  .metrics = { DEFAULT_TOP, DEFAULT_DEPTH,
						       .request = PLAN_REQUEST_INIT } };
	const struct option_group groups[] = {
		{ "Export", export_specs, &options },
		plan_limit_options(&options.metrics.request),
		{ NULL, pause_specs, &options },
		{ "Target", target_specs, &options },
		sampling_options_group(&options.record),
		override_options(&options.map.overrides),
		iomem_option(&options.map),
		{ 0 },
	};
	int ret = cli_parse(cli, groups, OPERANDS_NONE, argc, argv, NULL);

	options.once |= string_equal(options.output, "-");
	if (!ret && options.input && asks_to_sample(&options))
		ret = error_usage(
			&cli->err,
			"-i exports a recording as it is: leave out the options for sampling");
	ret = ret ? ret : settle_plan(cli, &options);
	ret = ret || options.input ? ret : settle_live(cli, &options);
	ret = ret ? ret : check_output(cli, options.output);
	if (!ret)
		ret = options.input ? export_file(cli, &options) : export_live(cli, &options);
	record_options_free(&options.record);
	vec_free(&options.map.overrides);
	return ret;
}

const struct command export_command = {
	.name = "export",
	.summary = "keep a file of metrics for Prometheus up to date",
	.usage = "export [OPTIONS] [-a | -p PIDS | -G CGROUP]\n"
		 "export [OPTIONS] -i FILE",
	.description =
		"Samples for a part of every interval, and rewrites a file for node_exporter's textfile\n"
		"collector: capacity, residency, kernel memory, accesses and the hot set, by memory type\n"
		"and by cgroup. It opens no port.",
	.examples =
		"sudo memtype export\n"
		"sudo memtype export -o /var/lib/prometheus/node-exporter/memtype.prom\n"
		"sudo memtype export --plan --slowdown 2 --duration 30s --interval 5m -o need.prom",
	.run = run,
};
