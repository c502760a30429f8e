#include "capture/timer/code_history.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/hash.h"
#include "recording/format/sideband.h"

#define CHANGES_MAX 512 /* of one process; a compiler at run time makes them without end */
#define GENERATIONS_MAX 16
#define OPEN_FILES 16

enum change_kind {
	CHANGE_FORK,
	CHANGE_EXEC,
	CHANGE_MAP,
};

struct change {
	enum change_kind kind;
	uint64_t time;
	uint32_t parent;	/* of a fork */
	struct mmap_record map; /* owns its name */
};

struct process_past {
	uint64_t pid;
	uint64_t latest;
	VEC(struct change) changes;
};

struct code_history {
	struct sysroot root;
	struct hash processes;
	/* Of the last process that was too old to have a past, such as a server that forks. */
	uint32_t maps_pid;
	struct proc_maps maps;
	struct elf_file files[OPEN_FILES];
	size_t file_count;
};

struct code_history *code_history_new(const struct sysroot *root)
{
	struct code_history *history = calloc(1, sizeof(*history));

	if (history) {
		history->root = *root;
		history->processes = HASH_INIT(struct process_past, sizeof(uint64_t));
	}
	return history;
}

static void drop_first_changes(struct process_past *past, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free((char *)past->changes.items[i].map.name);
	vec_remove(&past->changes, 0, count);
}

static void free_past(struct process_past *past)
{
	drop_first_changes(past, past->changes.count);
	vec_free(&past->changes);
}

static void close_files(struct code_history *history)
{
	while (history->file_count)
		elf_file_close(&history->files[--history->file_count]);
}

void code_history_free(struct code_history *history)
{
	if (!history)
		return;
	hash_foreach(struct process_past, past, &history->processes)
		free_past(past);
	hash_free(&history->processes);
	proc_maps_free(&history->maps);
	close_files(history);
	free(history);
}

static uint32_t decode_change(struct change *change, const struct record *record)
{
	struct task_record task;
	struct comm_record comm;

	switch (record->type) {
	case PERF_RECORD_FORK:
		if (!task_record_decode(&task, record) || task.pid == task.parent_pid)
			return 0;
		*change = (struct change){ CHANGE_FORK, .parent = task.parent_pid };
		return task.pid;
	case PERF_RECORD_COMM:
		*change = (struct change){ CHANGE_EXEC };
		return comm_record_decode(&comm, record) && comm.is_exec ? comm.pid : 0;
	case PERF_RECORD_MMAP2:
		*change = (struct change){ CHANGE_MAP };
		return !(record->misc & PERF_RECORD_MISC_MMAP_DATA) &&
				       mmap_record_decode(&change->map, record)
			       ? change->map.pid
			       : 0;
	default:
		return 0;
	}
}

uint32_t code_history_subject(const struct record *record)
{
	struct change change;

	return decode_change(&change, record);
}

int code_history_add(struct code_history *history, const struct record *record, uint64_t time)
{
	struct change change = { 0 };
	uint64_t pid = decode_change(&change, record);
	struct process_past *past = pid ? hash_insert(&history->processes, &pid) : NULL;

	if (!past)
		return pid ? -ENOMEM : 0;
	if (past->changes.count == CHANGES_MAX)
		drop_first_changes(past, CHANGES_MAX / 2);
	if (vec_reserve(&past->changes, past->changes.count + 1))
		return -ENOMEM;
	if (change.kind == CHANGE_MAP && !(change.map.name = strdup(change.map.name)))
		return -ENOMEM;
	change.time = time;
	past->changes.items[past->changes.count++] = change;
	past->latest = MAX_OF(past->latest, time);
	if (history->maps_pid == pid)
		history->maps_pid = 0;
	return 0;
}

static bool free_if_before(void *entry, void *time)
{
	struct process_past *past = entry;
	bool is_old = past->latest < *(uint64_t *)time;

	if (is_old)
		free_past(past);
	return is_old;
}

void code_history_forget_before(struct code_history *history, uint64_t time)
{
	hash_remove_if(&history->processes, free_if_before, &time);
	history->maps_pid = 0;
	close_files(history);
}

static bool concerns(const struct change *change, uint64_t address)
{
	return change->kind != CHANGE_MAP || address - change->map.start < change->map.length;
}

