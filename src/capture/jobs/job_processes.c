/*
 * The kernel reports only what changes. This writes the records for the threads, mappings and
 * cgroups that were there already, with time 0 so that they come before all else. The same
 * describes a process that joins the target later.
 */
#include "capture/recorder/job.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/jobs/maps_poll.h"
#include "machine/proc/process.h"

struct known_file {
	uint64_t device, inode;
	struct build_id build_id;
	bool was_read;
};

struct census {
	const struct sysroot *root;
	const struct perf_event_attr *tracking;
	struct stamp stamp;
	struct buffer *out;
	struct hash files;
	struct proc_maps maps;
};

static int find_build_id(struct census *census, int tid, const struct proc_map *map,
			 struct build_id *build_id)
{
	const char *root = census->root->path ? census->root->path : "";
	struct known_file *known =
		hash_insert(&census->files,
			    (uint64_t[]){ (uint64_t)map->major << 32 | map->minor, map->inode });
	struct elf_file file;

	if (!known)
		return -ENOMEM;
	/*
	 * map_files leads to the mapped file even if it was deleted, but opening it needs
	 * privileges.
	 */
	if (!known->was_read && (elf_file_open(&file, "%s/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
					       root, tid, map->start, map->end) ||
				 elf_file_open(&file, "%s/proc/%d/root%s", root, tid, map->name))) {
		known->was_read = file.status.st_ino == map->inode;
		if (known->was_read)
			known->build_id = file.build_id;
		elf_file_close(&file);
	}
	*build_id = known->build_id;
	return 0;
}

static int add_mapping(struct census *census, int pid, int tid, const struct proc_map *map)
{
	struct mmap_record record = mmap_record_of(pid, map);
	int ret = map->protection & PROT_EXEC && map->inode && census->tracking->build_id
			  ? find_build_id(census, tid, map, &record.build_id)
			  : 0;

	if (strlen(record.name) < PATH_MAX)
		mmap_record_add(census->out, &record, census->stamp);
	return ret;
}

/* A task may end at any moment, so only a lack of memory is a failure. */
static int add_process(struct census *census, int pid)
{
	struct idlist threads = { 0 };
	int ret = process_list_threads(&threads, census->root, pid), live;

	vec_foreach(tid, &threads) {
		char name[16]; /* as in the kernel's records; /proc adds what a worker is doing */

		if (!sysroot_read_line(census->root, name, sizeof(name), "/proc/%d/task/%d/comm",
				       pid, *tid))
			comm_record_add(census->out,
					&(struct comm_record){ (uint32_t)pid, (uint32_t)*tid,
							       .name = name },
					census->stamp);
	}
	vec_free(&threads);
	if (ret || !census->tracking->mmap)
		return ret;
	live = process_live_thread(census->root, pid);
	ret = live < 0 ? live : proc_maps_read(&census->maps, census->root, live);
	if (ret)
		return ret == -ENOMEM ? ret : 0;
	vec_foreach(map, &census->maps)
		ret = ret ? ret : add_mapping(census, pid, live, map);
	return ret;
}

static int add_processes(struct census *census, const struct target *target)
{
	struct idlist all = { 0 };
	int ret = 0;

	if (target->kind == TARGET_COMMAND) /* its exec tells all */
		return 0;
	if (!target_is_tasks(target)) {
		ret = process_list_all(&all, census->root);
		ret = ret ? ret : idlist_add(&all, getpid());
	}
	vec_foreach(pid, target_is_tasks(target) ? &target->pids : &all)
		ret = ret ? ret : add_process(census, *pid);
	vec_free(&all);
	return ret;
}

/*
 * A cgroup's id is the inode number of its folder. @path names that folder, and is extended for its
 * children.
 */
