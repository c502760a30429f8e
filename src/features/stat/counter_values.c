/* Takes in stat records. counter_rows.c adds the readings up. */
#include "features/stat/counter_values.h"

#include <stdio.h>

#include "machine/intel_cpu.h"

struct slot_key {
	uint64_t event; /* its index; twins share that of the first */
	int32_t cpu;
	uint32_t thread;
};

const char *grouping_name(enum grouping grouping)
{
	static const char *const names[] = {
		[GROUP_AS_RECORDED] = "total", [GROUP_TOTAL] = "total",	  [GROUP_CPU] = "cpu",
		[GROUP_CORE] = "core",	       [GROUP_DIE] = "die",	  [GROUP_SOCKET] = "socket",
		[GROUP_NODE] = "node",	       [GROUP_THREAD] = "thread",
	};

	return names[grouping];
}

static int mark_damaged(struct counter_values *values)
{
	values->is_damaged = true;
	return 0;
}

/* "cpu_core" or "cpu_atom" for an event of a hybrid CPU's cores, else NULL. */
static const char *core_kind(const struct counter_values *values, const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
	uint32_t type = is_generic ? (uint32_t)(attr->config >> PERF_PMU_TYPE_SHIFT) : attr->type;
	const struct machine_pmu *pmu =
		machine_pmu_by_type(values->machine, is_generic && !type ? PERF_TYPE_RAW : type);

	if (pmu)
		return string_starts(pmu->name, "cpu_") && pmu_is_core(pmu->name) ? pmu->name
										  : NULL;
	/* perf's pipes do not list the PMUs. */
	if (string_starts(event->name, "cpu_core/"))
		return "cpu_core";
	return string_starts(event->name, "cpu_atom/") ? "cpu_atom" : NULL;
}

/* "cpu_core/cycles/" gives "cycles", and "cpu_core/cycles/u" gives "cycles:u". */
static void name_without_pmu(const struct event *event, const char *pmu, char *name, size_t size)
{
	const char *inner = event->name + strlen(pmu) + 1, *end = strrchr(event->name, '/');

	if (string_starts(event->name, pmu) && inner[-1] == '/' && end >= inner)
		snprintf(name, size, "%.*s%s%s", (int)(end - inner), inner,
			 end[1] && end[1] != ':' ? ":" : "", end + 1);
	else
		string_copy(name, size, event->name);
}

/* Makes the last counter cover both kinds of core, if @event is the twin of the one before it. */
static bool join_twin(struct counter_values *values, const struct event *event)
{
	const struct event *before = event->index ? values->events->items[event->index - 1] : NULL;
	const char *kind = core_kind(values, event);
	const char *other_kind = before ? core_kind(values, before) : NULL;
	char name[sizeof(event->name)], other_name[sizeof(event->name)];
	struct counter *counter;

	if (!kind || !other_kind || string_equal(kind, other_kind))
		return false;
	counter = vec_last(&values->counters);
	name_without_pmu(event, kind, name, sizeof(name));
	name_without_pmu(before, other_kind, other_name, sizeof(other_name));
	if (!counter->is_one_core_kind || !string_equal(name, other_name))
		return false;
	string_copy(counter->name, sizeof(counter->name), name);
	counter->is_one_core_kind = false;
	return true;
}

/* Whether @event repeats the one before on another PMU of a family, such as uncore_imc_1. */
static bool continues_family(const struct counter_values *values, const struct event *event)
{
	const struct event *before = event->index ? values->events->items[event->index - 1] : NULL;

	if (!before || core_kind(values, event) || !string_equal(before->name, event->name) ||
	    MAX_OF(before->attr.type, event->attr.type) < PERF_TYPE_MAX)
		return false;
	/* An event that is named twice comes round to its first PMU again. */
	for (size_t i = event->index; i-- && values->parts.items[i] == *vec_last(&values->parts);)
		if (values->events->items[i]->attr.type == event->attr.type)
			return false;
	return true;
}

static struct counter counter_of(const struct counter_values *values, const struct event *event)
{
	struct counter counter = {
		.unit = values->units.items[event->index],
		.is_clock = attr_is_clock(&event->attr),
		.is_hardware = attr_is_hardware(&event->attr),
		.is_one_core_kind = core_kind(values, event),
	};

