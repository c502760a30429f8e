/* Decides which events a recording has, and opens them. */
#include "capture/recorder/recorder_private.h"

#include "capture/events/stall_counters.h"
#include "machine/intel_cpu.h"

#define HARDWARE_FREQUENCY 4000
#define CLOCK_FREQUENCY 1000
#define RINGS_BYTES_IN_ALL (512 * MIB) /* of the default size, on a machine with many CPUs */
#define RING_BYTES_LEAST (64 * KIB)

/* Adds one measurement, from the best source if @source is NULL. A failure leaves nothing. */
static int add_measurement(struct recorder *recorder, const struct source *source,
			   enum access access, struct error *err)
{
	const struct source_request request = {
		.access = access,
		.min_latency = (uint32_t)recorder->options->min_latency,
		.on_tasks = target_is_tasks(&recorder->target) && !recorder->may_filter,
		.on_cgroup = recorder->target.kind == TARGET_CGROUP && !recorder->may_filter,
	};
	size_t first = recorder->events.count;
	struct measurement measurement;
	struct notes notes = { 0 };
	int ret = source ? source_add(source, &recorder->host, &request, &recorder->events,
				      &measurement, err)
			 : source_add_best(&recorder->host, &request, &recorder->events,
					   &measurement, &notes, err);

	vec_foreach(note, &notes.list)
		recorder_note(recorder, note->level, note->code, "%s", note->text);
	ret = notes.failed ? -ENOMEM : ret;
	notes_free(&notes);
	/* A group's leader may take no samples. */
	for (size_t i = first; !ret && i < recorder->events.count; i++)
		if (recorder->events.items[i].attr.sample_period)
			recorder->events.items[i].measurement = (int)recorder->measurements.count;
	return ret ? ret : vec_append(&recorder->measurements, measurement);
}

/* Returns 0 even if no source has ticks here. */
static int add_waits_from_ticks(struct recorder *recorder)
{
	const struct source *source;
	int ret = -ENOTSUP;

	for (size_t i = 0; ret && ret != -ENOMEM && (source = source_at(i)); i++)
		if (source_has(source->kind, TRAIT_FROM_TICKS))
			ret = add_measurement(recorder, source, ACCESS_WAITS, &(struct error){ 0 });
	return ret == -ENOMEM ? ret : 0;
}

/*
 * Samples of misses tell where the waits are, but not how long. That takes stall cycles, or ticks.
 * Whatever cannot be had is done without.
 */
static int complete_waits(struct recorder *recorder)
{
	enum source_kind kind = vec_last(&recorder->measurements)->source;
	int ret = source_has(kind, TRAIT_STALL_COUNTERS)
			  ? stall_counters_add(&recorder->stall_counters, &recorder->host,
					       &recorder->events, &recorder->target,
					       &(struct error){ 0 })
			  : -ENOTSUP;

	if (!recorder->options->for_plan || ret == -ENOMEM)
		return ret == -ENOMEM ? ret : 0;
	if (ret && !source_has(kind, TRAIT_FROM_TICKS))
		ret = add_waits_from_ticks(recorder);
	if (ret != -ENOMEM && source_has(kind, TRAIT_WAITS_ARE_LOADS) &&
	    core_counters_left(&recorder->host, recorder->events.items[0].attr.type,
			       &recorder->events, &recorder->stall_counters) > 0)
		ret = add_measurement(recorder, source_at(kind), ACCESS_STORES,
				      &(struct error){ 0 });
	return ret == -ENOMEM ? ret : 0;
}

static int add_from_source(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	const struct source *source = options->source;
	enum access access = options->for_plan ? ACCESS_WAITS : options->access;
	int ret = add_measurement(recorder, source, access, recorder->err);

	if (!ret && access == ACCESS_WAITS)
		return complete_waits(recorder);
	if (ret && ret != -ENOMEM && options->for_plan) {
		struct error why = *recorder->err;

		*recorder->err = (struct error){ 0 };
		ret = add_measurement(recorder, source, ACCESS_LOADS, recorder->err);
		if (!ret)
			recorder_note(
				recorder, NOTE_WARNING, "waits_unavailable",
				"Waits for memory were not measured, so a plan rests on the working set alone: %s.",
				why.message);
	}
	if (ret && source)
		error_prefix(recorder->err, "--source %s", source_name(source->kind));
	return ret;
}

static struct event as_recorded(const struct capture_event *event)
{
	struct event recorded = { .attr = event->attr };

	string_copy(recorded.name, sizeof(recorded.name), event->name);
	return recorded;
}

