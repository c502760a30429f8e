#include "capture/events/event_list.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "machine/privilege.h"
#include "machine/tracefs.h"

#define IBS_PERIOD_UNIT 16

struct capture_event *event_list_add(struct event_list *list, const char *name, uint32_t type,
				     uint64_t config)
{
	struct capture_event *event = vec_push(list);

	if (!event)
		return NULL;
	event->attr = (struct perf_event_attr){ .type = type, .size = ATTR_SIZE, .config = config };
	event->measurement = NO_MEASUREMENT;
	string_copy(event->name, sizeof(event->name), name);
	return event;
}

struct capture_event *event_list_add_on_pmu(struct event_list *list, const struct host *host,
					    const char *name, const char *pmu, uint64_t config)
{
	struct capture_event *event =
		event_list_add(list, name, machine_pmu_by_name(&host->machine, pmu)->type, config);
	int ret;

	if (!event)
		return NULL;
	if (string_starts(pmu, "ibs_"))
		event->period_unit = IBS_PERIOD_UNIT;
	/*
	 * A hybrid core's PMU lists its CPUs. A PMU for a whole socket names the one CPU to read it
	 * on.
	 */
	ret = sysroot_read_ids(host->root, &event->cpus, "/sys/bus/event_source/devices/%s/cpus",
			       pmu);
	if (ret == -ENOENT)
		ret = sysroot_read_ids(host->root, &event->cpus,
				       "/sys/bus/event_source/devices/%s/cpumask", pmu);
	return ret == -ENOMEM ? NULL : event;
}

int event_list_add_tracepoint(struct event_list *list, const struct host *host, const char *system,
			      const char *name, struct error *err)
{
	int tracefs = tracefs_open(host->root, err), id;
	char full_name[160];

	if (tracefs < 0)
		return tracefs;
	id = tracefs_event_id(tracefs, system, name);
	close(tracefs);
	snprintf(full_name, sizeof(full_name), "%s:%s", system, name);
	if (id == -EACCES)
		return privilege_explain(err, PRIVILEGE(CAP_DAC_READ_SEARCH),
					 "reading /sys/kernel/tracing");
	if (id == -ENOENT)
		return error_set(
			err, ENOENT,
			"this kernel has no tracepoint %s; /sys/kernel/tracing/available_events lists them",
			full_name);
	if (id < 0)
		return error_system(err, -id, "cannot look up the tracepoint %s", full_name);
	return event_list_add(list, full_name, PERF_TYPE_TRACEPOINT, (uint64_t)id) ? 0 : -ENOMEM;
}

static void control(const struct capture_event *event, unsigned long request)
{
	vec_foreach(descriptor, &event->descriptors)
		ioctl(descriptor->fd, request, 0);
}

void event_list_enable(const struct event_list *list)
{
	vec_foreach(event, list)
		if (!event->attr.enable_on_exec && !event->joins_group && !event->is_enabled_by_job)
			control(event, PERF_EVENT_IOC_ENABLE);
}

void event_list_disable(const struct event_list *list)
{
	vec_foreach(event, list)
		control(event, PERF_EVENT_IOC_DISABLE);
}

static int read_descriptor(const struct capture_event *event, const struct descriptor *descriptor,
			   struct reading *reading)
{
	uint64_t words[5], format = event->attr.read_format;
	ssize_t got = read(descriptor->fd, words, sizeof(words));
	struct cursor cursor = cursor_over(words, (size_t)MAX_OF(got, 0));

	*reading = (struct reading){ 0 };
	if (got < 0)
		return errno_result();
	reading->value = cursor_u64(&cursor);
	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		reading->enabled_ns = cursor_u64(&cursor);
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		reading->running_ns = cursor_u64(&cursor);
	if (format & PERF_FORMAT_ID)
		cursor_u64(&cursor);
	if (format & PERF_FORMAT_LOST)
		reading->lost = cursor_u64(&cursor);
	return cursor.failed ? -ENODATA : 0; /* a pinned event that found no counter */
}

static int read_with_carried(const struct capture_event *event, const struct descriptor *descriptor,
			     struct reading *reading)
{
	int ret = read_descriptor(event, descriptor, reading);

	reading->value += descriptor->carried.value;
	reading->enabled_ns += descriptor->carried.enabled_ns;
	reading->running_ns += descriptor->carried.running_ns;
	reading->lost += descriptor->carried.lost;
	return ret;
}

int event_read(const struct capture_event *event, const struct descriptor *descriptor,
	       struct reading *reading)
{
	int ret;

	if (!event->renewal_lock)
		return read_with_carried(event, descriptor, reading);
	pthread_mutex_lock(event->renewal_lock);
	ret = read_with_carried(event, descriptor, reading);
	pthread_mutex_unlock(event->renewal_lock);
	return ret;
}

static int group_fd(const struct capture_event *event, int cpu)
{
	if (!event->joins_group)
		return -1;
	while (event->joins_group)
		event--;
	vec_foreach(descriptor, &event->descriptors)
		if (descriptor->cpu == cpu)
			return descriptor->fd;
	return -1;
}

static int move_descriptor(const struct capture_event *event, struct descriptor *descriptor,
			   const struct cgroup_move *move)
{
	struct perf_event_attr attr = event->attr;
	int fd = move->host->open_event(move->host, &attr, move->cgroup_fd, descriptor->cpu,
					group_fd(event, descriptor->cpu), PERF_FLAG_PID_CGROUP);
	struct reading last;
	uint64_t id = 0;
	int ret;

	if (fd < 0)
		return fd;
	ioctl(fd, PERF_EVENT_IOC_ID, &id);
	ret = move->connect ? move->connect(move->context, descriptor, fd, id) : 0;
	pthread_mutex_lock(event->renewal_lock);
	read_with_carried(event, descriptor, &last);
	if (!ret && dup3(fd, descriptor->fd, O_CLOEXEC) < 0)
		ret = errno_result();
	if (!ret)
		descriptor->carried = last;
	pthread_mutex_unlock(event->renewal_lock);
	close(fd);
	return ret;
}

int event_list_move_to_cgroup(struct event_list *list, const struct cgroup_move *move)
{
	int ret = 0;

	vec_foreach(event, list)
		vec_foreach(descriptor, &event->descriptors)
			ret = ret ? ret : move_descriptor(event, descriptor, move);
	event_list_enable(list);
	return ret;
}

int event_add_for_decoding(const struct capture_event *event, struct events *events)
{
	int ret = events_add(events, &event->attr, sizeof(event->attr));
	struct event *added;

	if (ret)
		return ret;
	added = *vec_last(events);
	string_copy(added->name, sizeof(added->name), event->name);
	vec_foreach(descriptor, &event->descriptors)
		ret = ret ? ret : events_add_id(events, added, descriptor->id);
	return ret;
}

void event_close(struct capture_event *event)
{
	vec_foreach(descriptor, &event->descriptors)
		close(descriptor->fd);
	vec_free(&event->descriptors);
}

void event_list_truncate(struct event_list *list, size_t count)
{
	for (; list->count > count; list->count--) {
		event_close(vec_last(list));
		vec_free(&vec_last(list)->cpus);
	}
}

void event_list_free(struct event_list *list)
{
	event_list_truncate(list, 0);
	vec_free(list);
}
