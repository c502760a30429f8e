#include "capture/counting/counter_session.h"

#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/events/file_head.h"
#include "capture/events/tracing_data.h"
#include "machine/privilege.h"
#include "machine/proc/process.h"

static int choose_scope(struct counter_session *counters)
{
	struct idlist pids = { 0 };
	int ret;

	counters->scope = counters->target;
	if (!counters->options->by_thread || counters->target.kind != TARGET_MACHINE)
		return 0;
	ret = process_list_all(&pids, counters->host.root);
	ret = ret ? ret : idlist_add(&pids, getpid());
	vec_foreach(pid, &pids)
		if (!ret)
			ret = process_list_threads(&counters->all_threads, counters->host.root,
						   *pid);
	vec_free(&pids);
	counters->scope.kind = TARGET_PROCESSES;
	counters->scope.threads = counters->all_threads;
	return ret;
}

/* sysfs gives the unit of events such as uncore_imc_0/cas_count_read/. */
static struct stat_unit unit_of(const struct host *host, const struct capture_event *event)
{
	char name[sizeof(event->name)], scale[64], *rest = name, *alias;
	const struct machine_pmu *pmu = machine_pmu_by_type(&host->machine, event->attr.type);
	struct stat_unit unit = { .scale = 1 };

	if (attr_is_clock(&event->attr))
		return (struct stat_unit){ "msec", 1e-6 };
	if (event->time)
		return (struct stat_unit){ "ns", 1 };
	string_copy(name, sizeof(name), event->name);
	strsep(&rest, "/");
	alias = strsep(&rest, "/");
	if (!rest || !pmu)
		return unit;
	sysroot_read_line(host->root, unit.name, sizeof(unit.name),
			  "/sys/bus/event_source/devices/%s/events/%s.unit", pmu->name, alias);
	if (!sysroot_read_line(host->root, scale, sizeof(scale),
			       "/sys/bus/event_source/devices/%s/events/%s.scale", pmu->name,
			       alias))
		unit.scale = strtod(scale, NULL);
	return unit;
}

static int add_threads(struct counter_session *counters)
{
	const struct target *scope = &counters->scope;
	size_t count = MAX_OF(scope->threads.count, 1);
	struct stat_thread *threads = calloc(count, sizeof(*threads));

	if (!threads)
		return -ENOMEM;
	threads[0].tid = -1;
	for (size_t i = 0; i < scope->threads.count; i++) {
		threads[i].tid = scope->threads.items[i];
		process_name_read(threads[i].name, sizeof(threads[i].name), scope->root,
				  scope->threads.items[i]);
	}
	/* Until it calls exec, the forked command still has memtype's name. */
	if (scope->kind == TARGET_COMMAND)
		string_copy(threads[0].name, sizeof(threads[0].name),
			    basename(scope->options->command[0]));
	stat_add_threads(&counters->records, threads, count);
	free(threads);
	if (count > STAT_THREADS_PER_RECORD && counters->options->output)
		notes_add(&counters->notes, NOTE_INFO, "too_many_threads_for_perf",
			  "perf cannot read a file of more than %zu threads; memtype can.",
			  STAT_THREADS_PER_RECORD);
	return 0;
}

static int add_head(struct counter_session *counters)
{
	const struct counter_session_options *options = counters->options;
	bool follows_threads = target_is_tasks(&counters->scope) && !options->target.cpus.count;
	struct buffer *out = &counters->records;

	vec_foreach(event, &counters->list) {
		struct stat_unit unit = unit_of(&counters->host, event);

		if (!event->descriptors.count)
			continue;
		stat_add_name(out, event->descriptors.items[0].id, event->name);
		if (unit.name[0] || unit.scale != 1)
			stat_add_unit(out, event->descriptors.items[0].id, &unit);
	}
	if (add_threads(counters))
		return -ENOMEM;
	stat_add_cpus(out, follows_threads ? NULL : &counters->scope.cpus);
	stat_add_config(out, (struct stat_config){ options->aggregation,
						   options->interval_ns / NS_PER_MS });
	return buffer_status(out);
}

