/*
 * Follows a cgroup by its path. The kernel ties events to one cgroup, and systemd makes a new one
 * each time that it restarts a unit. Where the kernel cannot follow the cgroup at all, this keeps
 * the filter's list of its processes. Processes that are moved in are described.
 */
#include "capture/recorder/job.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/units.h"
#include "machine/proc/process.h"

#define CHECK_INTERVAL (50 * NS_PER_MS)
#define MISSING_INTERVAL (10 * NS_PER_MS)
#define EAGER_TIME (10 * NS_PER_SEC) /* for which a missing cgroup is looked for that often */
#define REST_PER_WORK 50
#define GAPS_TOLD_APART 5

struct cgroup_watch {
	struct recorder *recorder;
	/* Open, so that no new folder gets its inode number, as one could before Linux 5.5. */
	int folder;
	uint64_t checked_at;
	uint64_t seen_at; /* when that folder was last in its place */
	bool is_missing;
	uint64_t gaps, unwatched_ns;
	struct idlist outsiders; /* the processes that were elsewhere at the start, and still are */
};

static int prepare(struct recorder *recorder, void *state)
{
	struct cgroup_watch *watch = state;

	watch->folder = recorder->target.cgroup_fd;
	watch->checked_at = watch->seen_at = monotonic_ns();
	return recorder->target.kind == TARGET_CGROUP ? 0 : JOB_IDLE;
}

static void close_folder(struct cgroup_watch *watch)
{
	if (watch->folder != watch->recorder->target.cgroup_fd)
		file_close(&watch->folder);
}

static bool is_same_folder(int one, int other)
{
	struct stat first, second;

	return fstat(one, &first) == 0 && fstat(other, &second) == 0 &&
	       first.st_ino == second.st_ino;
}

static struct short_text last_seen(const struct cgroup_watch *watch)
{
	return format_duration(excess_over(watch->seen_at, watch->recorder->target.started));
}

static void note_gap(struct cgroup_watch *watch)
{
	uint64_t now = monotonic_ns();

	watch->unwatched_ns += now - watch->checked_at;
	if (++watch->gaps <= GAPS_TOLD_APART)
		recorder_note(
			watch->recorder, NOTE_WARNING, "cgroup_recreated",
			"The cgroup was removed %s into the recording and made again, as when a service restarts. The recording followed it after a gap of %s, and missed at most %s of the new one.",
			last_seen(watch).text, format_duration(now - watch->seen_at).text,
			format_duration(now - watch->checked_at).text);
}

/* Its processes have been running unseen, so they are described as at the start of a recording. */
static int follow_anew(struct cgroup_watch *watch, int folder)
{
	struct recorder *recorder = watch->recorder;
	uint64_t now = monotonic_ns();
	struct idlist pids = { 0 };
	int ret = recorder->is_filtering ? 0 : recorder_move_to_cgroup(recorder, folder);

	if (ret)
		return ret;
	note_gap(watch);
	if (!recorder->is_filtering)
		ret = recorder_list_pids(recorder, &pids);
	ret = ret ? ret : recorder_describe_processes(recorder, &pids, now);
	vec_free(&pids);
	return ret;
}

static int check_folder(struct cgroup_watch *watch, struct error *err)
{
	uint64_t now = monotonic_ns();
	int folder = target_open_cgroup(&watch->recorder->target), ret = 0;

	watch->is_missing = folder < 0;
	if (folder >= 0 && !is_same_folder(folder, watch->folder)) {
		ret = follow_anew(watch, folder);
		/* It has been removed again already. */
		watch->is_missing = ret == -ENOENT;
		if (watch->is_missing) {
			ret = 0;
		} else {
			close_folder(watch);
			watch->folder = folder;
			folder = -1;
		}
	}
	file_close(&folder);
	watch->checked_at = now;
	if (!watch->is_missing)
		watch->seen_at = now;
	return ret ? error_system(err, -ret, "cannot follow %s, which was made anew",
				  watch->recorder->target.cgroup_path)
		   : 0;
}

