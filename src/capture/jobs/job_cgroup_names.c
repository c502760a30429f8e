/*
 * Samples carry a cgroup's id, and this saves the paths of the target's cgroups. Those of others
 * stay out of the file. The kernel reports only cgroups that the target makes itself, so the ones
 * that it is put in later are looked for as the recording goes on.
 */
#include "capture/recorder/job.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/units.h"
#include "machine/proc/process.h"
#include "recording/format/sideband.h"

#define INTERVAL (100 * NS_PER_MS)

struct cgroup_names {
	struct recorder *recorder;
	char top_path[PATH_MAX]; /* the folder of the hierarchy that samples name */
	int top;
	const char *subtree; /* below that, all of which is the target; or NULL to go by process */
	struct hash named;   /* ids */
	uint64_t start_cost_ns;
	struct stamp stamp;
	struct buffer *out;
};

static int prepare(struct recorder *recorder, void *state)
{
	const struct target *target = &recorder->target;
	struct cgroup_names *names = state;
	char *top = names->top_path;

	if (cgroup_find(recorder->host.root, "/", top, &(struct error){ 0 }))
		return JOB_IDLE;
	names->top = sysroot_open(recorder->host.root, O_PATH | O_DIRECTORY, "%s", top);
	names->named = HASH_INIT(uint64_t, sizeof(uint64_t));
	if (target_is_whole_cpus(target))
		names->subtree = "";
	else if (target_is_one_cgroup(target) && string_starts(target->cgroup_path, top))
		names->subtree = target->cgroup_path + strlen(top);
	return 0;
}

/*
 * A cgroup's id is the inode number of its folder. @path is "" for the top. Returns whether it has
 * children, or -ENOMEM.
 */
static int add_cgroup(struct cgroup_names *names, const char *path)
{
	struct stat status;
	uint64_t id;

	if (fstatat(names->top, path + strspn(path, "/"), &status, AT_EMPTY_PATH))
		return 0;
	id = status.st_ino;
	if (!hash_find(&names->named, &id)) {
		if (!hash_insert(&names->named, &id))
			return -ENOMEM;
		cgroup_record_add(names->out, &(struct cgroup_record){ id, *path ? path : "/" },
				  names->stamp);
	}
	return status.st_nlink != 2;
}

/* Most cgroups have no children, and listing their dozens of files would take most of the time. */
static int add_subtree(struct cgroup_names *names, char path[PATH_MAX])
{
	size_t length = strlen(path), room = PATH_MAX - length;
	struct folder children = { 0 };
	int ret = add_cgroup(names, path);

	if (ret > 0)
		ret = sysroot_list_folders(names->recorder->host.root, &children, "%s%s",
					   names->top_path, path);
	vec_foreach(child, &children)
		if (!ret && (size_t)snprintf(path + length, room, "/%s", child->name) < room)
			ret = add_subtree(names, path);
	vec_free(&children);
	return ret;
}

/* A process may end at any moment, so only a lack of memory is a failure. */
static int add_those_of_processes(struct cgroup_names *names)
{
	struct idlist pids = { 0 };
	int ret = recorder_list_pids(names->recorder, &pids);
	char path[PATH_MAX];

	vec_foreach(pid, &pids) {
		if (ret == -ENOMEM)
			break;
		ret = process_cgroup(path, names->recorder->host.root, *pid, "perf_event");
		if (!ret && *path)
			ret = add_cgroup(names, path);
	}
	vec_free(&pids);
	return ret == -ENOMEM ? ret : 0;
}

static int add_new_names(struct cgroup_names *names, uint64_t time, struct buffer *out)
{
	const struct recorder *recorder = names->recorder;
	char path[PATH_MAX];

	if (!recorder->events.items[recorder->tracking_event].attr.cgroup)
		return 0;
	names->stamp = (struct stamp){ .time = time, .id = recorder_tracking_id(recorder) };
	names->out = out;
	if (!names->subtree)
		return add_those_of_processes(names);
	string_copy(path, sizeof(path), names->subtree);
	return add_subtree(names, path);
}

static int start(void *state, struct buffer *out)
{
	uint64_t began = thread_cpu_ns();
	int ret = add_new_names(state, 0, out);

	((struct cgroup_names *)state)->start_cost_ns = thread_cpu_ns() - began;
	return ret;
}

static int run(void *state, struct error *err)
{
	struct cgroup_names *names = state;
	bool hears_of_all = names->recorder->target.kind == TARGET_MACHINE;
	uint64_t woke = thread_cpu_ns() - names->start_cost_ns; /* it rests for that first */
	int ret = 0;

	while (!ret && !hears_of_all && recorder_rest(names->recorder, INTERVAL, &woke)) {
		struct buffer records = { 0 };

		ret = add_new_names(names, monotonic_ns(), &records);
		recorder_post_records(names->recorder, &records);
	}
	return ret;
}

static void free_names(void *state)
{
	struct cgroup_names *names = state;

	file_close(&names->top);
	hash_free(&names->named);
}

const struct recorder_job cgroup_names_job = {
	.state_size = sizeof(struct cgroup_names),
	.prepare = prepare,
	.start = start,
	.run = run,
	.free = free_names,
	.run_privileges = PRIVILEGE(CAP_DAC_READ_SEARCH),
};