static int explain_write(const struct counter_session *counters, int result, struct error *err)
{
	const char *output = counters->options->output;

	if (result >= 0 || result == -ENOMEM)
		return result;
	if (result == -E2BIG)
		return error_set(
			err, E2BIG,
			"the target has too many threads for a pipe: write to a file, or use -G");
	return error_system(err, -result, "cannot write %s",
			    string_equal(output, "-") ? "to standard output" : output);
}

/* The file of "stat record" has perf's stat records between our SESSION and END payloads. */
static int begin_file(struct counter_session *counters, struct error *err)
{
	const struct counter_session_options *options = counters->options;
	const struct file_head head = { &counters->host.machine,
					&counters->list,
					&counters->events,
					&(struct measurements){ 0 },
					&counters->session,
					&options->target,
					options->argv };
	struct writer *writer = &counters->writer;
	int ret;

	if (!options->output)
		return 0;
	ret = file_open_output(writer, options->output, err);
	/* perf stat report needs the tracepoint formats in a file, but fails on them in a pipe. */
	if (!ret && !writer->is_pipe)
		ret = tracing_data_add(&writer->features, &counters->list, &counters->host, err);
	features_begin(&writer->features, FEATURE_STAT);
	/* Counting needs no memory map, and without root /proc/iomem shows only zeros. */
	buffer_free(&counters->host.machine.iomem);
	return ret ? ret : explain_write(counters, file_write_head(writer, &head), err);
}

/* Writes the latest records, and after the last ones the end of the file. */
static int add_to_file(struct counter_session *counters, struct error *err)
{
	struct buffer end = { 0 };
	int ret;

	if (!counters->options->output)
		return 0;
	ret = writer_add(&counters->writer, &counters->records);
	if (!ret && counters->is_over) {
		file_add_end(&end, &counters->session);
		ret = writer_add(&counters->writer, &end);
		ret = ret ? ret : writer_finish(&counters->writer);
	}
	buffer_free(&end);
	return explain_write(counters, ret, err);
}

int counter_session_open(struct counter_session *counters,
			 const struct counter_session_options *options, const struct sysroot *root,
			 struct error *err)
{
	int ret;

	*counters = (struct counter_session){ .options = options, .writer.fd = -1 };
	ret = host_init(&counters->host, root, err);
	ret = ret ? ret : target_prepare(&counters->target, &options->target, &counters->host, err);
	ret = ret ? ret : choose_scope(counters);
	ret = ret ? ret : counter_events_open(counters, err);
	vec_foreach(event, &counters->list)
		ret = ret ? ret : event_add_for_decoding(event, &counters->events);
	ret = ret ? ret : add_head(counters);
	if (ret)
		return ret;
	target_begin_session(&counters->target, &counters->session);
	ret = begin_file(counters, err);
	return ret ? ret : add_to_file(counters, err);
}

/* Since counting began. */
static struct cpu_time command_cpu_time(const struct counter_session *counters)
{
	struct cpu_time time = { 0 };

	if (counters->target.kind == TARGET_COMMAND)
		time = workload_cpu_time(&counters->target.workload, counters->host.root);
	time.user_ns = excess_over(time.user_ns, counters->cpu_time_before.user_ns);
	time.system_ns = excess_over(time.system_ns, counters->cpu_time_before.system_ns);
	return time;
}

static void start_counting(struct counter_session *counters)
{
	counters->session.start = monotonic_ns();
	event_list_enable(&counters->list);
}

