/*
 * The duty cycle of "export". Each window is recorded into a file with no name and read back like
 * any recording. Nothing but the last count of resident memory is kept from one to the next.
 */
#include "features/export/export.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/scan/cgroup_charges.h"
#include "capture/scan/residency_scan.h"
#include "machine/privilege.h"
#include "machine/proc/process.h"

/* Resident memory is counted again only after this many times what the last count took. */
#define SCAN_REST_FACTOR 50

/* To record the next window, and to write in a folder that node_exporter's user owns. */

struct exporter {
	struct cli *cli;
	struct export_options *options;
	bool counts_resident;
	sigset_t stop_signals;
	bool is_stopped;
	uint64_t windows;	  /* that have been written */
	VEC(int) process_folders; /* of each pid: it goes empty even if the pid is used again */
	struct residency residency;
	bool recorder_failed; /* in the last window, and not the writing of the file */
	uint64_t gone_since;  /* of a cgroup that is missing; else 0 */
};

/* Sleeps for @ns, unless a signal to stop has come or comes. */
static bool rest(struct exporter *exporter, uint64_t ns)
{
	uint64_t now = monotonic_ns(), end = now + ns;

	while (!exporter->is_stopped && now <= end) {
		struct timespec left = { (time_t)((end - now) / NS_PER_SEC),
					 (long)((end - now) % NS_PER_SEC) };

		exporter->is_stopped = sigtimedwait(&exporter->stop_signals, NULL, &left) > 0;
		now = MAX_OF(monotonic_ns(), now + 1);
	}
	return !exporter->is_stopped;
}

static bool scan_goes_on(void *exporter, uint64_t bytes)
{
	return rest(exporter, 0);
}

static int scan_target(struct exporter *exporter, struct residency_request request)
{
	const struct target_options *target = &exporter->options->record.target;
	struct cli *cli = exporter->cli;
	struct idlist pids = { 0 };
	char cgroup[PATH_MAX];
	int ret = target->cgroup ? cgroup_find(&cli->root, target->cgroup, cgroup, &cli->err) : 0;

	vec_foreach(pid, &target->pids)
		ret = ret ? ret : idlist_add(&pids, *pid);
	if (!ret && target->tree)
		ret = process_tree_extend(&pids, &cli->root);
	request.pids = target->pids.count ? &pids : NULL;
	request.cgroup_path = target->cgroup ? cgroup : NULL;
	ret = ret ? ret : residency_scan(&exporter->residency, &request, &cli->err);
	vec_free(&pids);
	return ret;
}

static int add_resident(struct exporter *exporter, struct metrics *metrics)
{
	const struct target_options *target = &exporter->options->record.target;
	struct residency *residency = &exporter->residency;
	struct residency_request request = {
		.root = &exporter->cli->root,
		.machine = &metrics->recording->machine,
		.map = recording_map(metrics->recording, UINT64_MAX),
		.goes_on = scan_goes_on,
		.context = exporter,
	};
	int ret = 0;

	if (monotonic_ns() >= residency->time + SCAN_REST_FACTOR * residency->scan_ns)
		ret = scan_target(exporter, request);
	if (ret) /* the target may have ended in the window */
		return ret == -ESRCH || (ret == -ENOENT && target->cgroup) ? 0 : ret;
	residency_classify(residency, request.map);
	return metrics_add_resident(metrics, residency);
}

static int add_charge(void *metrics, const char *cgroup, int node, uint64_t bytes)
{
	return metrics_add_charge(metrics, cgroup, node, bytes);
}

static int export_window(struct exporter *exporter, struct recording *recording)
{
	const struct export_options *options = exporter->options;
	struct cli *cli = exporter->cli;
	struct capacity capacity = { 0 };
	struct metrics metrics = { 0 };
	struct model model;
	int ret = model_init(&model, recording, (struct time_span){ 0 });

	ret = ret ? ret : metrics_init(&metrics, &model, &options->metrics);
	ret = ret ? ret : input_replay(cli, &model);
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
	if (!ret && !exporter->windows++)
		export_say_caveats(cli, &model);
	capacity_free(&capacity);
	metrics_free(&metrics);
	model_free(&model);
	return ret;
}

