/*
 * Exports a recording, or one live window after another. Each window is recorded into a file with
 * no name and read back like any recording. The watch keeps what must last from one to the next.
 */
#include "features/export/export.h"

#include <signal.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/recorder/watch.h"
#include "capture/scan/cgroup_charges.h"

/* Resident memory is counted again only after this many times what the last count took. */
#define SCAN_REST_FACTOR 50
#define FILE_MODE 0644 /* node_exporter runs as a user of its own */

struct exporter {
	struct cli *cli;
	struct export_options *options;
	bool counts_resident;
	uint64_t windows; /* that have been written */
	struct watch watch;
	struct notes said;
	uint64_t gone_since; /* of a cgroup that is missing; else 0 */
};

static void add_recorded_memory(const struct exporter *exporter, struct metrics *metrics)
{
	const struct residency_history *history = &metrics->model->residency;

	metrics_add_memory(metrics, residency_history_counters(history));
	if (exporter->counts_resident && residency_history_last(history))
		metrics_add_resident(metrics, residency_history_last(history));
}

static int add_live_memory(struct exporter *exporter, struct metrics *metrics)
{
	const struct recording *recording = metrics->recording;
	struct watch *watch = &exporter->watch;
	struct error *err = &exporter->cli->err;
	struct capacity capacity = { 0 };
	int ret = capacity_read(&capacity, watch->root, &recording->machine,
				recording_map(recording, UINT64_MAX), err);

	metrics_add_memory(metrics, &capacity.stats);
	metrics_add_uses(metrics, &capacity);
	capacity_free(&capacity);
	if (!ret && recording->session.target == TARGET_MACHINE && metrics->options.top)
		ret = cgroup_charges_walk(watch->root, metrics->options.depth, metrics_add_charge,
					  metrics);
	if (!ret && exporter->counts_resident)
		ret = watch_update_residency(watch, recording, err);
	if (!ret && watch->residency.has_target)
		metrics_add_resident(metrics, &watch->residency);
	return ret;
}

static int write_metrics(struct cli *cli, const char *path, const struct metrics *metrics)
{
	struct buffer text = { 0 };
	int ret;

	view_metrics(metrics, &text);
	ret = string_equal(path, "-") ? cli_write(cli, &text)
				      : file_replace(path, FILE_MODE, &text, &cli->err);
	buffer_free(&text);
	return ret;
}

/* After the first window, only new kinds of warning are said. With --plan, the file has all. */
static void say_notes(struct exporter *exporter, const struct notes *notes)
{
	struct notes news = { 0 };
	const struct notes *to_say = exporter->windows ? &news : notes;

	vec_foreach(note, &notes->list)
		if (note->level == NOTE_WARNING && !notes_have_like(&exporter->said, note))
			notes_add(&news, note->level, note->code, "%s", note->text);
	cli_say_notes(exporter->cli, to_say);
	notes_add_all(&exporter->said, to_say);
	notes_free(&news);
}

static int export_recording(struct exporter *exporter, struct recording *recording)
{
	const struct export_options *options = exporter->options;
	struct metrics metrics = { 0 };
	struct model model;
	int ret = model_init(&model, recording, (struct time_span){ 0 });

	if (!ret && options->input)
		ret = model_add(&model, (struct consumer){ .needs = NEEDS_RESIDENCY });
	ret = ret ? ret : metrics_replay(&metrics, exporter->cli, &model, &options->metrics);
	if (!ret && options->input)
		add_recorded_memory(exporter, &metrics);
	else if (!ret)
		ret = add_live_memory(exporter, &metrics);
	ret = ret ? ret : metrics_finish(&metrics);
	ret = ret ? ret : write_metrics(exporter->cli, options->output, &metrics);
	if (!ret)
		say_notes(exporter, &metrics.notes);
	exporter->windows += !ret;
	metrics_free(&metrics);
	model_free(&model);
	return ret;
}

