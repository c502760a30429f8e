#include "features/stat/live.h"

#include <unistd.h>

#include "base/file.h"

struct runs {
	struct cli *cli;
	const struct stat_options *options;
	struct stat_display display;
	uint64_t begun;
	bool is_interrupted;
	int exit_code; /* of the last run's command */
};

/* The command of --pre or --post runs just like the measured one. */
static int run_shell(struct runs *runs, const char *option, const char *text)
{
	const struct target_options *measured = &runs->options->counters.target;
	char *command[] = { "/bin/sh", "-c", (char *)text, NULL };
	struct target_options options = { .user = measured->user,
					  .stdout_to_stderr = measured->stdout_to_stderr };
	struct host host = { .root = &runs->cli->root };
	struct error *err = &runs->cli->err;
	struct target target;
	int ret, exit_code;

	if (!text || runs->is_interrupted)
		return 0;
	cli_set_command(runs->cli, &options, command);
	ret = target_prepare(&target, &options, &host, err);
	ret = ret ? ret : target_start(&target, err);
	if (!ret)
		target_wait(&target, -1, UINT64_MAX);
	exit_code = target_finish(&target);
	target_free(&target);
	runs->is_interrupted = target.interruption;
	if (ret || !exit_code || runs->is_interrupted)
		return ret;
	return error_set(err, ECANCELED, "the command of %s exited with %d", option, exit_code);
}

static int read_rounds(struct runs *runs, struct counter_session *counters)
{
	struct stat_display *display = &runs->display;
	struct error *err = &runs->cli->err;
	int ret = stat_display_begin_run(display, &counters->session, &counters->events,
					 &counters->host.machine);

	ret = ret ? ret : counter_values_add_records(&display->values, &counters->records);
	ret = ret ? ret : counter_session_start(counters, err);
	while (!ret && !counters->is_over) {
		ret = counter_session_next(counters, err);
		ret = ret ? ret : counter_values_add_records(&display->values, &counters->records);
	}
	if (ret || runs->options->display.is_silent)
		cli_say_notes(runs->cli, &counters->notes);
	notes_add_all(&display->doc.notes, &counters->notes);
	return ret;
}

static int end_run(struct runs *runs, const struct counter_session *counters)
{
	struct stat_display *display = &runs->display;
	/* A run that was cut short would pull the mean down. */
	bool is_kept = !counters->target.interruption || !display->series.elapsed_ns.count;
	/* A recording has no place for these times, and must read back as it was shown. */
	bool has_times = runs->options->mode == STAT_LIVE;

	if (is_kept && runs->options->runs > 1 && counters->target.workload.exit_code > 0)
		notes_add(&display->doc.notes, NOTE_WARNING, "run_failed",
			  "The mean includes runs in which the command exited with %d.",
			  counters->target.workload.exit_code);
	return stat_display_end_run(display, is_kept,
				    has_times ? counters->cpu_time : (struct cpu_time){ 0 });
}

/* The last run's result is printed before we wait for a command to shut down. */
static int count_once(struct runs *runs)
{
	struct cli *cli = runs->cli;
	uint64_t wanted = runs->options->runs;
	struct counter_session counters;
	int ret = counter_session_open(&counters, &runs->options->counters, &cli->root, &cli->err);

	ret = ret ? ret : read_rounds(runs, &counters);
	ret = ret ? ret : end_run(runs, &counters);
	if (!ret && (++runs->begun == wanted || !wanted || counters.target.interruption))
		ret = stat_display_print(&runs->display, NULL);
	runs->exit_code = counter_session_close(&counters);
	runs->is_interrupted = counters.target.interruption;
	if (!counters.target.workload.could_not_run)
		return ret;
	cli_say(cli, "%s", error_message(&cli->err, ret));
	runs->is_interrupted = true;
	return 0;
}

static int run_once(struct runs *runs)
{
	const struct stat_options *options = runs->options;
	int ret = run_shell(runs, "--pre", options->before);

	if (ret || runs->is_interrupted)
		return ret;
	if (options->syncs)
		sync();
	ret = count_once(runs);
	return ret ? ret : run_shell(runs, "--post", options->after);
}

int stat_count_live(struct cli *cli, const struct stat_options *options)
{
	struct runs runs = { cli, options };
	sigset_t signals = target_stop_signals();
	int ret;

	stat_display_init(&runs.display, cli, &options->display);
	/* Between two runs nothing else catches these, and they would end us with no result. */
	if (options->runs != 1)
		sigprocmask(SIG_BLOCK, &signals, NULL);
	do
		ret = run_once(&runs);
	while (!ret && !runs.is_interrupted && !interruption_is_pending() &&
	       runs.begun != options->runs);
	if (!ret && runs.display.series.elapsed_ns.count)
		ret = stat_display_print(&runs.display, NULL);
	if (!ret && !runs.begun && !runs.exit_code)
		ret = error_set(&cli->err, EINTR, "interrupted before anything was counted");
	stat_display_free(&runs.display);
	return ret ? ret : runs.exit_code;
}
