#include "support/synth_tasks.h"

#include "support/synth.h"

static struct stamp stamp_at(uint64_t time)
{
	return (struct stamp){ .time = time, .id = synth_event_id(0) };
}

void synth_name(struct buffer *out, uint64_t time, uint32_t pid, uint32_t tid, const char *name)
{
	comm_record_add(out, &(struct comm_record){ pid, tid, false, name }, stamp_at(time));
}

void synth_exec(struct buffer *out, uint64_t time, uint32_t pid, const char *name)
{
	comm_record_add(out, &(struct comm_record){ pid, pid, true, name }, stamp_at(time));
}

static void add_task(struct buffer *out, uint32_t type, uint64_t time, struct task_record task)
{
	size_t at = record_begin(out, type, 0);

	buffer_add(out, &task, sizeof(task));
	buffer_add_u64(out, time);
	record_add_origin(out, task.pid, task.tid, time, 0, synth_event_id(0));
	record_end(out, at);
}

void synth_fork(struct buffer *out, uint64_t time, uint32_t parent, uint32_t pid, uint32_t tid)
{
	add_task(out, PERF_RECORD_FORK, time, (struct task_record){ pid, parent, tid, parent });
}

void synth_exit(struct buffer *out, uint64_t time, uint32_t pid, uint32_t tid)
{
	add_task(out, PERF_RECORD_EXIT, time, (struct task_record){ pid, 1, tid, 1 });
}

void synth_map(struct buffer *out, uint64_t time, struct mmap_record map)
{
	map.tid = map.tid ? map.tid : map.pid;
	mmap_record_add(out, &map, stamp_at(time));
}

void synth_cgroup(struct buffer *out, uint64_t id, const char *path)
{
	cgroup_record_add(out, &(struct cgroup_record){ id, path }, stamp_at(0));
}
