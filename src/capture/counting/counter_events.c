/* Decides which events a session counts, and opens them. */
#include "capture/counting/counter_session.h"

/* The kernel numbers its events from 1 upwards, so it never gets as far as this. */
#define FIRST_TIME_ID (UINT64_C(1) << 62)

/* What each -d adds, in perf's order. */
static const char *const detailed_events[COUNTER_DETAIL_MAX][7] = {
	{ "L1-dcache-loads", "L1-dcache-load-misses", "LLC-loads", "LLC-load-misses" },
	{ "L1-icache-loads", "L1-icache-load-misses", "dTLB-loads", "dTLB-load-misses",
	  "iTLB-loads", "iTLB-load-misses" },
	{ "L1-dcache-prefetches", "L1-dcache-prefetch-misses" },
};

static bool is_listed(const struct event_list *list, const char *name)
{
	vec_foreach(event, list)
		if (string_equal(event->name, name))
			return true;
	return false;
}

static int add_named(struct counter_session *counters, const struct named_events *named,
		     struct error *err)
{
	struct event_list *list = &counters->list;
	size_t first = list->count;
	int ret = event_list_parse(list, &counters->host, named->text, err);

	for (size_t i = first; !ret && named->filter && i < list->count; i++) {
		if (list->items[i].attr.type != PERF_TYPE_TRACEPOINT)
			return error_usage(err,
					   "--filter is for tracepoints: give %s an -e of its own",
					   list->items[i].name);
		list->items[i].filter = named->filter;
	}
	return ret;
}

static int add_events(struct counter_session *counters, struct error *err)
{
	const struct counter_session_options *options = counters->options;
	struct event_list *list = &counters->list;
	int ret = options->events.count ? 0 : default_events_add(list, &counters->host, err);

	vec_foreach(named, &options->events)
		ret = ret ? ret : add_named(counters, named, err);
	for (size_t level = 0; level < options->detail; level++)
		for (const char *const *name = detailed_events[level]; !ret && *name; name++)
			if (!is_listed(list, *name))
				ret = event_list_parse(list, &counters->host, *name, err);
	vec_foreach(event, list) {
		event_limit_to(event, &counters->host, options->level);
		event->joins_group |= options->as_one_group && event != list->items;
		event->is_optional = true;
		event->attr.sample_period = 0;
		event->attr.freq = 0;
		/* perf requires an identifier by which to tell the events of a file apart. */
		event->attr.sample_type = PERF_SAMPLE_IDENTIFIER;
	}
	return ret;
}

/* Such a PMU belongs to a socket or a device, and names the CPUs to read it on. */
static bool counts_no_task(const struct host *host, const struct capture_event *event)
{
	const struct machine_pmu *pmu = machine_pmu_by_type(&host->machine, event->attr.type);

	return pmu &&
	       sysroot_exists(host->root, "/sys/bus/event_source/devices/%s/cpumask", pmu->name);
}

/* As in perf, a command only sets the duration if none of the events can follow it. */
static void widen_scope(struct counter_session *counters)
{
	bool has_counter = false;

	vec_foreach(event, &counters->list) {
		if (!event->time && !counts_no_task(&counters->host, event))
			return;
		has_counter |= !event->time;
	}
	if (!has_counter || counters->scope.kind != TARGET_COMMAND)
		return;
	counters->scope.kind = TARGET_MACHINE;
	counters->scope.threads = (struct idlist){ 0 };
	notes_add(
		&counters->notes, NOTE_INFO, "counted_on_whole_machine",
		"These events cannot follow a process, so they count all that the machine did while the command ran.");
}

static bool means_unsupported(const struct capture_event *event, int result)
{
	return result == -ENOENT || result == -ENODEV || result == -EOPNOTSUPP ||
	       (result == -EINVAL && attr_is_hardware(&event->attr));
}

