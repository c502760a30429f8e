#include <unistd.h>

#include "features/top/top.h"
#include "features/top/view_top.h"
#include "options/input.h"
#include "options/record_options.h"

#define DEFAULT_WINDOW (3 * NS_PER_SEC)
#define WINDOW_MIN (50 * NS_PER_MS)
#define SCAN_REST_FACTOR 20 /* see struct watch */
#define OPTION(member) offsetof(struct top_options, member)

static int set_order(void *member, const char *argument, struct error *err)
{
	enum top_order *order = member;

	for (*order = 0; *order < TOP_ORDERS; ++*order)
		if (string_equal(argument, top_order_names[*order]))
			return 0;
	return error_usage(err, "'%s' is not one of share, slow, resident, name, pid", argument);
}

static int set_cgroups(void *member, const char *argument, struct error *err)
{
	*(enum top_list *)member = LIST_CGROUPS;
	return 0;
}

static int parse(struct cli *cli, struct top_options *options, int argc, char **argv)
{
	static const struct option_spec target[] = {
		{ 'p', "pid", "PIDS", "only these processes and their descendants", option_ids,
		  OPTION(record.target.pids) },
		{ 'G', "cgroup", "CGROUP", "only this cgroup, by its path or its systemd unit",
		  option_string, OPTION(record.target.cgroup) },
		{ 0 },
	};
	static const struct option_spec display[] = {
		{ 'd', "delay", "TIME", "sample for this long for each frame (3s)", option_duration,
		  OPTION(window_ns) },
		{ 'b', "batch", NULL, "print the frames, with no live screen", option_flag,
		  OPTION(is_batch) },
		{ 'n', "iterations", "COUNT", "stop after this many frames", option_count,
		  OPTION(frames) },
		{ 0, "cgroups", NULL, "list cgroups in place of processes", set_cgroups,
		  OPTION(choice.list) },
		{ 0, "sort", "ORDER", "share, slow, resident, name or pid", set_order,
		  OPTION(choice.order) },
		{ 0, "filter", "TEXT", "only rows with this in their name or cgroup, or this pid",
		  option_string, OPTION(choice.filter) },
		{ 0, "limit", "ROWS", "with -b, print this many rows (20 in text, else all)",
		  option_count, OPTION(limit) },
		{ 0 },
	};
	const struct option_group groups[] = {
		{ "Target", target, options },
		{ "Display", display, options },
		sampling_options_group(&options->record),
		override_options(&options->record.overrides),
		cli_output_options(cli),
		{ 0 },
	};
	int ret = cli_parse(cli, groups, OPERANDS_NONE, argc, argv, NULL);

	return ret ? ret : cli_check_table(cli, TOP_TABLES);
}

static int settle(struct cli *cli, struct top_options *options)
{
	struct target_options *target = &options->record.target;
	const char *term = getenv("TERM");

	if (options->window_ns < WINDOW_MIN)
		return error_usage(&cli->err,
				   "-d is too short to sample anything: give 50ms or more");
	if (target->cgroup && !*target->cgroup)
		return error_usage(&cli->err, "-G needs the name of a cgroup");
	target->tree = target->pids.count;
	target->all_cpus = !target->pids.count && !target->cgroup;
	options->is_batch |= cli->format != FORMAT_TEXT || !isatty(STDIN_FILENO) ||
			     !isatty(STDOUT_FILENO) || !term || string_equal(term, "dumb");
	options->record.is_quiet = options->record.no_remaps = true;
	return record_options_settle(cli, &options->record, (char *[]){ NULL });
}

static int run(struct cli *cli, int argc, char **argv)
{
	struct top_options options = { .window_ns = DEFAULT_WINDOW };
	struct watch watch = { &cli->root, &options.record, SCAN_REST_FACTOR };
	int ret = parse(cli, &options, argc, argv);

	ret = ret ? ret : settle(cli, &options);
	if (!ret)
		ret = options.is_batch ? top_print_frames(cli, &options, &watch)
				       : top_show_screen(cli, &options, &watch);
	/* A target that was missing from the start is a failure. */
	if (ret == -ESRCH && watch.has_begun) {
		cli_say(cli, "the processes have ended");
		ret = EXIT_DONE;
	} else if (ret == -ECANCELED && !cli->printed_help) {
		ret = EXIT_DONE;
	}
	watch_free(&watch);
	record_options_free(&options.record);
	return ret;
}

const struct command top_command = {
	.name = "top",
	.summary = "who is using which memory right now",
	.usage = "top [-p PIDS | -G CGROUP] [-d TIME] [-b] [-n COUNT] [OPTION...]",
	.description =
		"Shows each type of memory's use and share of the sampled accesses, the kernel's\n"
		"promotions and demotions, and each process's or cgroup's resident bytes and\n"
		"share by type. The last line of the screen lists its keys.",
	.examples = "sudo memtype top\n"
		    "sudo memtype top -G postgresql.service --sort slow\n"
		    "sudo memtype top -b -n 1 -d 10 --format json",
	.run = run,
};
