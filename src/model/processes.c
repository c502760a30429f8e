/* The lives of processes, threads and cgroups. processes_mappings.c has their address spaces. */
#include "model/processes.h"

#define TASK_NAME_MAX 64 /* the kernel's own are shorter */

struct cgroup {
	uint64_t id;
	const char *path;
};

int processes_init(struct processes *processes, const struct recording *recording)
{
	*processes = (struct processes){
		.recording = recording,
		.processes = HASH_INIT(struct process, sizeof(uint64_t)),
		.threads = HASH_INIT(struct thread, sizeof(uint64_t)),
		.cgroups = HASH_INIT(struct cgroup, sizeof(uint64_t)),
	};
	return mappings_init(processes);
}

void processes_free(struct processes *processes)
{
	hash_free(&processes->processes);
	hash_free(&processes->threads);
	hash_free(&processes->cgroups);
	hash_free(&processes->known_mappings);
	hash_free(&processes->listed_build_ids);
	vec_foreach(mapping, &processes->mappings)
		free(*mapping);
	vec_free(&processes->mappings);
	range_pool_free(&processes->pool);
	names_free(&processes->names);
}

struct process *processes_find(struct processes *processes, uint32_t pid)
{
	uint64_t key = pid;
	struct process *process = hash_find(&processes->processes, &key);
	const char *name;

	if (likely(process))
		return process;
	name = names_add(&processes->names, pid == IDLE_PID ? "[idle or hidden]" : UNKNOWN_NAME);
	process = name ? hash_insert(&processes->processes, &key) : NULL;
	if (process) {
		process->serial = process->space = ++processes->serials;
		process->name = name;
	}
	return process;
}

static void begin_thread(struct processes *processes, struct process *process,
			 struct thread *thread, const char *name)
{
	address_space_release(&processes->pool, thread->before_move);
	*thread = (struct thread){ .tid = thread->tid,
				   .serial = ++processes->serials,
				   .process_serial = process->serial,
				   .name = name,
				   .is_live = true };
	process->live_threads++;
}

struct thread *processes_find_thread(struct processes *processes, struct process *process,
				     uint32_t tid)
{
	struct thread *thread = hash_insert(&processes->threads, &(uint64_t){ tid });
	const char *name;

	if (!thread || likely(thread->process_serial == process->serial))
		return thread;
	name = tid == process->pid ? process->name : names_add(&processes->names, UNKNOWN_NAME);
	if (!name)
		return NULL;
	begin_thread(processes, process, thread, name);
	return thread;
}

static void drop_address_space(struct processes *processes, struct process *process)
{
	address_space_release(&processes->pool, process->ranges);
	address_space_release(&processes->pool, process->anonymous);
	address_space_release(&processes->pool, process->blocks);
	process->ranges = process->anonymous = process->blocks = NULL;
	process->version = 0;
	process->heap_end = 0;
}

static int take_comm(struct processes *processes, const struct comm_record *comm, uint64_t time)
{
	const char *name = names_add_bounded(&processes->names, comm->name, TASK_NAME_MAX);
	struct process *process = name ? processes_find(processes, comm->pid) : NULL;
	struct thread *thread =
		process ? processes_find_thread(processes, process, comm->tid) : NULL;

	if (!thread)
		return -ENOMEM;
	thread->name = name;
	if (comm->tid == comm->pid)
		process->name = name;
	if (!comm->is_exec)
		return 0;
	/* Whichever thread called exec, it is the only one now, under the leader's id. */
	drop_address_space(processes, process);
	process->space = ++processes->serials;
	process->started = time;
	process->live_threads = 1;
	thread->is_live = true;
	return 0;
}

/* @parent is a copy, since adding a process moves the others. */
static void begin_process(struct processes *processes, struct process *child, struct process parent,
			  const char *name, uint64_t time)
{
	address_space_share(parent.ranges);
	address_space_share(parent.anonymous);
	address_space_share(parent.blocks);
	drop_address_space(processes, child);
	processes->serials++;
	*child = (struct process){ .pid = child->pid,
				   .serial = processes->serials,
				   .space = processes->serials,
				   .name = name,
				   .ranges = parent.ranges,
				   .version = ++processes->versions,
				   .anonymous = parent.anonymous,
				   .blocks = parent.blocks,
				   .started = time };
}

static int take_fork(struct processes *processes, const struct task_record *task, uint64_t time)
{
	struct process *process = processes_find(processes, task->parent_pid), parent;
	struct thread *thread =
		process ? processes_find_thread(processes, process, task->parent_tid) : NULL;
	const char *name;

	if (!thread)
		return -ENOMEM;
	name = thread->name;
	parent = *process;
	process = processes_find(processes, task->pid);
	thread = process ? hash_insert(&processes->threads, &(uint64_t){ task->tid }) : NULL;
	if (!thread)
		return -ENOMEM;
	if (task->tid == task->pid)
		begin_process(processes, process, parent, name, time);
	else if (thread->is_live && thread->process_serial == process->serial)
		process->live_threads--; /* the recorder listed it as it was starting */
	begin_thread(processes, process, thread, name);
	return 0;
}