/* Opens @event once more, alone, since "not supported" must not hide a lack of permission. */
static int check_unopened(struct counter_session *counters, const struct capture_event *event,
			  struct error *err)
{
	struct capture_event alone = *event;
	int ret;

	alone.is_optional = alone.joins_group = false;
	memset(&alone.descriptors, 0, sizeof(alone.descriptors));
	ret = event_list_open(&(struct event_list){ &alone, 1, 1 }, &counters->host,
			      &counters->scope, OPEN_TO_COUNT, err);
	if (!ret && alone.descriptors.count)
		ret = error_set(
			err, EBUSY,
			"%s cannot be counted together with the rest of its group: make the group smaller",
			event->name);
	event_close(&alone);
	if (ret == -EINVAL && target_is_tasks(&counters->scope) && event->cpus.count)
		notes_add(&counters->notes, NOTE_INFO, "event_needs_cpus",
			  "%s may be unable to follow a process: count it with -a.", event->name);
	return means_unsupported(event, ret) ? 0 : ret;
}

/* Events that are read from a clock get a descriptor with no file. */
static int open_time_events(struct counter_session *counters)
{
	const struct target *scope = &counters->scope;
	bool follows_threads = target_is_tasks(scope) && !scope->options->cpus.count;

	vec_foreach(event, &counters->list) {
		/* Like perf, we put the one reading on the first CPU or thread. */
		struct descriptor descriptor = {
			.fd = -1,
			.cpu = follows_threads ? -1 : scope->cpus.items[0],
			.tid = -1,
			.id = FIRST_TIME_ID + (uint64_t)(event - counters->list.items),
		};

		if (!event->time)
			continue;
		if (event->time != TIME_DURATION && counters->target.kind != TARGET_COMMAND)
			notes_add(
				&counters->notes, NOTE_INFO, "time_needs_command",
				"user_time and system_time are known only when the target is a command. For other targets, count task-clock.");
		else if (vec_append(&event->descriptors, descriptor))
			return -ENOMEM;
	}
	return 0;
}

static int open_events(struct counter_session *counters, struct error *err)
{
	int ret = event_list_open(&counters->list, &counters->host, &counters->scope, OPEN_TO_COUNT,
				  err);
	bool any_is_open = false;

	ret = ret ? ret : open_time_events(counters);
	vec_foreach(event, &counters->list) {
		any_is_open |= event->descriptors.count > 0;
		if (!ret && !event->descriptors.count && !event->time)
			ret = check_unopened(counters, event, err);
	}
	if (!ret && !any_is_open && counters->list.count) {
		if (!err->message[0])
			error_format(err, false, "these events do not exist on the chosen CPUs");
		error_prefix(err, "not supported, so there is nothing to count");
		return -EOPNOTSUPP;
	}
	if (!ret)
		*err = (struct error){ 0 };
	return ret;
}

/* The PMUs of a family make one row, which would not show that one of them is missing. */
static void note_partial_families(struct counter_session *counters)
{
	vec_foreach(event, &counters->list)
		if (event->is_twin && counts_no_task(&counters->host, event) &&
		    !event->descriptors.count != !event[-1].descriptors.count)
			notes_add(
				&counters->notes, NOTE_WARNING, "family_incomplete",
				"%s could be counted on only some of its PMUs, so its total is too low.",
				event->name);
}

int counter_events_open(struct counter_session *counters, struct error *err)
{
	int ret;

	if (counters->options->counts_nothing)
		return 0;
	ret = add_events(counters, err);
	if (!ret)
		widen_scope(counters);
	ret = ret ? ret : open_events(counters, err);
	note_partial_families(counters);
	vec_foreach(event, &counters->list)
		if (!ret && event->filter &&
		    event_control(event, PERF_EVENT_IOC_SET_FILTER, event->filter))
			ret = error_set(
				err, EINVAL,
				"the kernel refuses the filter '%s' on %s: the event's format file in /sys/kernel/tracing/events lists its fields",
				event->filter, event->name);
	return ret;
}
