#include "capture/counting/counter_session.h"

#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "machine/privilege.h"

static int list_all_threads(const struct sysroot *root, struct idlist *threads)
{
	struct folder processes = { 0 }, tasks = { 0 };
	int ret = sysroot_list(root, &processes, "/proc");

	vec_foreach(process, &processes) {
		if (ret || name_number(process->name, "") <= 0)
			continue;
		ret = sysroot_list(root, &tasks, "/proc/%s/task", process->name);
		vec_foreach(task, &tasks)
			if (!ret && name_number(task->name, "") > 0)
				ret = idlist_add(threads, name_number(task->name, ""));
	}
	vec_free(&processes);
	vec_free(&tasks);
	return ret;
}

static int choose_scope(struct counting *counting)
{
	int ret;

	counting->scope = counting->target;
	if (!counting->options->by_thread || counting->target.kind != TARGET_MACHINE)
		return 0;
	ret = list_all_threads(counting->host.root, &counting->all_threads);
	counting->scope.kind = TARGET_PROCESSES;
	counting->scope.threads = counting->all_threads;
	return ret;
}

static int add_events(struct counting *counting, struct error *err)
{
	const struct counting_options *options = counting->options;
	struct event_list *list = &counting->list;
	int ret =
		options->events.count ? 0 : counting_add_default_events(list, &counting->host, err);

	vec_foreach(text, &options->events)
		ret = ret ? ret : event_list_parse(list, &counting->host, *text, err);
	vec_foreach(event, list) {
		event->is_optional = true;
		event->attr.sample_period = 0;
		event->attr.freq = 0;
		/* perf wants to be able to tell the events of a file apart. */
		event->attr.sample_type = PERF_SAMPLE_IDENTIFIER;
	}
	return ret;
}

static bool means_unsupported(const struct capture_event *event, int result)
{
	return result == -ENOENT || result == -ENODEV || result == -EOPNOTSUPP ||
	       (result == -EINVAL && attr_is_hardware(&event->attr));
}

/* Opens @event once more, alone, since "not supported" must not hide a lack of permission. */
static int check_unopened(struct counting *counting, const struct capture_event *event,
			  struct error *err)
{
	struct capture_event alone = *event;
	int ret;

	alone.is_optional = alone.joins_group = false;
	memset(&alone.descriptors, 0, sizeof(alone.descriptors));
	ret = event_list_open(&(struct event_list){ &alone, 1, 1 }, &counting->host,
			      &counting->scope, OPEN_TO_COUNT, err);
	if (!ret && alone.descriptors.count)
		ret = error_set(
			err, EBUSY,
			"%s cannot be counted together with the rest of its group: make the group smaller",
			event->name);
	event_close(&alone);
	if (ret == -EINVAL && target_is_tasks(&counting->scope) && event->cpus.count)
		notes_add(&counting->notes, NOTE_INFO,
			  "%s may be unable to follow a process: count it with -a.", event->name);
	return means_unsupported(event, ret) ? 0 : ret;
}

static int open_events(struct counting *counting, struct error *err)
{
	int ret = event_list_open(&counting->list, &counting->host, &counting->scope, OPEN_TO_COUNT,
				  err);
	bool any_is_open = false;

	vec_foreach(event, &counting->list) {
		any_is_open |= event->descriptors.count > 0;
		if (!ret && !event->descriptors.count)
			ret = check_unopened(counting, event, err);
	}
	if (!ret && !any_is_open) {
		if (!err->message[0])
			error_format(err, false, "these events do not exist on the chosen CPUs");
		error_prefix(err, "not supported, so there is nothing to count");
		return -EOPNOTSUPP;
	}
	if (!ret)
		*err = (struct error){ 0 };
	return ret;
}

static int describe_events(struct counting *counting)
{
	vec_foreach(event, &counting->list) {
		int ret = events_add(&counting->events, &event->attr, sizeof(event->attr));
		struct event *listed = ret ? NULL : *vec_last(&counting->events);

		if (ret)
			return ret;
		string_copy(listed->name, sizeof(listed->name), event->name);
		vec_foreach(descriptor, &event->descriptors)
			if ((ret = events_add_id(&counting->events, listed, descriptor->id)))
				return ret;
	}
	return 0;
}

/* sysfs gives the unit of events such as uncore_imc_0/cas_count_read/. */
static struct stat_unit unit_of(const struct host *host, const struct capture_event *event)
{
	char name[sizeof(event->name)], scale[64], *rest = name, *pmu, *alias;
	struct stat_unit unit = { .scale = 1 };

	if (attr_is_software(&event->attr, PERF_COUNT_SW_TASK_CLOCK) ||
	    attr_is_software(&event->attr, PERF_COUNT_SW_CPU_CLOCK))
		return (struct stat_unit){ "msec", 1e-6 };
	string_copy(name, sizeof(name), event->name);
	pmu = strsep(&rest, "/");
	alias = strsep(&rest, "/");
	if (!rest)
		return unit;
	sysroot_read_line(host->root, unit.name, sizeof(unit.name),
			  "/sys/bus/event_source/devices/%s/events/%s.unit", pmu, alias);
	if (!sysroot_read_line(host->root, scale, sizeof(scale),
			       "/sys/bus/event_source/devices/%s/events/%s.scale", pmu, alias))
		unit.scale = strtod(scale, NULL);
	return unit;
}