/* The names are kept, because the kernel goes on sampling a task while it exits. */
static void take_exit(struct processes *processes, const struct task_record *task)
{
	struct process *process = hash_find(&processes->processes, &(uint64_t){ task->pid });
	struct thread *thread = hash_find(&processes->threads, &(uint64_t){ task->tid });

	if (!process || !thread || !thread->is_live || thread->process_serial != process->serial)
		return;
	thread->is_live = false;
	if (!--process->live_threads)
		drop_address_space(processes, process);
}

static int take_mmap(struct processes *processes, const struct mmap_record *map)
{
	bool is_of_call = string_equal(map->name, MAP_NAME_MOVE_FROM) ||
			  string_equal(map->name, MAP_NAME_MOVE_TO) ||
			  string_equal(map->name, MAP_NAME_ALLOCATION);
	struct process *process;
	struct thread *thread;

	/* A 32-bit kernel begins below the middle of our addresses. */
	if (map->pid == KERNEL_PID && string_starts(map->name, "[kernel.kallsyms]") &&
	    map->start >= 2 * GIB && map->start < 4 * GIB)
		processes->kernel.start = processes->kernel.offset = map->start;
	if (map->pid == KERNEL_PID || map->pid == IDLE_PID)
		return 0;
	process = processes_find(processes, map->pid);
	if (!process)
		return -ENOMEM;
	thread = is_of_call ? processes_find_thread(processes, process, map->tid)
			    : hash_find(&processes->threads, &(uint64_t){ map->tid });
	return is_of_call && !thread ? -ENOMEM : mappings_change(processes, process, thread, map);
}

static int take_cgroup(struct processes *processes, const struct cgroup_record *record)
{
	struct cgroup *cgroup = hash_insert(&processes->cgroups, &record->id);

	if (cgroup)
		cgroup->path = names_add(&processes->names, record->path);
	return cgroup && cgroup->path ? 0 : -ENOMEM;
}

/*
 * perf synthesizes FORK records for tasks that already existed. Their names and mappings follow
 * separately.
 */
static bool is_made_up_fork(const struct record *record, const struct origin *origin)
{
	return record->misc & PERF_RECORD_MISC_FORK_EXEC || (origin->event && !origin->time);
}

int processes_record(struct processes *processes, const struct record *record,
		     const struct origin *origin)
{
	struct cgroup_record cgroup;
	struct comm_record comm;
	struct task_record task;
	struct mmap_record map;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return mmap_record_decode(&map, record) ? take_mmap(processes, &map) : 0;
	case PERF_RECORD_COMM:
		return comm_record_decode(&comm, record) && comm.pid != IDLE_PID
			       ? take_comm(processes, &comm, origin->time)
			       : 0;
	case PERF_RECORD_FORK:
		return task_record_decode(&task, record) && task.pid != IDLE_PID &&
				       !is_made_up_fork(record, origin)
			       ? take_fork(processes, &task, origin->time)
			       : 0;
	case PERF_RECORD_EXIT:
		if (task_record_decode(&task, record))
			take_exit(processes, &task);
		return 0;
	case PERF_RECORD_CGROUP:
		return cgroup_record_decode(&cgroup, record) ? take_cgroup(processes, &cgroup) : 0;
	case RECORD_BUILD_ID:
		return mappings_list_build_id(processes, record);
	default:
		return 0;
	}
}

int processes_payload(struct processes *processes, const struct payload *payload)
{
	if (payload->kind == PAYLOAD_MAPPINGS)
		processes->remaps = remaps_decode(payload->data, payload->size);
	return 0;
}

const char *processes_cgroup(const struct processes *processes, uint64_t id)
{
	const struct cgroup *cgroup = hash_find(&processes->cgroups, &id);

	return cgroup ? cgroup->path : NULL;
}

void processes_mapping_caveats(const struct processes *processes, struct notes *notes)
{
	const struct recording *recording = processes->recording;

	if (!processes->has_data_mappings)
		notes_add(
			notes, NOTE_WARNING, "no_data_mappings",
			"This recording lists no data mappings, so they are unknown. Record with memtype, or with perf record -d.");
	else if (processes->remaps == REMAPS_UNSEEN)
		notes_add(
			notes, NOTE_WARNING, "remaps_not_followed",
			"This recording does not show munmap and mremap, so a buffer that realloc moved may be charged to what was mapped there before. Use 'memtype record', without --no-remaps.");
	else if (processes->remaps != REMAPS_TRACED)
		notes_add(
			notes, NOTE_INFO, "remaps_inferred",
			"No system call was traced. Memory that mremap %s keeps the name of what was there before until the recorder next reads the process's maps, which it does up to four times a second. 'memtype record --remaps' sees every call.",
			processes->remaps == REMAPS_PLACED
				? "grows in place or moves to a fixed address"
				: "grows or moves");
	if (recording->session.target == TARGET_CPUS)
		notes_add(
			notes, NOTE_WARNING, "mappings_of_some_cpus",
			"Only some CPUs were recorded, so what was mapped on the others is unknown or charged to an earlier mapping. Use 'memtype record -a'. Then 'memtype report --filter cpu=LIST' picks the CPUs.");
	if (losses_total(&recording->losses))
		notes_add(
			notes, NOTE_INFO, "mappings_lost",
			"Some of the lost records may have told of new mappings, whose samples are then unknown or charged to an earlier mapping.");
}