/* Asks for what the event can tell, at a rate that suits its kind. */
static void complete_named(struct recorder *recorder, struct capture_event *event)
{
	const struct machine *machine = &recorder->host.machine;
	struct perf_event_attr *attr = &event->attr;
	const struct machine_pmu *pmu = machine_pmu_by_type(machine, attr->type);
	struct event recorded;
	struct measurement meaning;

	attr->sample_type |= SAMPLE_MEMORY;
	/* A core event needs PEBS to give an address. */
	if (!attr->precise_ip && pmu && pmu_is_core(pmu->name) && cpu_is_intel(&machine->cpu) &&
	    (attr->config & INTEL_EVENT_MASK) != INTEL_LOADS_AUX) {
		attr->precise_ip = INTEL_PRECISION;
		event->most_precise = true;
	}
	recorded = as_recorded(event);
	meaning = measurement_of(&recorded, machine);
	if (meaning.access == ACCESS_FAULTS)
		attr->sample_type |= PERF_SAMPLE_DATA_PAGE_SIZE;
	if (measurement_has(&meaning, TRAIT_EVERY_OP) || meaning.access == ACCESS_SLOW_LOADS)
		attr->sample_type |= PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
	/* A named event has no self-test to tell whether this kernel decodes IBS's registers. */
	if (attr->type == PERF_TYPE_TRACEPOINT || measurement_has(&meaning, TRAIT_EVERY_OP))
		attr->sample_type |= PERF_SAMPLE_RAW;
	if (event->has_rate)
		return;
	if (meaning.weight == WEIGHT_TIME)
		event_set_default_frequency(event, &recorder->host, CLOCK_FREQUENCY);
	else if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
		 attr->type == PERF_TYPE_BREAKPOINT)
		attr->sample_period = 1;
	else
		event_set_default_frequency(event, &recorder->host, HARDWARE_FREQUENCY);
}

static int add_named(struct recorder *recorder)
{
	const struct machine *machine = &recorder->host.machine;
	int ret = 0;

	vec_foreach(text, &recorder->options->events)
		ret = ret ? ret
			  : event_list_parse(&recorder->events, &recorder->host, *text,
					     recorder->err);
	for (size_t i = 0; !ret && i < recorder->events.count; i++) {
		struct capture_event *event = &recorder->events.items[i];
		struct event recorded;

		if (event->time)
			return error_usage(recorder->err,
					   "%s cannot be sampled: count it with 'memtype stat'",
					   event->name);
		complete_named(recorder, event);
		recorded = as_recorded(event);
		if (!event_is_measured(&recorded, machine))
			continue;
		if (!event->is_twin)
			ret = vec_append(&recorder->measurements,
					 measurement_of(&recorded, machine));
		event->measurement = (int)recorder->measurements.count - 1;
	}
	return ret;
}

/* Side-band records have their own event, on every kind of core, with its own count of losses. */
static int add_tracking(struct recorder *recorder)
{
	bool has_samples = recorder->measurements.count;
	struct capture_event *event = event_list_add(&recorder->events, "dummy:u",
						     PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	struct perf_event_attr *attr;

	if (!event)
		return -ENOMEM;
	recorder->tracking_event = recorder->events.count - 1;
	attr = &event->attr;
	attr->sample_period = 1;
	attr->exclude_kernel = attr->exclude_hv = 1;
	attr->comm = attr->comm_exec = attr->task = 1;
	attr->mmap = attr->mmap2 = attr->build_id = attr->mmap_data = attr->cgroup = has_samples;
	/* perf script wants every event to have the fields that it is asked to print. */
	attr->sample_type = has_samples ? SAMPLE_MEMORY : PERF_SAMPLE_IP;
	event_prepare_sampling(event, 0, 0);
	return 0;
}

int recorder_add_events(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	int ret = 0;

	if (options->events.count)
		ret = add_named(recorder);
	else if (!options->skips_accesses)
		ret = add_from_source(recorder);
	if (ret)
		return ret;
	vec_foreach(event, &recorder->events) {
		event_prepare_sampling(event, options->period, options->frequency);
		event_limit_to(event, &recorder->host, options->level);
		if (options->call_chains)
			event->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	}
	if (options->level != LEVEL_ANY && recorder->events.count)
		recorder_note(recorder, NOTE_INFO, "one_privilege_level", "Only %s was sampled.",
			      options->level == LEVEL_USER ? "user space" : "the kernel");
	return add_tracking(recorder);
}

int recorder_open_events(struct recorder *recorder)
{
	const struct idlist *cpus = &recorder->target.cpus;
	uint64_t pages = recorder->options->ring_pages, bytes = recorder->ring_bytes;
	int ret;

	for (size_t i = recorder->tracking_event + 1; i < recorder->events.count; i++)
		event_prepare_sampling(&recorder->events.items[i], 0, 0);
	ret = recorder_attach(recorder);
	vec_foreach(event, &recorder->events)
		ret = ret ? ret : event_add_for_decoding(event, &recorder->core->opened);
	if (ret)
		return ret;
	if (recorder->is_filtering) /* the target forks on CPUs that are not sampled too */
		cpus = &recorder->host.machine.online_cpus;
	while (bytes > RING_BYTES_LEAST && bytes * cpus->count > RINGS_BYTES_IN_ALL)
		bytes /= 2;
	return rings_open(&recorder->core->rings, &recorder->events, &recorder->host, cpus,
			  pages ? pages * recorder->host.machine.page_size : bytes, pages != 0,
			  recorder->err);
}
