/*
 * The duty cycle of "export". Each window is recorded into a file with no name and read back like
 * any recording. The watch keeps what must last from one to the next.
 */
#include "features/export/export.h"

#include <signal.h>

#include "base/units.h"
#include "capture/recorder/watch.h"
#include "capture/scan/cgroup_charges.h"

/* Resident memory is counted again only after this many times what the last count took. */
#define SCAN_REST_FACTOR 50

struct exporter {
	struct cli *cli;
	struct export_options *options;
	bool counts_resident;
	sigset_t stop_signals;
	bool is_stopped;
	uint64_t windows; /* that have been written */
	struct watch watch;
	struct notes said;
	bool recorder_failed; /* in the last window, and not the writing of the file */
	uint64_t gone_since;  /* of a cgroup that is missing; else 0 */
};

static int add_resident(struct exporter *exporter, struct metrics *metrics)
{
	struct watch *watch = &exporter->watch;
	int ret = watch_update_residency(watch, metrics->recording, &exporter->cli->err);

	return ret || !watch->residency.has_target
		       ? ret
		       : metrics_add_resident(metrics, &watch->residency);
}

static int add_charge(void *metrics, const char *cgroup, int node, uint64_t bytes)
{
	return metrics_add_charge(metrics, cgroup, node, bytes);
}

/* Each kind is said once. With --plan, the file has the warnings of every window. */
static void say_new_notes(struct exporter *exporter, const struct notes *notes)
{
	struct notes news = { 0 };

	vec_foreach(note, &notes->list)
		if (!notes_have(&exporter->said, note->code) &&
		    (!exporter->windows || note->level == NOTE_WARNING))
			notes_add(&news, note->level, note->code, "%s", note->text);
	cli_say_notes(exporter->cli, &news);
	notes_add_all(&exporter->said, &news);
	notes_free(&news);
}

static int export_window(struct exporter *exporter, struct recording *recording)
{
	const struct export_options *options = exporter->options;
	struct cli *cli = exporter->cli;
	struct capacity capacity = { 0 };
	struct metrics metrics = { 0 };
	struct model model;
	int ret = model_init(&model, recording, (struct time_span){ 0 });

	ret = ret ? ret : metrics_replay(&metrics, cli, &model, &options->metrics);
	ret = ret ? ret
		  : capacity_read(&capacity, &cli->root, &recording->machine,
				  recording_map(recording, UINT64_MAX), &cli->err);
	ret = ret ? ret : metrics_add_memory(&metrics, &capacity.stats);
	ret = ret ? ret : metrics_add_uses(&metrics, &capacity);
	if (!ret && recording->session.target == TARGET_MACHINE && options->metrics.top)
		ret = cgroup_charges_walk(&cli->root, options->metrics.depth, add_charge, &metrics);
	if (!ret && exporter->counts_resident)
		ret = add_resident(exporter, &metrics);
	ret = ret ? ret : export_write(cli, options, &metrics);
	if (!ret)
		say_new_notes(exporter, &metrics.notes);
	exporter->windows += !ret;
	capacity_free(&capacity);
	metrics_free(&metrics);
	model_free(&model);
	return ret;
}

/* A window that a signal cuts short is dropped, and the file keeps the last whole one. */
static int sample_window(struct exporter *exporter)
{
	struct recording recording;
	int ret = watch_open_window(&exporter->watch, &recording, &exporter->cli->err);

	exporter->recorder_failed = ret;
	ret = ret ? ret : export_window(exporter, &recording);
	vec_foreach(note, &recording.notes.list)
		if (exporter->windows > 1 && string_equal(note->code, "cgroup_recreated"))
			cli_say(exporter->cli, "%s", note->text);
	watch_close_window(&recording);
	exporter->is_stopped |= ret == -ECANCELED;
	return ret == -ECANCELED ? 0 : ret;
}

/* A service that is stopped has no cgroup. The file then keeps the last window, and its time. */
static int sample_cgroup_window(struct exporter *exporter)
{
	const char *name = exporter->options->record.target.cgroup;
	struct cli *cli = exporter->cli;
	uint64_t began = monotonic_ns();
	int ret = sample_window(exporter);

	if (ret == -ENOENT && exporter->recorder_failed) {
		if (!exporter->gone_since) {
			cli_say(cli, "the cgroup %s is gone; waiting for it to come back", name);
			exporter->gone_since = began;
		}
		cli->err = (struct error){ 0 };
		return 0;
	}
	if (!ret && exporter->gone_since)
		cli_say(cli, "the cgroup %s is back, after a gap of %s", name,
			format_duration(began - exporter->gone_since).text);
	exporter->gone_since = 0;
	return ret;
}

/*
 * Each window begins at a random point of its interval: at a fixed one, a job that runs every
 * minute would be always seen or always missed.
 */
static int cycle(struct exporter *exporter)
{
	const struct export_options *options = exporter->options;
	uint64_t slack = options->interval_ns - options->record.target.duration_ns;
	uint64_t interval_start = monotonic_ns();
	int ret = sample_window(exporter);

	while (!ret && !options->once) {
		uint64_t now = monotonic_ns();

		interval_start = MAX_OF(interval_start + options->interval_ns, now);
		if (exporter->is_stopped ||
		    sleep_until_signal(interval_start + hash_mix(now) % (slack + 1),
				       &exporter->stop_signals))
			break;
		if (options->record.target.cgroup)
			ret = sample_cgroup_window(exporter);
		else
			ret = sample_window(exporter);
		if (ret == -ESRCH && !options->record.target.all_cpus &&
		    !options->record.target.cgroup) {
			cli_say(exporter->cli, "the processes have ended");
			return 0;
		}
	}
	if (!ret && !exporter->windows && options->once)
		return error_set(
			&exporter->cli->err, EINTR,
			"stopped before the window was over, so nothing was written; --duration makes it shorter");
	return ret;
}

int export_live(struct cli *cli, struct export_options *options)
{
	struct exporter exporter = { cli, options, .counts_resident = !options->record.no_residency,
				     .watch = { &cli->root, &options->record, SCAN_REST_FACTOR } };
	int ret;

	options->record.no_allocation_sites = true;
	/* To clear accessed bits, and to write in a folder that node_exporter's user owns. */
	options->record.keep_privileges = PRIVILEGE(CAP_DAC_OVERRIDE);
	exporter.stop_signals = target_stop_signals();
	/* They stay blocked to the end, so that none leaves a draft of the file behind. */
	sigprocmask(SIG_BLOCK, &exporter.stop_signals, NULL);
	ret = cycle(&exporter);
	watch_free(&exporter.watch);
	notes_free(&exporter.said);
	return ret;
}
