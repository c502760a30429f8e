/* Running processes as /proc/PID/stat shows them: who started whom, and their CPU time. */
#pragma once

#include "machine/sysroot.h"

struct process_stat {
	int pid;
	int parent;
	bool is_zombie;	      /* its first thread has exited; others may still run */
	uint64_t threads;     /* a zombie first thread included */
	uint64_t start_ticks; /* since boot: with the pid, it names one process for good */
	uint64_t stack_start; /* new at each exec; 0 without the right to trace it */
	uint32_t cpu;	      /* that its first thread last ran on */
	uint64_t own_ns;      /* CPU time of all its threads, ended ones included */
	uint64_t reaped_ns;   /* CPU time of the descendants that it has waited for */
	uint64_t guest_ns;    /* the part of those two that was spent inside virtual machines */
};

struct process_stats {
	struct process_stat *items;
	size_t count;
	size_t capacity;
};

/* Returns 0, -ENOMEM, or -ESRCH if there is no such process. */
int process_stat_read(struct process_stat *stat, const struct sysroot *root, int pid);

/*
 * Replaces @found with the descendants of @pids that are not in @pids themselves, parents before
 * their children. The caller and what it has started are left out. The only failure is -ENOMEM.
 */
int process_tree_find(struct process_stats *found, const struct sysroot *root,
		      const struct idlist *pids);

/* Adds those descendants to @pids. */
int process_tree_extend(struct idlist *pids, const struct sysroot *root);
