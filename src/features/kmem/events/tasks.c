#include "features/kmem/events/tasks.h"

#include <limits.h>

#define INTERRUPTS_NAME "[interrupts]"

struct task {
	uint64_t cgroup;
	uint32_t pid;
	uint32_t in_interrupt; /* then it is not the work of the task that it landed on */

	/*
	 * Of the process that last had the pid. The fields below are valid while its serial and
	 * name match.
	 */
	uint32_t serial;
	const char *name;
	bool is_kept;
	uint32_t process;
};

void kmem_tasks_init(struct kmem_tasks *tasks, struct processes *model,
		     const struct attribution_query *filters)
{
	*tasks = (struct kmem_tasks){
		.model = model,
		.filters = filters,
		.tasks = { offsetof(struct task, serial), sizeof(struct task) },
	};
}

void kmem_tasks_free(struct kmem_tasks *tasks)
{
	vec_free(&tasks->processes);
	dense_hash_free(&tasks->tasks);
	hash_free(&tasks->process_numbers);
}

int kmem_tasks_add(struct kmem_tasks *tasks, uint32_t pid, uint64_t cgroup, bool in_interrupt)
{
	struct task key =
		in_interrupt ? (struct task){ .in_interrupt = true } : (struct task){ cgroup, pid };
	ssize_t number =
		dense_hash_insert(&tasks->tasks, &key, hash_key(&key, tasks->tasks.key_size));

	return number < 0 || number > INT_MAX ? -ENOMEM : (int)number;
}

static bool passes_filters(const struct kmem_tasks *tasks, const struct task *task)
{
	const char *cgroup = processes_cgroup(tasks->model, task->cgroup);

	return attribution_keeps(
		       tasks->filters, KEY_PROCESS,
		       &(struct label){ task->name, task->in_interrupt ? NO_NUMBER : task->pid }) &&
	       attribution_keeps(tasks->filters, KEY_CGROUP,
				 &(struct label){ cgroup ? cgroup : UNKNOWN_NAME, NO_NUMBER });
}

static int identify(struct kmem_tasks *tasks, struct task *task)
{
	int64_t pid = task->in_interrupt || task->pid > INT32_MAX ? -1 : (int64_t)task->pid;
	struct kmem_process *process =
		vec_find_or_add(&tasks->processes, &tasks->process_numbers,
				&(uint64_t){ task->serial }, (struct kmem_process){ pid });

	if (!process)
		return -ENOMEM;
	task->process = (uint32_t)(process - tasks->processes.items);
	task->is_kept = !tasks->filters || passes_filters(tasks, task);
	return 0;
}

int kmem_tasks_resolve(struct kmem_tasks *tasks, struct kmem_change *change)
{
	static const struct process interrupts = { .name = INTERRUPTS_NAME };
	const struct process *process;
	struct task *task;

	if (change->type == CHANGE_FREE)
		return 1;
	task = dense_hash_at(&tasks->tasks, change->process);
	process = task->in_interrupt ? &interrupts : processes_find(tasks->model, task->pid);
	if (!process)
		return -ENOMEM;
	if (task->serial != process->serial || task->name != process->name) {
		task->serial = process->serial;
		task->name = process->name;
		if (identify(tasks, task))
			return -ENOMEM;
	}
	change->process = task->process;
	if (change->type == CHANGE_FAIL)
		return task->is_kept;
	if (task->is_kept)
		tasks->processes.items[task->process].names[change->allocator] = task->name;
	else
		change->type = CHANGE_REUSE;
	return 1;
}