	string_copy(counter.name, sizeof(counter.name), event->name);
	if (counter.unit.scale == 0)
		counter.unit.scale = 1;
	return counter;
}

/* By the first reading, all names and units have been given. */
static int settle_counters(struct counter_values *values, const struct stat_reading *first)
{
	uint64_t recorded = values->config.aggregation;

	if (vec_extend(&values->units, values->events->count))
		return -ENOMEM;
	vec_foreach(event, values->events) {
		bool is_twin = join_twin(values, *event);
		bool is_new = !is_twin && !continues_family(values, *event);

		if ((is_new && vec_append(&values->counters, counter_of(values, *event))) ||
		    vec_append(&values->parts,
			       (uint32_t)(values->counters.count - 1) * CORE_KINDS + is_twin))
			return -ENOMEM;
	}
	if (values->grouping != GROUP_AS_RECORDED)
		return counter_values_sort_cpus(values);
	values->grouping = GROUP_TOTAL;
	if (first->cpu >= 0 && recorded == STAT_BY_CPU)
		values->grouping = GROUP_CPU;
	if (recorded == STAT_BY_SOCKET &&
	    machine_cpu_socket(values->machine, (uint32_t)first->cpu) >= 0)
		values->grouping = GROUP_SOCKET;
	return 0;
}

static int check_grouping(const struct counter_values *values, const struct stat_reading *reading)
{
	enum grouping grouping = values->grouping;

	if (grouping == GROUP_TOTAL)
		return 0;
	if (grouping == GROUP_THREAD && values->threads.items[reading->thread].tid < 0)
		return error_set(
			values->err, ENODATA,
			"these counts were taken by CPU, so they cannot be split by thread: record with -p, or with -a --per-thread");
	if (grouping != GROUP_THREAD && reading->cpu < 0)
		return error_set(
			values->err, ENODATA,
			"these counts followed threads from CPU to CPU, so they cannot be split by CPU, core, socket or node: record with -a, -C or -G");
	if (grouping_joins_cpus(grouping) &&
	    counter_values_group_of_cpu(values, grouping, reading->cpu) < 0)
		return error_set(values->err, ENODATA,
				 "the %s of CPU %d is not known: use -A to split the counts by CPU",
				 grouping_name(grouping), reading->cpu);
	return 0;
}

static int store_reading(struct counter_values *values, const struct event *event,
			 const struct stat_reading *reading)
{
	uint32_t counter = values->parts.items[event->index] / CORE_KINDS;
	uint32_t kind = values->parts.items[event->index] % CORE_KINDS;
	struct slot_key key = { event->index - kind, reading->cpu, reading->thread };
	struct count_slot *slot =
		vec_find_or_add(&values->slots, &values->slot_numbers, &key,
				(struct count_slot){ counter, key.cpu, key.thread });

	if (!slot)
		return -ENOMEM;
	if (values->slots.count > COUNTER_SLOTS_MAX)
		return counter_values_refuse_size(values->err);
	values->counters.items[counter].is_supported = true;
	slot->read[kind] =
		(struct count){ reading->value, reading->enabled_ns, reading->running_ns };
	if (slot->in_round)
		return 0;
	slot->in_round = true;
	return vec_append(&values->round_slots, (uint32_t)(slot - values->slots.items));
}

/*
 * Older versions of perf give a CPU's place in the map, so "any CPU" becomes 0. Up to the first
 * reading that names no CPU of the map, places and numbers are the same.
 */
static int32_t cpu_of_reading(struct counter_values *values, int32_t cpu)
{
	if (values->is_on_any_cpu)
		return -1;
	if (cpu < 0 || (size_t)cpu >= values->cpus.count)
		return cpu;
	values->numbers_cpus_by_place |= !idlist_has(&values->cpus, cpu);
	return values->numbers_cpus_by_place ? values->cpus.items[cpu] : cpu;
}