static int add_threads(struct counting *counting)
{
	const struct target *scope = &counting->scope;
	size_t count = MAX_OF(scope->threads.count, 1);
	struct stat_thread *threads = calloc(count, sizeof(*threads));

	if (!threads)
		return -ENOMEM;
	threads[0].tid = -1;
	for (size_t i = 0; i < scope->threads.count; i++) {
		threads[i].tid = scope->threads.items[i];
		sysroot_read_line(scope->root, threads[i].name, sizeof(threads[i].name),
				  "/proc/%d/comm", scope->threads.items[i]);
	}
	/* Until its exec, a command has our name. */
	if (scope->kind == TARGET_COMMAND)
		string_copy(threads[0].name, sizeof(threads[0].name),
			    basename(scope->options->command[0]));
	stat_add_threads(&counting->records, threads, count);
	free(threads);
	if (count > STAT_THREADS_PER_RECORD && counting->options->output)
		notes_add(&counting->notes, NOTE_INFO,
			  "perf cannot read a file of more than %zu threads; memtype can.",
			  STAT_THREADS_PER_RECORD);
	return 0;
}

static int add_head(struct counting *counting)
{
	const struct counting_options *options = counting->options;
	bool follows_threads = target_is_tasks(&counting->scope) && !options->target.cpus.count;
	struct buffer *out = &counting->records;

	vec_foreach(event, &counting->list) {
		struct stat_unit unit = unit_of(&counting->host, event);

		if (!event->descriptors.count)
			continue;
		stat_add_name(out, event->descriptors.items[0].id, event->name);
		if (unit.name[0] || unit.scale != 1)
			stat_add_unit(out, event->descriptors.items[0].id, &unit);
	}
	if (add_threads(counting))
		return -ENOMEM;
	stat_add_cpus(out, follows_threads ? NULL : &counting->scope.cpus);
	stat_add_config(out, (struct stat_config){ options->aggregation,
						   options->interval_ns / NS_PER_MS });
	return buffer_status(out);
}

static void describe_session(struct counting *counting)
{
	struct session *session = &counting->session;

	*session = (struct session){
		.version = MEMTYPE_VERSION,
		.target = counting->target.kind,
		.recorder_pid = getpid(),
		.wall_time = (uint64_t)time(NULL),
		.start = monotonic_ns(),
	};
	target_describe(&counting->target, session->target_text, sizeof(session->target_text));
}

int counting_open(struct counting *counting, const struct counting_options *options,
		  const struct sysroot *root, struct error *err)
{
	int ret;

	*counting = (struct counting){ .options = options, .writer.fd = -1 };
	ret = host_init(&counting->host, root, err);
	ret = ret ? ret : target_prepare(&counting->target, &options->target, &counting->host, err);
	ret = ret ? ret : add_events(counting, err);
	ret = ret ? ret : choose_scope(counting);
	ret = ret ? ret : open_events(counting, err);
	ret = ret ? ret : describe_events(counting);
	ret = ret ? ret : add_head(counting);
	if (ret)
		return ret;
	describe_session(counting);
	ret = counting_file_begin(counting, err);
	return ret ? ret : counting_file_add(counting, err);
}

int counting_start(struct counting *counting, struct error *err)
{
	/* A command that changes its user can then still be told to end. */
	int ret = privilege_keep(0, counting->target.workload.pid ? PRIVILEGE(CAP_KILL) : 0, err);

	if (ret)
		return ret;
	counting->session.start = monotonic_ns();
	event_list_enable(&counting->list);
	return target_start(&counting->target, err);
}

/* An event's descriptors are in the order of the threads. */
static int read_event(struct counting *counting, const struct capture_event *event,
		      struct error *err)
{
	const struct idlist *threads = &counting->scope.threads;
	uint32_t thread = 0;

	vec_foreach(descriptor, &event->descriptors) {
		struct reading reading;
		int ret = event_read(event, descriptor, &reading);

		/* A pinned event that lost its counter reads as nothing: as not counted. */
		if (ret && ret != -ENODATA)
			return error_system(err, -ret, "cannot read %s", event->name);
		while (thread + 1 < threads->count && threads->items[thread] < descriptor->tid)
			thread++;
		stat_add_reading(&counting->records,
				 &(struct stat_reading){ descriptor->id, descriptor->cpu, thread,
							 reading.value, reading.enabled_ns,
							 reading.running_ns });
	}
	return 0;
}

/* On a grid from the start, so that intervals neither drift nor bunch up after a delay. */
static uint64_t next_deadline(const struct counting *counting)
{
	uint64_t interval = counting->options->interval_ns, now = monotonic_ns();

	if (!interval)
		return UINT64_MAX;
	return add_saturating(now, interval - (now - counting->session.start) % interval);
}

int counting_next(struct counting *counting, struct error *err)
{
	int ret = 0;

	counting->is_over = !target_wait(&counting->target, -1, next_deadline(counting));
	if (counting->is_over)
		event_list_disable(&counting->list);
	counting->session.end = monotonic_ns();
	buffer_truncate(&counting->records, 0);
	vec_foreach(event, &counting->list)
		ret = ret ? ret : read_event(counting, event, err);
	stat_add_round(&counting->records, counting->options->interval_ns,
		       counting->session.end - counting->session.start);
	ret = ret ? ret : counting_file_add(counting, err);
	return ret || !counting->is_over ? ret : counting_file_end(counting, err);
}

int counting_close(struct counting *counting)
{
	int exit_code = counting->target.options ? target_finish(&counting->target) : 0;

	if (counting->writer.fd != STDOUT_FILENO)
		file_close(&counting->writer.fd);
	writer_free(&counting->writer);
	event_list_free(&counting->list);
	events_free(&counting->events);
	target_free(&counting->target);
	host_free(&counting->host);
	vec_free(&counting->all_threads);
	buffer_free(&counting->records);
	notes_free(&counting->notes);
	return exit_code;
}