/* A window that a signal cuts short is dropped, and the file keeps the last whole one. */
static int sample_window(struct exporter *exporter)
{
	struct record_options *record = &exporter->options->record;
	struct cli *cli = exporter->cli;
	struct record_result result;
	struct recording recording;
	int ret;

	record->output_fd = file_create_unnamed(&cli->err);
	if (record->output_fd < 0)
		return record->output_fd;
	ret = recorder_run(record, &cli->root, &result, &cli->err);
	vec_foreach(note, &result.notes.list)
		if (exporter->windows && string_equal(note->code, "cgroup_recreated"))
			cli_say(cli, "%s", note->text);
	notes_free(&result.notes);
	exporter->recorder_failed = ret;
	exporter->is_stopped |= result.interruption != 0;
	if (ret || exporter->is_stopped) {
		file_close(&record->output_fd);
		return ret;
	}
	ret = recording_open_fd(&recording, record->output_fd, "the window's recording",
				&(struct recording_options){ 0 }, &cli->err);
	ret = ret ? ret : recording_require_addresses(&recording, &cli->err);
	ret = ret ? ret : export_window(exporter, &recording);
	recording_close(&recording);
#ifdef __GLIBC__
	malloc_trim(0); /* most of the time is spent asleep */
#endif
	return ret == -ECANCELED ? 0 : ret;
}

/* A pid that is missing from the start is left to the recorder, which says so. */
static int watch_processes(struct exporter *exporter)
{
	const struct idlist *pids = &exporter->options->record.target.pids;

	if (vec_reserve(&exporter->process_folders, pids->count))
		return -ENOMEM;
	vec_foreach(pid, pids)
		exporter->process_folders.items[exporter->process_folders.count++] = sysroot_open(
			&exporter->cli->root, O_RDONLY | O_DIRECTORY, "/proc/%d", *pid);
	return 0;
}

/* Drops the processes that have ended. False once none is left of those that were named. */
static bool target_remains(struct exporter *exporter)
{
	struct idlist *pids = &exporter->options->record.target.pids;
	int *folders = exporter->process_folders.items;
	size_t named = pids->count, kept = 0;

	for (size_t i = 0; i < named; i++) {
		if (faccessat(folders[i], "stat", F_OK, 0)) {
			file_close(&folders[i]);
			continue;
		}
		pids->items[kept] = pids->items[i];
		folders[kept++] = folders[i];
	}
	pids->count = exporter->process_folders.count = kept;
	return kept || !named;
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
		if (!rest(exporter, interval_start - now + hash_mix(now) % (slack + 1)))
			break;
		if (options->record.target.cgroup)
			ret = sample_cgroup_window(exporter);
		else
			ret = target_remains(exporter) ? sample_window(exporter) : -ESRCH;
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
	struct exporter exporter = { cli, options,
				     .counts_resident = !options->record.no_residency };
	struct sigaction hangup;
	int ret = watch_processes(&exporter);

	options->record.no_residency = true; /* its snapshots may not be ready within a window */
	options->record.no_allocation_sites = true;
	options->record.keep_privileges = PRIVILEGES_RECORDING;
	sigemptyset(&exporter.stop_signals);
	sigaddset(&exporter.stop_signals, SIGINT);
	sigaddset(&exporter.stop_signals, SIGTERM);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&exporter.stop_signals, SIGHUP);
	/* They stay blocked to the end, so that none leaves a draft of the file behind. */
	sigprocmask(SIG_BLOCK, &exporter.stop_signals, NULL);
	ret = ret ? ret : cycle(&exporter);
	vec_foreach(folder, &exporter.process_folders)
		file_close(folder);
	vec_free(&exporter.process_folders);
	residency_free(&exporter.residency);
	return ret;
}