int counter_session_start(struct counter_session *counters, struct error *err)
{
	const struct counter_session_options *options = counters->options;
	struct target *target = &counters->target;
	/* CAP_KILL is kept so that a command that changes its user can still be signalled. */
	uint64_t reserve = target->workload.pid ? PRIVILEGE(CAP_KILL) : 0;
	int ret = options->keeps_privileges ? 0 : privilege_keep(0, reserve, err);

	if (ret)
		return ret;
	if (!options->target.delay_ns)
		start_counting(counters);
	ret = target_start(target, err);
	if (ret || !options->target.delay_ns)
		return ret;
	if (!target_wait(target, -1, add_saturating(target->started, options->target.delay_ns)))
		notes_add(
			&counters->notes, NOTE_WARNING, "ended_during_delay",
			"The measurement ended before the delay of -D was over, so nothing was counted.");
	counters->cpu_time_before = command_cpu_time(counters);
	start_counting(counters);
	return 0;
}

static struct reading read_time(const struct counter_session *counters,
				const struct capture_event *event)
{
	uint64_t elapsed_ns = counters->session.end - counters->session.start;

	if (event->time == TIME_DURATION)
		return (struct reading){ elapsed_ns, elapsed_ns, elapsed_ns };
	if (!counters->cpu_time.is_known)
		return (struct reading){ 0 };
	return (struct reading){ event->time == TIME_USER ? counters->cpu_time.user_ns
							  : counters->cpu_time.system_ns,
				 elapsed_ns, elapsed_ns };
}

/* An event's descriptors are in the order of the threads. */
static int read_event(struct counter_session *counters, const struct capture_event *event,
		      struct error *err)
{
	const struct idlist *threads = &counters->scope.threads;
	uint32_t thread = 0;

	vec_foreach(descriptor, &event->descriptors) {
		struct reading reading;
		int ret = 0;

		if (event->time)
			reading = read_time(counters, event);
		else
			ret = event_read(event, descriptor, &reading);
		/* A pinned event that lost its counter reads empty, and shows as not counted. */
		if (ret && ret != -ENODATA)
			return error_system(err, -ret, "cannot read %s", event->name);
		while (thread + 1 < threads->count && threads->items[thread] < descriptor->tid)
			thread++;
		stat_add_reading(&counters->records,
				 &(struct stat_reading){ descriptor->id, descriptor->cpu, thread,
							 reading.value, reading.enabled_ns,
							 reading.running_ns });
	}
	return 0;
}

/* On a grid from the start, so that intervals neither drift nor bunch up after a delay. */
static uint64_t next_deadline(const struct counter_session *counters)
{
	uint64_t interval = counters->options->interval_ns, now = monotonic_ns();

	if (!interval)
		return UINT64_MAX;
	return add_saturating(now, interval - (now - counters->session.start) % interval);
}

int counter_session_next(struct counter_session *counters, struct error *err)
{
	int ret = 0;

	counters->is_over = !target_wait(&counters->target, -1, next_deadline(counters)) ||
			    ++counters->intervals == counters->options->interval_limit;
	if (counters->is_over)
		event_list_disable(&counters->list);
	counters->session.end = monotonic_ns();
	counters->cpu_time = command_cpu_time(counters);
	buffer_truncate(&counters->records, 0);
	vec_foreach(event, &counters->list)
		ret = ret ? ret : read_event(counters, event, err);
	stat_add_round(&counters->records, counters->options->interval_ns,
		       counters->session.end - counters->session.start);
	return ret ? ret : add_to_file(counters, err);
}

int counter_session_close(struct counter_session *counters)
{
	struct target *target = &counters->target;
	int exit_code = 0;

	/* As in perf, the last interval ends the counting and not the command. */
	if (counters->is_over && target->workload.pid)
		target_wait(target, -1, UINT64_MAX);
	if (target->options)
		exit_code = target_finish(target);
	if (counters->writer.fd != STDOUT_FILENO)
		file_close(&counters->writer.fd);
	writer_free(&counters->writer);
	event_list_free(&counters->list);
	events_free(&counters->events);
	target_free(&counters->target);
	host_free(&counters->host);
	vec_free(&counters->all_threads);
	buffer_free(&counters->records);
	notes_free(&counters->notes);
	return exit_code;
}
