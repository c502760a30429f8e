#include "capture/recorder/watch.h"

#include <malloc.h>

#include "base/units.h"
#include "capture/scan/residency_scan.h"
#include "capture/touch/touch_scan.h"

/* A pid that is missing from the start is left to the recorder, which says so. */
static int note_named_processes(struct watch *watch)
{
	watch->named.count = 0;
	vec_foreach(pid, &watch->record->target.pids) {
		struct process_stat *stat = vec_push(&watch->named);

		if (!stat || process_stat_read(stat, watch->root, *pid) == -ENOMEM)
			return -ENOMEM;
	}
	return 0;
}

static int drop_ended_processes(struct watch *watch)
{
	struct idlist *pids = &watch->record->target.pids;

	pids->count = 0;
	vec_foreach(first, &watch->named) {
		struct process_stat now;
		int ret = process_stat_read(&now, watch->root, first->pid);

		if (!ret && now.start_ticks == first->start_ticks && !process_has_ended(&now))
			ret = idlist_add(pids, first->pid);
		if (ret == -ENOMEM)
			return ret;
	}
	return watch->named.count && !pids->count ? -ESRCH : 0;
}

int watch_open_window(struct watch *watch, struct recording *recording, struct error *err)
{
	int ret = watch->has_begun ? drop_ended_processes(watch) : note_named_processes(watch);
	struct record_result result;

	*recording = (struct recording){ 0 };
	if (ret)
		return ret;
	if (watch->record->for_plan && !watch->record->touch_scan &&
	    !(watch->record->touch_scan = touch_scan_new(watch->root)))
		return -ENOMEM;
	/* A scan by the recorder may outlast a window, and would be repeated in each. */
	watch->record->no_residency = true;
	watch->record->keep_privileges |= PRIVILEGES_RECORDING & ~PRIVILEGE(CAP_DAC_OVERRIDE);
	watch->record->keep_privileges |= watch->record->for_plan ? PRIVILEGES_TOUCH_SCAN : 0;
	ret = recorder_run_and_open(watch->record, watch->root, NULL, recording, &result, err);
	if (result.interruption)
		return -ECANCELED;
	watch->has_begun |= !ret;
	return ret ? ret : recording_require_addresses(recording, err);
}

void watch_close_window(struct recording *recording)
{
	recording_close(recording);
#ifdef __GLIBC__
	malloc_trim(0); /* an analysis needs far more memory than the wait for the next window */
#endif
}

static bool scan_goes_on(void *context, uint64_t bytes)
{
	sigset_t signals = target_stop_signals();

	return sigtimedwait(&signals, NULL, &(struct timespec){ 0 }) < 0;
}

static int scan(struct watch *watch, const struct recording *recording, struct error *err)
{
	const struct target_options *target = &watch->record->target;
	struct idlist pids = { 0 };
	char cgroup[PATH_MAX];
	const struct residency_request request = {
		.root = watch->root,
		.machine = &recording->machine,
		.map = recording_map(recording, UINT64_MAX),
		.pids = target->pids.count ? &pids : NULL,
		.cgroup_path = target->cgroup ? cgroup : NULL,
		.goes_on = scan_goes_on,
	};
	int ret = target->cgroup ? cgroup_find(watch->root, target->cgroup, cgroup, err) : 0;

	vec_foreach(pid, &target->pids)
		ret = ret ? ret : idlist_add(&pids, *pid);
	if (!ret && target->tree)
		ret = process_tree_extend(&pids, watch->root);
	ret = ret ? ret : residency_scan(&watch->residency, &request, err);
	vec_free(&pids);
	if (ret != -ESRCH && (ret != -ENOENT || !target->cgroup))
		return ret;
	/* The target ended in the window, so nothing is known of its memory. */
	residency_free(&watch->residency);
	*err = (struct error){ 0 };
	return 0;
}

int watch_update_residency(struct watch *watch, const struct recording *recording,
			   struct error *err)
{
	struct residency *residency = &watch->residency;
	bool is_due =
		monotonic_ns() >= residency->time + watch->scan_rest_factor * residency->scan_ns;
	int ret = is_due ? scan(watch, recording, err) : 0;

	if (!ret)
		residency_classify(residency, recording_map(recording, UINT64_MAX));
	return ret;
}

void watch_free(struct watch *watch)
{
	touch_scan_free(watch->record->touch_scan);
	vec_free(&watch->named);
	residency_free(&watch->residency);
}
