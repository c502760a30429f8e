/*
 * The processes that make up a target, and when each belonged to it. The kernel's FORK records add
 * to those that were found in /proc. Any thread may call these functions.
 */
#pragma once

#include <pthread.h>

#include "base/hash.h"
#include "base/idlist.h"

#define MEMBER_FROM_EXEC UINT64_MAX /* as @since: a command, which is memtype until its exec */

struct members {
	pthread_mutex_t lock;
	struct hash by_pid;
};

void members_init(struct members *members);
void members_free(struct members *members);

/* Adds a process that is running now, unless it belongs already. Returns 1 if it was added. */
int members_add(struct members *members, int pid, uint64_t since);
/* For one that has ended or left by @time. Its earlier records are still the target's. */
void members_end(struct members *members, int pid, uint64_t time);
/* Adds those that have not been ended to @pids. */
int members_list(struct members *members, struct idlist *pids);

/* These two must be called in the order of @time. */
int members_take_fork(struct members *members, uint32_t parent, uint32_t child, uint64_t time);
void members_take_exec(struct members *members, uint32_t pid, uint64_t time);

/* The times, from @since up to but not including @until, at which a pid was the target's. */
struct membership {
	uint64_t since;
	uint64_t until;
};

/* Both are 0 for a stranger. */
struct membership members_find(struct members *members, uint32_t pid);

/* To be called once all records up to @time have been judged. */
void members_forget_ended(struct members *members, uint64_t time);
