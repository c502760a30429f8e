#include "features/top/sampler.h"

#include <malloc.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/scan/residency_scan.h"
#include "machine/cgroup.h"
#include "machine/privilege.h"

/* Resident memory is scanned again only after this many times what the last scan took. */
#define SCAN_REST_FACTOR 20

#define SAMPLER_PRIVILEGES                                                                         \
	(PRIVILEGES_PAGEMAP | PRIVILEGE(CAP_PERFMON) | PRIVILEGE(CAP_IPC_LOCK) |                   \
	 PRIVILEGE(CAP_SYS_RAWIO) | PRIVILEGE(CAP_SYSLOG) | PRIVILEGE(CAP_SYS_RESOURCE))

void top_add_stop_signals(sigset_t *signals)
{
	struct sigaction hangup;

	sigaddset(signals, SIGINT);
	sigaddset(signals, SIGTERM);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(signals, SIGHUP);
}

static bool scan_goes_on(void *context, uint64_t bytes)
{
	sigset_t signals;

	sigemptyset(&signals);
	top_add_stop_signals(&signals);
	return sigtimedwait(&signals, NULL, &(struct timespec){ 0 }) < 0;
}

/* A pid that is missing from the start is left to the recorder, which says so. */
static int note_named_processes(struct top_sampler *sampler)
{
	vec_foreach(pid, &sampler->record->target.pids) {
		struct process_stat *stat = vec_push(&sampler->named);

		if (!stat || process_stat_read(stat, sampler->root, *pid) == -ENOMEM)
			return -ENOMEM;
	}
	sampler->tiering_time = monotonic_ns();
	return tiering_read(&sampler->tiering, sampler->root);
}

static int drop_ended_processes(struct top_sampler *sampler)
{
	struct idlist *pids = &sampler->record->target.pids;

	pids->count = 0;
	vec_foreach(first, &sampler->named) {
		struct process_stat now;
		int ret = process_stat_read(&now, sampler->root, first->pid);

		if (!ret && now.start_ticks == first->start_ticks &&
		    !(now.is_zombie && now.threads == 1))
			ret = idlist_add(pids, first->pid);
		if (ret == -ENOMEM)
			return ret;
	}
	return sampler->named.count && !pids->count ? -ESRCH : 0;
}

static int scan(struct top_sampler *sampler, const struct recording *recording)
{
	const struct target_options *target = &sampler->record->target;
	struct idlist pids = { 0 };
	char cgroup[PATH_MAX];
	const struct residency_request request = {
		.root = sampler->root,
		.machine = &recording->machine,
		.map = recording_map(recording, UINT64_MAX),
		.pids = sampler->named.count ? &pids : NULL,
		.cgroup_path = target->cgroup ? cgroup : NULL,
		.goes_on = scan_goes_on,
	};
	int ret = target->cgroup ? cgroup_find(sampler->root, target->cgroup, cgroup, &sampler->err)
				 : 0;

	vec_foreach(pid, &target->pids)
		ret = ret ? ret : idlist_add(&pids, *pid);
	if (!ret && pids.count)
		ret = process_tree_extend(&pids, sampler->root);
	ret = ret ? ret : residency_scan(&sampler->residency, &request, &sampler->err);
	vec_free(&pids);
	return ret == -ESRCH ? 0 : ret; /* they ended in the window */
}

static int refresh_residency(struct top_sampler *sampler, const struct recording *recording)
{
	struct residency *residency = &sampler->residency;
	bool is_due = monotonic_ns() >= residency->time + SCAN_REST_FACTOR * residency->scan_ns;
	int ret = is_due ? scan(sampler, recording) : 0;

	if (!ret)
		residency_classify(residency, recording_map(recording, UINT64_MAX));
	return ret;
}

static int analyse(struct top_sampler *sampler, struct recording *recording,
		   struct top_frame *frame)
{
	const struct attribution_query query = top_frame_query();
	const struct tiering before = sampler->tiering;
	struct attribution attribution = { 0 };
	struct capacity capacity = { 0 };
	uint64_t now = monotonic_ns();
	struct model model;
	const struct top_sources sources = { sampler->root,	  &model,
					     &attribution,	  &capacity,
					     &sampler->residency, &before,
					     &sampler->tiering,	  now - sampler->tiering_time };
	int ret = model_init(&model, recording, (struct time_span){ 0 });

	sampler->tiering_time = now;
	ret = ret ? ret : tiering_read(&sampler->tiering, sampler->root);
	ret = ret ? ret : attribution_begin(&attribution, &model, &query);
	ret = ret ? ret : model_replay(&model, (struct progress){ 0 }, &sampler->err);
	ret = ret ? ret : attribution_finish(&attribution);
	ret = ret ? ret
		  : capacity_read(&capacity, sampler->root, &recording->machine,
				  recording_map(recording, UINT64_MAX), &sampler->err);
	ret = ret ? ret : refresh_residency(sampler, recording);
	ret = ret ? ret : top_frame_build(frame, &sources);
	capacity_free(&capacity);
	attribution_free(&attribution);
	model_free(&model);
	return ret;
}

/* Leaves the window's file in @sampler->record, unless it fails. */
static int record_window(struct top_sampler *sampler, uint64_t window_ns)
{
	struct record_options *record = sampler->record;
	struct record_result result;
	int ret;

	record->target.duration_ns = window_ns;
	record->no_residency = record->no_remaps = true;
	record->keep_privileges = SAMPLER_PRIVILEGES;
	record->output_fd = file_create_unnamed(&sampler->err);
	if (record->output_fd < 0)
		return record->output_fd;
	ret = recorder_run(record, sampler->root, &result, &sampler->err);
	notes_free(&result.notes);
	if (result.interruption)
		ret = -ECANCELED;
	if (ret)
		file_close(&record->output_fd);
	return ret;
}

int top_sampler_next(struct top_sampler *sampler, uint64_t window_ns, struct top_frame *frame)
{
	int ret =
		sampler->has_begun ? drop_ended_processes(sampler) : note_named_processes(sampler);
	struct recording recording;

	ret = ret ? ret : record_window(sampler, window_ns);
	if (ret)
		return ret;
	sampler->has_begun = true;
	ret = recording_open_fd(&recording, sampler->record->output_fd, "the window's recording",
				&(struct recording_options){ 0 }, &sampler->err);
	ret = ret ? ret : recording_require_addresses(&recording, &sampler->err);
	ret = ret ? ret : analyse(sampler, &recording, frame);
	recording_close(&recording);
#ifdef __GLIBC__
	malloc_trim(0);
#endif
	return ret;
}

void top_sampler_free(struct top_sampler *sampler)
{
	vec_free(&sampler->named);
	residency_free(&sampler->residency);
}
