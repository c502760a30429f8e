/*
 * The kernel reports only what changes. This writes the records for the target's threads and
 * mappings that were there already, with time 0 so that they come before all else. The same
 * describes a process that joins the target later.
 */
#include "capture/recorder/job.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/units.h"
#include "machine/proc/process.h"
#include "recording/format/sideband.h"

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
	uint64_t build_id_ns; /* of CPU time */
};

static int find_build_id(struct census *census, int tid, const struct proc_map *map,
			 struct build_id *build_id)
{
	struct known_file *known =
		hash_insert(&census->files,
			    (uint64_t[]){ (uint64_t)map->major << 32 | map->minor, map->inode });
	uint64_t began = known && !known->was_read ? thread_cpu_ns() : 0;
	struct elf_file file;

	if (!known)
		return -ENOMEM;
	if (!known->was_read && elf_file_open_mapped(&file, census->root, tid, map)) {
		known->was_read = true;
		known->build_id = file.build_id;
		elf_file_close(&file);
	}
	census->build_id_ns += began ? thread_cpu_ns() - began : 0;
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
	int ret = process_list_threads(&threads, census->root, pid), live = pid;

	vec_foreach(tid, &threads) {
		char name[16]; /* as in the kernel's records; /proc adds what a worker is doing */

		if (!process_name_read(name, sizeof(name), census->root, *tid))
			comm_record_add(census->out,
					&(struct comm_record){ (uint32_t)pid, (uint32_t)*tid,
							       .name = name },
					census->stamp);
	}
	vec_free(&threads);
	if (ret || !census->tracking->mmap)
		return ret;
	ret = proc_maps_read(&census->maps, census->root, pid);
	if (ret != -ENOMEM && !census->maps.count) {
		live = process_live_thread(census->root, pid);
		ret = live < 0 ? live : proc_maps_read(&census->maps, census->root, live);
	}
	if (ret)
		return ret == -ENOMEM ? ret : 0;
	vec_foreach(map, &census->maps)
		ret = ret ? ret : add_mapping(census, pid, live, map);
	return ret;
}

static int describe(struct recorder *recorder, const struct idlist *pids, uint64_t time,
		    struct buffer *out)
{
	uint64_t began = thread_cpu_ns();
	struct census census = {
		.root = recorder->host.root,
		.tracking = &recorder->events.items[recorder->tracking_event].attr,
		.stamp = { .time = time, .id = recorder_tracking_id(recorder) },
		.out = out,
		.files = HASH_INIT(struct known_file, 2 * sizeof(uint64_t)),
	};
	int ret = 0;

	vec_foreach(pid, pids)
		ret = ret ? ret : add_process(&census, *pid);
	if (!time)
		recorder->describing_ns = thread_cpu_ns() - began - census.build_id_ns;
	hash_free(&census.files);
	proc_maps_free(&census.maps);
	return ret ? ret : buffer_status(out);
}

/* The tracking event is on, so what changes while we look is replayed on top of what we saw. */
static int start(void *state, struct buffer *out)
{
	struct recorder *recorder = state;
	struct idlist pids = { 0 };
	int ret;

	if (recorder->target.kind == TARGET_COMMAND) /* its exec tells all */
		return 0;
	ret = recorder_list_pids(recorder, &pids);
	if (!ret && recorder->target.kind != TARGET_PROCESSES)
		ret = idlist_add(&pids, getpid());
	ret = ret ? ret : describe(recorder, &pids, 0, out);
	vec_free(&pids);
	return ret;
}

int recorder_describe_processes(struct recorder *recorder, const struct idlist *pids, uint64_t time)
{
	struct buffer records = { 0 };
	int ret = describe(recorder, pids, time, &records);

	recorder_post_records(recorder, &records);
	return ret;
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

const struct recorder_job processes_job = { .start = start };
