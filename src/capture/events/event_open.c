/* Opens events on a target, without the optional attributes that the kernel or CPU refuses. */
#include "capture/events/event_list.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"

/* For the file, for reading /proc, and for the processes that the timer source keeps open. */
#define SPARE_DESCRIPTORS 64

/* Attributes that a recording can do without, in the order in which Linux gained them. */
enum nicety {
	NICETY_LOST_COUNT = 1 << 0, /* 6.0 */
	NICETY_BUILD_ID = 1 << 1,   /* 5.12 */
	NICETY_PAGE_SIZE = 1 << 2,  /* 5.11 */
	NICETY_CGROUP = 1 << 3,	    /* 5.7, and only with CONFIG_CGROUP_PERF */
	ALL_NICETIES = (1 << 4) - 1,
};

struct place {
	const struct host *host;
	pid_t pid; /* or a cgroup's descriptor */
	int cpu;
	int group_fd;
	unsigned long flags;
};

static struct perf_event_attr without(struct perf_event_attr attr, unsigned int niceties)
{
	if (niceties & NICETY_LOST_COUNT)
		attr.read_format &= ~(uint64_t)PERF_FORMAT_LOST;
	if (niceties & NICETY_BUILD_ID)
		attr.build_id = 0;
	if (niceties & NICETY_PAGE_SIZE)
		attr.sample_type &= ~(uint64_t)PERF_SAMPLE_DATA_PAGE_SIZE;
	if (niceties & NICETY_CGROUP) {
		attr.sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
		attr.cgroup = 0;
	}
	return attr;
}

static int open_at(const struct place *place, struct perf_event_attr attr)
{
	return place->host->open_event(place->host, &attr, place->pid, place->cpu, place->group_fd,
				       place->flags);
}

/* Distributions backport these one by one, so each is tried and no version is trusted. */
static int open_with_what_fits(const struct place *place, struct perf_event_attr *attr)
{
	unsigned int dropped = ALL_NICETIES;
	int fd = open_at(place, *attr);

	if (fd != -EINVAL)
		return fd;
	fd = open_at(place, without(*attr, dropped));
	if (fd < 0)
		return fd;
	close(fd);
	for (unsigned int nicety = 1; nicety & ALL_NICETIES; nicety <<= 1) {
		fd = open_at(place, without(*attr, dropped & ~nicety));
		if (fd < 0)
			continue;
		close(fd);
		dropped &= ~nicety;
	}
	*attr = without(*attr, dropped);
	return open_at(place, *attr);
}

static int negotiate(const struct place *place, struct capture_event *event)
{
	struct perf_event_attr attr = event->attr;
	int fd = open_with_what_fits(place, &attr);

	/* With precise_ip 0 samples have no address, so it is not lowered that far. */
	while ((fd == -EOPNOTSUPP || fd == -EINVAL) && event->most_precise && attr.precise_ip > 1) {
		attr.precise_ip--;
		fd = open_with_what_fits(place, &attr);
	}
	if (fd >= 0)
		event->attr = attr;
	return fd;
}

/* Without privileges only user space may be counted. The event's name then gets ":u". */
static int open_for_user_space(const struct place *place, struct capture_event *event)
{
	struct perf_event_attr attr = event->attr;
	size_t length = strlen(event->name);
	int fd;

	if (attr.exclude_user || attr.exclude_kernel || attr.type == PERF_TYPE_TRACEPOINT)
		return -EACCES;
	attr.exclude_kernel = attr.exclude_hv = 1;
	fd = open_at(place, attr);
	if (fd >= 0) {
		event->attr = attr;
		string_copy(event->name + length, sizeof(event->name) - length, ":u");
	}
	return fd;
}

/* A group's member is opened on the same CPUs and threads as its leader, in the same order. */
static int leader_fd(const struct capture_event *leader, size_t *next, pid_t tid, int cpu)
{
	for (; *next < leader->descriptors.count; ++*next)
		if (leader->descriptors.items[*next].tid == tid &&
		    leader->descriptors.items[*next].cpu == cpu)
			return leader->descriptors.items[(*next)++].fd;
	*next = 0;
	return -1;
}

struct opening {
	const struct host *host;
	const struct target *target;
	enum open_mode mode;
	struct capture_event *event;
	const struct capture_event *leader; /* NULL unless it joins a group */
	size_t next_of_leader;
};

static int open_one(struct opening *opening, pid_t tid, int cpu)
{
	struct capture_event *event = opening->event;
	struct place place = { opening->host, tid, cpu, -1, 0 };
	struct descriptor descriptor = { .cpu = cpu, .tid = tid };

	if (opening->target->kind == TARGET_CGROUP && !event->is_filtered) {
		place.pid = opening->target->cgroup_fd;
		place.flags = PERF_FLAG_PID_CGROUP;
	}
	if (opening->leader) {
		place.group_fd = leader_fd(opening->leader, &opening->next_of_leader, tid, cpu);
		if (place.group_fd < 0)
			return 0;
	}
	descriptor.fd =
		event->descriptors.count ? open_at(&place, event->attr) : negotiate(&place, event);
	if (descriptor.fd == -EACCES && opening->mode == OPEN_TO_COUNT && !event->descriptors.count)
		descriptor.fd = open_for_user_space(&place, event);
	if (descriptor.fd < 0)
		return descriptor.fd == -ESRCH ? 0 : descriptor.fd; /* that thread has just ended */
	ioctl(descriptor.fd, PERF_EVENT_IOC_ID, &descriptor.id);
	if (!vec_append(&event->descriptors, descriptor))
		return 0;
	close(descriptor.fd);
	return -ENOMEM;
}