static int add_cgroups(struct census *census, int parent, const char *name, char path[PATH_MAX])
{
	size_t length = strlen(path);
	const struct dirent *entry;
	struct stat status;
	DIR *folder;
	int fd, ret = 0;

	if (fstatat(parent, name, &status, 0))
		return 0;
	cgroup_record_add(census->out,
			  &(struct cgroup_record){ status.st_ino, length ? path : "/" },
			  census->stamp);
	/*
	 * Most cgroups have no children, and listing their dozens of files would take most of the
	 * time.
	 */
	fd = status.st_nlink == 2 ? -1 : openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	folder = fdopendir(fd);
	if (!folder) {
		close(fd);
		return -ENOMEM;
	}
	while (!ret && (entry = readdir(folder)))
		if (entry->d_type == DT_DIR && !string_equal(entry->d_name, ".") &&
		    !string_equal(entry->d_name, "..") &&
		    (size_t)snprintf(path + length, PATH_MAX - length, "/%s", entry->d_name) <
			    PATH_MAX - length)
			ret = add_cgroups(census, fd, entry->d_name, path);
	closedir(folder);
	return ret;
}

static int add_all_cgroups(struct census *census)
{
	char path[PATH_MAX];
	int top, ret;

	if (!census->tracking->cgroup || cgroup_find(census->root, "/", path, &(struct error){ 0 }))
		return 0;
	top = sysroot_open(census->root, O_PATH | O_DIRECTORY, "%s", path);
	if (top < 0)
		return 0;
	*path = '\0';
	ret = add_cgroups(census, top, ".", path);
	close(top);
	return ret;
}

static int prepare(struct recorder *recorder, void **state)
{
	struct perf_event_attr *tracking = &recorder->events.items[recorder->tracking_event].attr;

	tracking->build_id = tracking->mmap2;
	*state = recorder;
	return 0;
}

static struct census begin_census(const struct recorder *recorder, uint64_t time,
				  struct buffer *out)
{
	return (struct census){
		.root = recorder->host.root,
		.tracking = &recorder->events.items[recorder->tracking_event].attr,
		.stamp = { .time = time, .id = recorder_tracking_id(recorder) },
		.out = out,
		.files = HASH_INIT(struct known_file, 2 * sizeof(uint64_t)),
	};
}

static int end_census(struct census *census, int result)
{
	hash_free(&census->files);
	proc_maps_free(&census->maps);
	return result ? result : buffer_status(census->out);
}

/* The tracking event is on, so what changes while we look is replayed on top of what we saw. */
static int start(void *state, struct buffer *out)
{
	struct recorder *recorder = state;
	struct census census = begin_census(recorder, 0, out);
	int ret = add_all_cgroups(&census);

	return end_census(&census, ret ? ret : add_processes(&census, &recorder->target));
}

static int post_census(struct recorder *recorder, struct census *census, int result)
{
	result = end_census(census, result);
	if (!result)
		recorder_post_records(recorder, census->out);
	buffer_free(census->out);
	return result;
}

int recorder_describe_processes(struct recorder *recorder, const struct idlist *pids, uint64_t time)
{
	struct buffer records = { 0 };
	struct census census = begin_census(recorder, time, &records);
	int ret = 0;

	vec_foreach(pid, pids)
		ret = ret ? ret : add_process(&census, *pid);
	return post_census(recorder, &census, ret);
}

int recorder_describe_cgroups(struct recorder *recorder, uint64_t time)
{
	struct buffer records = { 0 };
	struct census census = begin_census(recorder, time, &records);

	return post_census(recorder, &census, add_all_cgroups(&census));
}

int recorder_add_members(struct recorder *recorder, const struct idlist *pids, uint64_t time)
{
	struct idlist added = { 0 };
	int ret = 0;

	vec_foreach(pid, pids) {
		ret = ret ? ret : members_add(&recorder->members, *pid, time);
		if (ret > 0)
			ret = idlist_add(&added, *pid);
	}
	ret = ret ? ret : recorder_describe_processes(recorder, &added, time);
	vec_free(&added);
	return ret;
}

const struct recorder_job processes_job = { .prepare = prepare, .start = start };
