#include "capture/recorder/members.h"

#include "base/units.h"

#define NOT_ENDED UINT64_MAX

struct member {
	uint64_t pid;
	struct membership times;
	uint64_t seen_at; /* when it was found in /proc; 0 if a FORK record told of it */
};

void members_init(struct members *members)
{
	pthread_mutex_init(&members->lock, NULL);
	members->by_pid = HASH_INIT(struct member, sizeof(uint64_t));
}

void members_free(struct members *members)
{
	hash_free(&members->by_pid);
	pthread_mutex_destroy(&members->lock);
}

static struct member *find(struct members *members, uint64_t pid)
{
	return hash_find(&members->by_pid, &pid);
}

int members_add(struct members *members, int pid, uint64_t since)
{
	uint64_t key = (uint64_t)pid;
	struct member *member;
	int ret = -ENOMEM;

	pthread_mutex_lock(&members->lock);
	member = hash_insert(&members->by_pid, &key);
	if (member)
		ret = member->times.until != NOT_ENDED;
	if (ret > 0)
		*member = (struct member){ key, { since, NOT_ENDED }, monotonic_ns() };
	pthread_mutex_unlock(&members->lock);
	return ret;
}

void members_end(struct members *members, int pid, uint64_t time)
{
	struct member *member;

	pthread_mutex_lock(&members->lock);
	member = find(members, (uint64_t)pid);
	if (member && (member->times.since < time || member->times.since == MEMBER_FROM_EXEC))
		member->times.until = MIN_OF(member->times.until, time);
	pthread_mutex_unlock(&members->lock);
}

int members_list(struct members *members, struct idlist *pids)
{
	int ret = 0;

	pthread_mutex_lock(&members->lock);
	hash_foreach(struct member, member, &members->by_pid)
		if (!ret && member->times.until == NOT_ENDED)
			ret = idlist_add(pids, (int)member->pid);
	pthread_mutex_unlock(&members->lock);
	return ret;
}

static int adopt(struct members *members, uint64_t pid, uint64_t time)
{
	struct member *member = hash_insert(&members->by_pid, &pid);

	if (!member)
		return -ENOMEM;
	/* It may have been found in /proc, and even ended, while this record was in its ring. */
	if (member->times.until > time)
		member->times.since = MIN_OF(member->times.since, time);
	else
		*member = (struct member){ pid, { time, NOT_ENDED } };
	return 0;
}

int members_take_fork(struct members *members, uint32_t parent, uint32_t child, uint64_t time)
{
	struct member *member;
	int ret = 0;

	pthread_mutex_lock(&members->lock);
	member = find(members, parent);
	if (member && time >= member->times.since && time < member->times.until) {
		ret = adopt(members, child, time);
	} else {
		/* A stranger has been given the pid of a member that has ended. */
		member = find(members, child);
		if (member && time > member->seen_at)
			member->times.until = MIN_OF(member->times.until, time);
	}
	pthread_mutex_unlock(&members->lock);
	return ret;
}

void members_take_exec(struct members *members, uint32_t pid, uint64_t time)
{
	struct member *member;

	pthread_mutex_lock(&members->lock);
	member = find(members, pid);
	if (member && member->times.since == MEMBER_FROM_EXEC)
		member->times.since = time;
	pthread_mutex_unlock(&members->lock);
}

struct membership members_find(struct members *members, uint32_t pid)
{
	struct membership times = { 0 };
	const struct member *member;

	pthread_mutex_lock(&members->lock);
	member = find(members, pid);
	if (member)
		times = member->times;
	pthread_mutex_unlock(&members->lock);
	return times;
}

static bool ended_by(void *member, void *time)
{
	return ((struct member *)member)->times.until <= *(uint64_t *)time;
}

void members_forget_ended(struct members *members, uint64_t time)
{
	pthread_mutex_lock(&members->lock);
	hash_remove_if(&members->by_pid, ended_by, &time);
	pthread_mutex_unlock(&members->lock);
}