static int open_on_thread(struct opening *opening, pid_t tid)
{
	const struct target *target = opening->target;
	const struct idlist *own_cpus = &opening->event->cpus;
	bool follows_forks = opening->event->is_filtered && opening->event->attr.task;
	int ret = 0;

	if (tid >= 0 && opening->mode == OPEN_TO_COUNT && !target->options->cpus.count)
		return open_one(opening, tid, -1);
	vec_foreach(cpu, follows_forks ? &opening->host->machine.online_cpus : &target->cpus)
		if (!ret && (!own_cpus->count || idlist_has(own_cpus, *cpu)))
			ret = open_one(opening, tid, *cpu);
	return ret;
}

static void fit_to_target(struct capture_event *event, const struct target *target,
			  enum open_mode mode, bool leads)
{
	struct perf_event_attr *attr = &event->attr;
	bool on_tasks = target_is_tasks(target) && !event->is_filtered;

	attr->disabled = leads;
	attr->inherit = on_tasks && !target->options->no_inherit;
	attr->enable_on_exec = on_tasks && leads && !event->is_enabled_by_job &&
			       target->kind == TARGET_COMMAND && !target->options->delay_ns;
	attr->read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	if (mode == OPEN_TO_COUNT)
		attr->precise_ip = 0; /* the kernel refuses it on an event that does not sample */
}

bool event_leaves_descriptors(const struct capture_event *event, const struct host *host)
{
	size_t needed = SPARE_DESCRIPTORS + host->machine.online_cpus.count;
	struct rlimit limit;

	/* The kernel hands out the lowest number that is free. */
	return !event->descriptors.count || getrlimit(RLIMIT_NOFILE, &limit) ||
	       (rlim_t)vec_last(&event->descriptors)->fd + needed < limit.rlim_cur;
}

static int open_everywhere(struct opening *opening, struct error *err)
{
	const struct target *target = opening->target;
	struct capture_event *event = opening->event;
	bool on_tasks = target_is_tasks(target) && !event->is_filtered;
	bool samples = opening->mode == OPEN_TO_SAMPLE;
	int ret;

	if (event->checks_filter && !event->is_filtered)
		return 0;
	ret = on_tasks ? 0 : open_on_thread(opening, -1);
	vec_foreach(tid, &target->threads)
		if (!ret && on_tasks)
			ret = open_on_thread(opening, *tid);
	if (!ret && samples && event->is_optional &&
	    !event_leaves_descriptors(event, opening->host))
		ret = -EMFILE;
	/* A counter that lacks descriptors must not pass for one that is not supported. */
	if (ret && ret != -ENOMEM && (ret != -EMFILE || samples) && event->is_optional) {
		event_close(event);
		return 0;
	}
	/* An unknown event gives the same error as a missing controller. */
	if (ret == -ENOENT && target->kind == TARGET_CGROUP && !event->is_filtered &&
	    host_try_dummy(opening->host, target->cgroup_fd, target->cpus.items[0],
			   PERF_FLAG_PID_CGROUP) == -ENOENT)
		return error_set(
			err, ENOENT,
			"%s has no perf_event controller. Enabling any other brings it: echo +memory | sudo tee /sys/fs/cgroup/cgroup.subtree_control",
			target->cgroup_path);
	if (ret)
		return event_explain_refusal(event, opening->host,
					     event->is_filtered ? TARGET_CPUS : target->kind, ret,
					     err);
	/* One kind of core may lie outside -C. */
	if (!event->descriptors.count && !event->is_optional && !event->cpus.count)
		return error_set(err, ESRCH, "the target ended before it could be measured");
	return 0;
}

/* There is a descriptor for each event, CPU and thread. A command was forked with the old limit. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit, most = { 1 << 20, 1 << 20 };

	if (getrlimit(RLIMIT_NOFILE, &limit) ||
	    (limit.rlim_max < most.rlim_max && setrlimit(RLIMIT_NOFILE, &most) == 0))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

int event_list_open(struct event_list *list, const struct host *host, const struct target *target,
		    enum open_mode mode, struct error *err)
{
	const struct capture_event *leader = NULL;
	int ret = 0;

	raise_descriptor_limit();
	for (size_t i = 0; !ret && i < list->count; i++) {
		struct capture_event *event = &list->items[i];
		struct opening opening = { host, target, mode, event };

		if (event->time)
			continue;
		/* A member whose leader is not supported stands alone. */
		event->joins_group &= leader && leader->descriptors.count;
		opening.leader = event->joins_group ? leader : NULL;
		leader = event->joins_group ? leader : event;
		fit_to_target(event, target, mode, !event->joins_group);
		ret = open_everywhere(&opening, err);
	}
	return ret;
}

int event_list_try(struct event_list *list, size_t first, const struct host *host, bool on_tasks,
		   struct error *err)
{
	int leader = -1, fd = 0;

	for (size_t i = first; fd >= 0 && i < list->count; i++) {
		struct capture_event *event = &list->items[i];
		const struct idlist *cpus =
			event->cpus.count ? &event->cpus : &host->machine.online_cpus;
		struct place place = { host, on_tasks ? 0 : -1, cpus->items[0], -1, 0 };

		place.group_fd = event->joins_group ? leader : -1;
		event->attr.disabled = !event->joins_group;
		fd = negotiate(&place, event);
		if (fd < 0) {
			event_explain_refusal(event, host,
					      on_tasks ? TARGET_PROCESSES : TARGET_CPUS, fd, err);
		} else if (event->joins_group) {
			close(fd);
		} else {
			file_close(&leader);
			leader = fd;
		}
	}
	file_close(&leader);
	return MIN_OF(fd, 0);
}