static int set_cpus(struct counter_values *values, const struct record *record)
{
	int ret;

	values->cpus.count = 0;
	ret = stat_take_cpus(record, &values->cpus, &values->is_on_any_cpu);
	return ret == -EBADMSG ? mark_damaged(values) : ret;
}

static int add_reading(struct counter_values *values, const struct record *record)
{
	struct stat_reading reading;
	const struct event *event;
	int ret;

	if (!stat_take_reading(record, &reading))
		return mark_damaged(values);
	event = events_by_id(values->events, reading.id);
	if (!event || reading.thread >= values->threads.count || reading.cpu < -1)
		return mark_damaged(values);
	reading.cpu = cpu_of_reading(values, reading.cpu);
	ret = values->counters.count ? 0 : settle_counters(values, &reading);
	ret = ret ? ret : check_grouping(values, &reading);
	return ret ? ret : store_reading(values, event, &reading);
}

static int end_round(struct counter_values *values, const struct record *record)
{
	uint64_t elapsed_ns;
	bool is_interval;
	int ret = 0;

	if (!stat_take_round(record, &is_interval, &elapsed_ns))
		return mark_damaged(values);
	if (!values->round_slots.count && values->events->count)
		return 0;
	values->rounds++;
	values->round_ns = excess_over(elapsed_ns, values->elapsed_ns);
	values->elapsed_ns += values->round_ns;
	if (is_interval && values->show_interval) {
		ret = counter_values_fill(values, values->grouping, true, &values->rows);
		ret = ret ? ret : values->show_interval(values->context, values);
	}
	vec_foreach(number, &values->round_slots) {
		struct count_slot *slot = &values->slots.items[*number];

		memcpy(slot->settled, slot->read, sizeof(slot->settled));
		slot->in_round = false;
	}
	values->round_slots.count = 0;
	return ret;
}

static int add_threads(struct counter_values *values, const struct record *record)
{
	size_t count, before = values->threads.count;
	const void *bytes;

	if (!stat_take_threads(record, &bytes, &count))
		return mark_damaged(values);
	if (before + count > COUNTER_SLOTS_MAX)
		return counter_values_refuse_size(values->err);
	if (vec_append_all(&values->threads, bytes, count))
		return -ENOMEM;
	for (size_t i = before; i < values->threads.count; i++) {
		struct stat_thread *thread = &values->threads.items[i];

		thread->name[sizeof(thread->name) - 1] = '\0';
		thread->tid = (int32_t)thread->tid;
	}
	return 0;
}

static int update_unit(struct counter_values *values, const struct record *record)
{
	const struct event *event = events_by_id(values->events, stat_update_id(record));

	if (vec_extend(&values->units, values->events->count))
		return -ENOMEM;
	if (event)
		stat_update_unit(record, &values->units.items[event->index]);
	return 0;
}

int counter_values_add_record(struct counter_values *values, const struct record *record)
{
	switch (record->type) {
	case RECORD_STAT:
		return add_reading(values, record);
	case RECORD_STAT_ROUND:
		return end_round(values, record);
	case RECORD_THREAD_MAP:
		return add_threads(values, record);
	case RECORD_CPU_MAP:
		return set_cpus(values, record);
	case RECORD_EVENT_UPDATE:
		return update_unit(values, record);
	case RECORD_STAT_CONFIG:
		return stat_take_config(record, &values->config) ? 0 : mark_damaged(values);
	default:
		return 0;
	}
}

int counter_values_add_records(struct counter_values *values, const struct buffer *records)
{
	int ret = buffer_status(records);

	for (size_t at = 0; !ret && at < records->size;) {
		const struct record *record = (const struct record *)(records->data + at);

		ret = counter_values_add_record(values, record);
		at += record->size;
	}
	return ret;
}

void counter_values_free(struct counter_values *values)
{
	vec_free(&values->counters);
	vec_free(&values->rows);
	vec_free(&values->totals);
	notes_free(&values->notes);
	vec_free(&values->units);
	vec_free(&values->parts);
	vec_free(&values->threads);
	vec_free(&values->cpus);
	vec_free(&values->slots);
	hash_free(&values->slot_numbers);
	vec_free(&values->round_slots);
	vec_free(&values->sorted_cpus);
}