bool code_history_has_changed(const struct code_history *history, uint32_t pid, uint64_t time,
			      uint64_t address)
{
	const struct process_past *past = hash_find(&history->processes, &(uint64_t){ pid });

	if (past && past->latest > time)
		vec_foreach(change, &past->changes)
			if (change->time > time && concerns(change, address))
				return true;
	return false;
}

static const struct change *last_change(const struct code_history *history, uint32_t pid,
					uint64_t time, uint64_t address)
{
	const struct process_past *past = hash_find(&history->processes, &(uint64_t){ pid });
	const struct change *last = NULL;

	if (past)
		vec_foreach(change, &past->changes)
			if (change->time <= time && concerns(change, address) &&
			    (!last || change->time >= last->time))
				last = change;
	return last;
}

static bool find_in_proc(struct code_history *history, uint32_t pid, uint64_t address,
			 struct mmap_record *found)
{
	const struct proc_map *map;

	if (history->maps_pid != pid && proc_maps_read(&history->maps, &history->root, (pid_t)pid))
		history->maps.count = 0;
	history->maps_pid = pid;
	map = proc_maps_find(&history->maps, address);
	if (!map || !(map->protection & PROT_EXEC))
		return false;
	*found = mmap_record_of((int)pid, map);
	return true;
}

/* What a process has not mapped itself, it has from its parent as that was at the fork. */
static bool find_mapping(struct code_history *history, uint32_t pid, uint64_t time,
			 uint64_t address, struct mmap_record *found)
{
	for (int generation = 0; generation < GENERATIONS_MAX; generation++) {
		const struct change *change = last_change(history, pid, time, address);

		if (!change)
			return !code_history_has_changed(history, pid, time, address) &&
			       find_in_proc(history, pid, address, found);
		if (change->kind != CHANGE_FORK) {
			*found = change->map;
			return change->kind == CHANGE_MAP;
		}
		pid = change->parent;
		time = change->time;
	}
	return false;
}

static uint32_t parent_of(const struct code_history *history, uint32_t pid)
{
	const struct process_past *past = hash_find(&history->processes, &(uint64_t){ pid });

	if (past)
		vec_foreach(change, &past->changes)
			if (change->kind == CHANGE_FORK)
				return change->parent;
	return 0;
}

static bool is_file_of(const struct elf_file *file, const struct mmap_record *map)
{
	if (!map->build_id.size)
		return file->status.st_ino == map->inode;
	return file->build_id.size == map->build_id.size &&
	       memcmp(file->build_id.bytes, map->build_id.bytes, map->build_id.size) == 0;
}

static bool keep_if_right(struct elf_file *file, const struct mmap_record *map)
{
	if (is_file_of(file, map))
		return true;
	elf_file_close(file);
	return false;
}

/* The path is that of the process's own mount namespace, which a living ancestor may share. */
static bool open_file(const struct code_history *history, const struct mmap_record *map,
		      struct elf_file *file)
{
	const char *root = history->root.path ? history->root.path : "";
	uint32_t pid = map->pid;

	for (int generation = 0; pid && generation < GENERATIONS_MAX; generation++) {
		if (elf_file_open(file, "%s/proc/%" PRIu32 "/root%s", root, pid, map->name) &&
		    keep_if_right(file, map))
			return true;
		pid = parent_of(history, pid);
	}
	return elf_file_open(file, "%s", map->name) && keep_if_right(file, map);
}

static const struct elf_file *find_file(struct code_history *history, const struct mmap_record *map)
{
	for (size_t i = 0; i < history->file_count; i++)
		if (is_file_of(&history->files[i], map))
			return &history->files[i];
	if (history->file_count == OPEN_FILES)
		close_files(history);
	return open_file(history, map, &history->files[history->file_count])
		       ? &history->files[history->file_count++]
		       : NULL;
}

size_t code_history_read(struct code_history *history, uint32_t pid, uint64_t time,
			 uint64_t address, void *bytes, size_t size)
{
	const struct elf_file *file;
	struct mmap_record map;
	uint64_t into;
	ssize_t got;

	/* Code that could be written to may have differed from its file. */
	if (!find_mapping(history, pid, time, address, &map) || map.protection & PROT_WRITE ||
	    *map.name != '/' || string_equal(map.name, MAP_NAME_ANONYMOUS))
		return 0;
	file = find_file(history, &map);
	if (!file)
		return 0;
	into = address - map.start;
	got = file_read_at(file->fd, bytes, MIN_OF(size, map.length - into), map.offset + into);
	return got < 0 ? 0 : (size_t)got;
}
