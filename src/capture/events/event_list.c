#include "capture/events/event_list.h"

#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "machine/privilege.h"
#include "machine/tracefs.h"

#define IBS_PERIOD_UNIT 16
/* Less is refused by newer kernels; the miss filter restarts the count at up to 127. */
#define IBS_PERIOD_MIN 0x90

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
	/* A hybrid core's PMU lists its CPUs; a socket's names the one CPU to read it on. */
	ret = sysroot_read_ids(host->root, &event->cpus, "/sys/bus/event_source/devices/%s/cpus",
			       pmu);
	if (ret == -ENOENT)
		ret = sysroot_read_ids(host->root, &event->cpus,
				       "/sys/bus/event_source/devices/%s/cpumask", pmu);
	return ret == -ENOMEM ? NULL : event;
}

static int add_tracepoint(struct event_list *list, int tracefs, const char *system,
			  const char *name, const char *suffix, struct error *err)
{
	int id = tracefs_event_id(tracefs, system, name);
	char full_name[160];

	snprintf(full_name, sizeof(full_name), "%s:%s%s", system, name, suffix);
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

int event_list_add_tracepoint(struct event_list *list, const struct host *host, const char *system,
			      const char *name, struct error *err)
{
	int tracefs = tracefs_open(host->root, err);
	int ret = tracefs < 0 ? tracefs : add_tracepoint(list, tracefs, system, name, "", err);

	file_close(&tracefs);
	return ret;
}

int event_list_add_tracepoints(struct event_list *list, const struct host *host,
			       const char *systems, const char *names, const char *suffix,
			       struct error *err)
{
	int tracefs = tracefs_open(host->root, err), ret = 0, outcome;
	char pattern[PATH_MAX];
	glob_t ids = { 0 };

	if (tracefs < 0)
		return tracefs;
	/* tracefs may be mounted nowhere. Its control files and ftrace's own events have no id. */
	snprintf(pattern, sizeof(pattern), "/proc/self/fd/%d/events/%s/%s/id", tracefs, systems,
		 names);
	outcome = glob(pattern, GLOB_ERR, NULL, &ids);
	if (outcome == GLOB_NOMATCH || (outcome && (errno == ENOENT || errno == ENOTDIR)))
		ret = error_set(
			err, ENOENT,
			"no tracepoint of this kernel matches; /sys/kernel/tracing/available_events lists them");
	else if (outcome)
		ret = error_system(err, errno, "cannot list /sys/kernel/tracing/events");
	else if (list->count + ids.gl_pathc > EVENTS_MAX / 2)
		ret = error_usage(err, "the limit is %d events: narrow the pattern",
				  EVENTS_MAX / 2);
	for (size_t i = 0; !ret && i < ids.gl_pathc; i++) {
		char *folder = dirname(ids.gl_pathv[i]);
		const char *name = basename(folder);

		ret = add_tracepoint(list, tracefs, basename(dirname(folder)), name, suffix, err);
	}
	globfree(&ids);
	close(tracefs);
	return ret;
}

void event_prepare_sampling(struct capture_event *event, uint64_t period, uint64_t frequency)
{
	struct perf_event_attr *attr = &event->attr;

	if (!event->has_rate && (period || frequency)) {
		attr->freq = !period;
		attr->sample_period = period ? period : frequency;
	}
	if (!attr->freq && event->period_unit)
		attr->sample_period =
			ALIGN_UP(MAX_OF(attr->sample_period, IBS_PERIOD_MIN), event->period_unit);
	/* With this field and a fixed period, a software event would sample every occurrence. */
	attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
	attr->sample_type |= SAMPLE_ORIGIN | (attr->freq ? PERF_SAMPLE_PERIOD : 0);
	attr->read_format |= PERF_FORMAT_LOST;
	attr->sample_id_all = 1;
	/*
	 * Besides letting us stamp records, a clock other than the CPU's own keeps PEBS from
	 * batching samples, whose addresses would be translated after pages may have moved.
	 */
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

void event_set_default_frequency(struct capture_event *event, const struct host *host,
				 uint64_t frequency)
{
	uint64_t most = host_max_sample_rate(host) / 2;

	event->attr.freq = 1;
	event->attr.sample_freq = MIN_OF(frequency, MAX_OF(most, 1));
}

int event_control(const struct capture_event *event, unsigned long request, const void *argument)
{
	int ret = 0;

	vec_foreach(descriptor, &event->descriptors)
		if (ioctl(descriptor->fd, request, argument))
			ret = errno_result();
	return ret;
}

void event_list_enable(const struct event_list *list)
{
	vec_foreach(event, list)
		if (!event->attr.enable_on_exec && !event->joins_group && !event->is_enabled_by_job)
			event_control(event, PERF_EVENT_IOC_ENABLE, NULL);
}

void event_list_disable(const struct event_list *list)
{
	vec_foreach(event, list)
		event_control(event, PERF_EVENT_IOC_DISABLE, NULL);
}

static int read_descriptor(const struct capture_event *event, const struct descriptor *descriptor,
			   struct reading *reading)
{
	uint64_t words[5], format = event->attr.read_format;
	ssize_t got = read(descriptor->fd, words, sizeof(words));
	struct cursor cursor = cursor_over(words, (size_t)MAX_OF(got, 0));

	*reading = descriptor->carried;
	if (got < 0)
		return errno_result();
	reading->value += cursor_u64(&cursor);
	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		reading->enabled_ns += cursor_u64(&cursor);
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		reading->running_ns += cursor_u64(&cursor);
	if (format & PERF_FORMAT_ID)
		cursor_u64(&cursor);
	if (format & PERF_FORMAT_LOST)
		reading->lost += cursor_u64(&cursor);
	return cursor.failed ? -ENODATA : 0; /* a pinned event that found no counter */
}

int event_read(const struct capture_event *event, const struct descriptor *descriptor,
	       struct reading *reading)
{
	int ret;

	if (!event->renewal_lock)
		return read_descriptor(event, descriptor, reading);
	pthread_mutex_lock(event->renewal_lock);
	ret = read_descriptor(event, descriptor, reading);
	pthread_mutex_unlock(event->renewal_lock);
	return ret;
}

int event_read_total(const struct capture_event *event, struct reading *total)
{
	int ret = 0;

	*total = (struct reading){ 0 };
	vec_foreach(descriptor, &event->descriptors) {
		struct reading reading;

		if (event_read(event, descriptor, &reading))
			ret = -ENODATA;
		total->value += reading.value;
		total->enabled_ns += reading.enabled_ns;
		total->running_ns += reading.running_ns;
		total->lost += reading.lost;
	}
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
	read_descriptor(event, descriptor, &last);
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
	added->measurement = event->measurement;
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
