#include "features/stat/live.h"
#include "options/input.h"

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

static int report(struct cli *cli, const struct stat_options *options)
{
	struct stat_display display;
	struct recording recording;
	struct model model = { 0 };
	int ret = input_open(cli, &recording, options->input, NULL);

	stat_display_init(&display, cli, &options->display);
	ret = ret ? ret
		  : stat_display_begin_run(&display, &recording.session, &recording.events,
					   &recording.machine);
	ret = ret ? ret : model_init(&model, &recording, (struct time_span){ 0 });
	ret = ret ? ret
		  : model_add(&model, (struct consumer){ &display.values, .record = take_record });
	ret = ret ? ret : input_replay(cli, &model);
	if (!ret && !display.values.rounds)
		ret = explain_no_counts(cli, &recording);
	ret = ret ? ret : stat_display_end_run(&display, true, (struct cpu_time){ 0 });
	ret = ret ? ret : stat_display_print(&display, &recording);
	ret = ret ? ret : input_exit_code(&recording);
	stat_display_free(&display);
	model_free(&model);
	recording_close(&recording);
	return ret;
}

static int run(struct cli *cli, int argc, char **argv)
{
	struct stat_options options;
	int ret = stat_options_parse(cli, &options, argc, argv);

	if (!ret)
		ret = options.mode == STAT_REPORT ? report(cli, &options)
						  : stat_count_live(cli, &options);
	stat_options_free(&options);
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
		"memtype stat -r 10 -d -- ./app\n"
		"sudo memtype stat record -a -I 1000 --duration 1m\n"
		"sudo memtype stat report --per-node\n"
		"sudo memtype stat -e kmem:mm_page_alloc -x, -p \"$(pidof mysqld)\" --duration 10",
	.run = run,
};
