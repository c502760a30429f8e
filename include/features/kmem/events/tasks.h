/* Which process made an allocation, and whether it passes the filters. */
#pragma once

#include "base/dense_hash.h"
#include "features/kmem/accounts/change.h"
#include "features/loads/attribution/attribution_query.h"
#include "model/processes.h"

struct kmem_process {
	int64_t pid;			    /* -1 for interrupts */
	const char *names[KMEM_ALLOCATORS]; /* at its last allocation from each */
};

struct kmem_tasks {
	struct processes *model;
	const struct attribution_query *filters; /* by process and cgroup; NULL for none */
	VEC(struct kmem_process) processes;	 /* by the number that changes are given */
	struct dense_hash tasks;
	struct hash process_numbers;
};

void kmem_tasks_init(struct kmem_tasks *tasks, struct processes *model,
		     const struct attribution_query *filters);
void kmem_tasks_free(struct kmem_tasks *tasks);

/* In any order: returns a number for a sample's pid and cgroup, or -ENOMEM. */
int kmem_tasks_add(struct kmem_tasks *tasks, uint32_t pid, uint64_t cgroup, bool in_interrupt);

/*
 * In time order: replaces that number in @change by its process's. Returns 1, or 0 if the filters
 * leave nothing of the change, or -ENOMEM.
 */
int kmem_tasks_resolve(struct kmem_tasks *tasks, struct kmem_change *change);