int export_file(struct cli *cli, struct export_options *options)
{
	struct exporter exporter = { cli, options, !options->record.no_residency };
	struct recording recording;
	int ret = input_open(cli, &recording, options->input, &options->map);

	ret = ret ? ret : recording_require_addresses(&recording, &cli->err);
	ret = ret ? ret : recording_require_map(&recording, &cli->err);
	ret = ret ? ret : export_recording(&exporter, &recording);
	ret = ret ? ret : input_exit_code(&recording);
	recording_close(&recording);
	notes_free(&exporter.said);
	return ret;
}

/* A service that is stopped has no cgroup. The file then keeps the last window, and its time. */
static int sample_window(struct exporter *exporter)
{
	const char *cgroup = exporter->options->record.target.cgroup;
	struct cli *cli = exporter->cli;
	uint64_t began = monotonic_ns();
	struct recording recording;
	int ret = watch_open_window(&exporter->watch, &recording, &cli->err);
	bool is_gone = ret == -ENOENT && cgroup && exporter->windows;

	ret = ret ? ret : export_recording(exporter, &recording);
	vec_foreach(note, &recording.notes.list)
		if (exporter->windows > 1 && string_equal(note->code, "cgroup_recreated"))
			cli_say(cli, "%s", note->text);
	watch_close_window(&recording);
	if (is_gone) {
		if (!exporter->gone_since) {
			cli_say(cli, "the cgroup %s is gone; waiting for it to come back", cgroup);
			exporter->gone_since = began;
		}
		cli->err = (struct error){ 0 };
		return 0;
	}
	if (!ret && exporter->gone_since)
		cli_say(cli, "the cgroup %s is back, after a gap of %s", cgroup,
			format_duration(began - exporter->gone_since).text);
	exporter->gone_since = 0;
	return ret;
}

/*
 * Each window begins at a random point of its interval: at a fixed one, a job that runs every
 * minute would be always seen or always missed. Returns -ECANCELED at one of @stop_signals.
 */
static int cycle(struct exporter *exporter, const sigset_t *stop_signals)
{
	const struct export_options *options = exporter->options;
	uint64_t slack = options->interval_ns - options->record.target.duration_ns;
	uint64_t interval_start = monotonic_ns();
	int ret = sample_window(exporter);

	while (!ret && !options->once) {
		uint64_t now = monotonic_ns();

		interval_start = MAX_OF(interval_start + options->interval_ns, now);
		if (sleep_until_signal(interval_start + hash_mix(now) % (slack + 1), stop_signals))
			return -ECANCELED;
		ret = sample_window(exporter);
	}
	return ret;
}

int export_live(struct cli *cli, struct export_options *options)
{
	const struct target_options *target = &options->record.target;
	struct exporter exporter = { cli, options, !options->record.no_residency,
				     .watch = { &cli->root, &options->record, SCAN_REST_FACTOR } };
	sigset_t stop_signals = target_stop_signals();
	int ret;

	options->record.no_allocation_sites = true;
	/* To clear accessed bits, and to write in a folder that node_exporter's user owns. */
	options->record.keep_privileges = PRIVILEGE(CAP_DAC_OVERRIDE);
	/* They stay blocked to the end, so that none leaves a draft of the file behind. */
	sigprocmask(SIG_BLOCK, &stop_signals, NULL);
	ret = cycle(&exporter, &stop_signals);
	watch_free(&exporter.watch);
	notes_free(&exporter.said);
	if (ret == -ESRCH && exporter.windows && !target->all_cpus && !target->cgroup) {
		cli_say(cli, "the processes have ended");
		return 0;
	}
	/* A window that a signal cuts short is dropped, and the file keeps the last whole one. */
	if (ret == -ECANCELED && options->once)
		return error_set(
			&cli->err, EINTR,
			"stopped before the window was over, so nothing was written; --duration makes it shorter");
	return ret == -ECANCELED ? 0 : ret;
}