/* Children are announced by FORK records. This finds the processes that were moved in or out. */
static int check_members(struct recorder *recorder, uint64_t *listing_ns)
{
	struct idlist before = { 0 }, now = { 0 };
	uint64_t began = monotonic_ns(), cpu_ns = thread_cpu_ns();
	int ret = members_list(&recorder->members, &before);

	ret = ret ? ret : recorder_list_pids(recorder, &now);
	*listing_ns = thread_cpu_ns() - cpu_ns;
	vec_foreach(pid, &before)
		if (!ret && !idlist_has(&now, *pid))
			members_end(&recorder->members, *pid, monotonic_ns());
	ret = ret ? ret : recorder_add_members(recorder, &now, began);
	vec_free(&before);
	vec_free(&now);
	return ret;
}

/* Takes the cgroup's processes off the outsiders, and adds those that were on it to @arrived. */
static int find_arrivals(struct cgroup_watch *watch, struct idlist *arrived)
{
	struct idlist *outsiders = &watch->outsiders, inside = { 0 };
	int ret = recorder_list_pids(watch->recorder, &inside);
	size_t kept = 0;

	vec_foreach(pid, outsiders) {
		if (!idlist_has(&inside, *pid))
			outsiders->items[kept++] = *pid;
		else if (arrived && !ret)
			ret = idlist_add(arrived, *pid);
	}
	outsiders->count = kept;
	vec_free(&inside);
	return ret;
}

static int start(void *state, struct buffer *out)
{
	struct cgroup_watch *watch = state;
	int ret = process_list_all(&watch->outsiders, watch->recorder->host.root);

	return ret ? ret : find_arrivals(watch, NULL);
}

/* The kernel reports nothing of a process that is moved in, until it runs exec. */
static int describe_arrivals(struct cgroup_watch *watch, uint64_t since, uint64_t *listing_ns)
{
	uint64_t cpu_ns = thread_cpu_ns();
	struct idlist arrived = { 0 };
	int ret = find_arrivals(watch, &arrived);

	*listing_ns = thread_cpu_ns() - cpu_ns;
	if (!ret && arrived.count)
		ret = recorder_describe_processes(watch->recorder, &arrived, since);
	vec_free(&arrived);
	return ret;
}

static int run(void *state, struct error *err)
{
	struct cgroup_watch *watch = state;
	struct recorder *recorder = watch->recorder;
	uint64_t rest = CHECK_INTERVAL;
	int ret = 0;

	while (!ret && recorder_sleep(recorder, rest)) {
		uint64_t listing_ns = 0, last_check = watch->checked_at;

		ret = check_folder(watch, err);
		if (!ret && recorder->is_filtering)
			ret = check_members(recorder, &listing_ns);
		else if (!ret)
			ret = describe_arrivals(watch, last_check, &listing_ns);
		rest = MAX_OF(listing_ns * REST_PER_WORK, CHECK_INTERVAL);
		if (watch->is_missing && watch->checked_at - watch->seen_at < EAGER_TIME)
			rest = MISSING_INTERVAL;
	}
	return ret;
}

static int finish(void *state, struct buffer *out)
{
	const struct cgroup_watch *watch = state;

	if (watch->gaps > GAPS_TOLD_APART)
		recorder_note(
			watch->recorder, NOTE_WARNING, "cgroup_recreated",
			"In all, the cgroup was made anew %s times, and at most %s of its life was missed.",
			format_count(watch->gaps).text, format_duration(watch->unwatched_ns).text);
	if (watch->is_missing)
		recorder_note(
			watch->recorder, NOTE_WARNING, "cgroup_removed",
			"The cgroup was removed %s into the recording, and did not come back before its end.",
			last_seen(watch).text);
	return 0;
}

static void free_watch(void *state)
{
	struct cgroup_watch *watch = state;

	close_folder(watch);
	vec_free(&watch->outsiders);
}

const struct recorder_job cgroup_job = {
	.state_size = sizeof(struct cgroup_watch),
	.prepare = prepare,
	.start = start,
	.run = run,
	.finish = finish,
	.free = free_watch,
	.run_privileges = PRIVILEGES_PAGEMAP | PRIVILEGE(CAP_PERFMON),
};
