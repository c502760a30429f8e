/*
 * What /proc says of running processes. Any of them may end at any moment: functions about one
 * process return 0, -ENOMEM or -ESRCH, and lists simply leave it out and fail only with -ENOMEM.
 */
#pragma once

#include <limits.h>
#include <sys/resource.h>

#include "machine/sysroot.h"

struct cpu_times {
	uint64_t user_ns, system_ns;
};

struct cpu_times cpu_times_of(const struct rusage *usage);

/* /proc/PID/stat. Its times are in whole clock ticks, which are usually 10 ms. */
struct process_stat {
	int pid;
	int parent;
	bool is_zombie;		 /* its first thread has exited; others may still run */
	bool has_memory;	 /* false for a kernel thread, and once its first thread exits */
	uint64_t threads;	 /* a zombie first thread included */
	uint64_t start_ticks;	 /* since boot: with the pid, it names one process for good */
	uint64_t stack_start;	 /* new at each exec; 0 without the right to trace it */
	uint32_t cpu;		 /* that its first thread last ran on */
	struct cpu_times own;	 /* of all its threads, ended ones included */
	struct cpu_times reaped; /* of the descendants that it has waited for */
	uint64_t guest_ns;	 /* the part of those two that was spent inside virtual machines */
};

struct process_stats {
	struct process_stat *items;
	size_t count;
	size_t capacity;
};

int process_stat_read(struct process_stat *stat, const struct sysroot *root, int pid);

/* Whether every thread has exited, and only its parent's wait() is missing. */
static inline bool process_has_ended(const struct process_stat *stat)
{
	return stat->is_zombie && stat->threads <= 1;
}

/* /proc/PID/status. Sizes are 0 for a thread without memory: see process_live_thread(). */
struct process_status {
	int pid;       /* of the process, if a thread's id was given */
	int inner_pid; /* in its own PID namespace, if that lies below the one of /proc; else 0 */
	uint64_t resident_bytes, anonymous_bytes, swapped_bytes, locked_bytes, page_table_bytes;
	uint64_t ignored_signals; /* bit N - 1 for signal N */
};

/* @id may be PROCESS_SELF. */
int process_status_read(struct process_status *status, const struct sysroot *root, int id);
#define PROCESS_SELF INT_MIN

/*
 * The name of the process or thread @id, cut to fit @size; "" on failure. The kernel keeps 15
 * bytes of a name, but /proc adds what a kernel worker is doing.
 */
int process_name_read(char *name, size_t size, const struct sysroot *root, int id);

/* Adds the NUMA nodes that its cpuset allows; none if the kernel has no cpusets. */
int process_allowed_nodes(struct idlist *nodes, const struct sysroot *root, int pid);

/*
 * Its cgroup, such as "/system.slice/db.service": in the version 1 hierarchy of @controller if that
 * is not NULL and has one, else in version 2. "" if there is none.
 */
int process_cgroup(char path[PATH_MAX], const struct sysroot *root, int pid,
		   const char *controller);

/* The CPU time of all its threads, to the nanosecond; 0 if it is gone. No sysroot can stand in. */
uint64_t process_cpu_clock_ns(int pid);

/*
 * The id under which /proc shows the process's memory: @pid itself, or another of its threads once
 * the first has exited. -ESRCH if no thread has memory, as in the kernel's own.
 */
int process_live_thread(const struct sysroot *root, int pid);

/* These add to @ids. The caller's own process is not among all processes. */
int process_list_all(struct idlist *ids, const struct sysroot *root);
int process_list_threads(struct idlist *ids, const struct sysroot *root, int pid);

/*
 * Replaces @found with the descendants of @pids that are not in @pids themselves, parents before
 * their children. The search does not pass through the caller's own process.
 */
int process_tree_find(struct process_stats *found, const struct sysroot *root,
		      const struct idlist *pids);
/* Adds those descendants to @pids. */
int process_tree_extend(struct idlist *pids, const struct sysroot *root);

/* /proc/stat. What cannot be read is 0, and the only failure is -ENOMEM. */
struct system_stat {
	uint64_t boot_time;	    /* in seconds since 1970 */
	uint64_t busy_ns, guest_ns; /* in tasks, and the part of that inside virtual machines */
};

/* The times are summed over @cpus, which may be NULL. */
int system_stat_read(struct system_stat *stat, const struct sysroot *root,
		     const struct idlist *cpus);

/* The unit of the kernel's times in /proc. */
uint64_t clock_tick_ns(void);
