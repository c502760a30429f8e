#include "recording/format/measurement.h"

#include <linux/hw_breakpoint.h>

#include "machine/intel_cpu.h"

#define AMD_RETIRED_OPS 0xc1

static const char *const source_names[] = {
#define SOURCE(kind, name, traits) #name,
#define NAMED_ONLY SOURCE
#include "sources.def"
};

const char *source_name(enum source_kind source)
{
	return source_names[source];
}

enum source_kind source_from_name(const char *name)
{
	enum source_kind source = 0;

	while (source < SOURCE_OTHER && !string_equal(name, source_names[source]))
		source++;
	return source;
}

const char *weight_name(enum weight weight)
{
	static const char *const names[] = { "events", "time", "faults" };

	return names[weight];
}

static const char *pmu_name(const struct event *event, const struct machine *machine)
{
	const struct machine_pmu *pmu = machine_pmu_by_type(machine, event->attr.type);

	if (pmu)
		return pmu->name;
	return event->attr.type == PERF_TYPE_RAW ? "cpu" : "";
}

/* The same config means something else on AMD. A file with no vendor is taken for Intel's. */
static bool is_intel_core_event(const struct event *event, const struct machine *machine)
{
	return pmu_is_core(pmu_name(event, machine)) &&
	       (cpu_is_intel(&machine->cpu) || (!machine->cpu.vendor[0] && event->attr.precise_ip));
}

static bool is_ibs(const struct event *event, const struct machine *machine)
{
	const struct perf_event_attr *attr = &event->attr;

	if (string_equal(pmu_name(event, machine), "ibs_op"))
		return true;
	/* AMD's core PMU hands precise cycles and precise retired ops to IBS. */
	return string_equal(machine->cpu.vendor, "AuthenticAMD") && attr->precise_ip &&
	       (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_RAW);
}

bool event_has_physical_addresses(const struct event *event, const struct machine *machine)
{
	return event->attr.sample_type & PERF_SAMPLE_PHYS_ADDR ||
	       (is_ibs(event, machine) && event->attr.sample_type & PERF_SAMPLE_RAW);
}

/* As perf mem records by default. perf record -d gives any event an empty data source. */
static bool names_levels(const struct event *event, const struct machine *machine)
{
	const struct perf_event_attr *attr = &event->attr;

	return attr->sample_type & PERF_SAMPLE_DATA_SRC && attr->type != PERF_TYPE_SOFTWARE &&
	       attr->type != PERF_TYPE_TRACEPOINT &&
	       (attr->sample_type & PERF_SAMPLE_WEIGHT_TYPE || is_ibs(event, machine) ||
		(is_intel_core_event(event, machine) &&
		 measurement_of(event, machine).access != ACCESS_OTHER));
}

bool event_is_measured(const struct event *event, const struct machine *machine)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr_is_software(attr, PERF_COUNT_SW_DUMMY) ||
	    (is_intel_core_event(event, machine) &&
	     (attr->config & INTEL_EVENT_MASK) == INTEL_LOADS_AUX))
		return false;
	return event_has_physical_addresses(event, machine) || names_levels(event, machine);
}

static enum access intel_access(const struct event *event, const struct machine *machine)
{
	const struct intel_cpu *cpu = intel_cpu_find(&machine->cpu, pmu_name(event, machine));
	uint64_t config = event->attr.config & INTEL_EVENT_MASK;

	for (enum access access = ACCESS_LOADS; cpu && access <= ACCESS_SLOW_LOADS; access++)
		if (cpu->events[access].name && cpu->events[access].config == config)
			return access;
	/* These mean the same on every core that has them. */
	switch (config) {
	case 0x81d0:
		return ACCESS_LOADS;
	case 0x82d0:
	case 0x02cd:
	case 0x06d0:
		return ACCESS_STORES;
	case 0x01cd:
	case 0x05d0:
		return ACCESS_SLOW_LOADS;
	default:
		return ACCESS_OTHER;
	}
}

static void describe_intel(struct measurement *measurement, const struct event *event,
			   const struct machine *machine)
{
	measurement->source = event->attr.precise_ip ? SOURCE_PEBS : SOURCE_OTHER;
	measurement->access = intel_access(event, machine);
	if (measurement->access != ACCESS_SLOW_LOADS)
		return;
	measurement->min_latency = (uint16_t)event->attr.config1;
	measurement->periods_count = false; /* the counter sees only the loads that it tags */
}

/* The config that ibs_op ran with, also for an event that the core PMU handed to it. */
static uint64_t ibs_config(const struct event *event, const struct machine *machine)
{
	const struct perf_event_attr *attr = &event->attr;

	if (string_equal(pmu_name(event, machine), "ibs_op"))
		return attr->config;
	return attr->type == PERF_TYPE_RAW && attr->config == AMD_RETIRED_OPS ? IBS_COUNT_OPS : 0;
}

static void describe_ibs(struct measurement *measurement, const struct event *event,
			 const struct machine *machine)
{
	uint64_t config = ibs_config(event, machine);

	measurement->source = SOURCE_IBS;
	measurement->access = config & IBS_MISSES_ONLY ? ACCESS_MISSES : ACCESS_LOADS;
	/*
	 * IBS periods count accesses only with cnt_ctl, and not with the miss filter, which
	 * restarts the period silently.
	 */
	measurement->periods_count &= (config & (IBS_COUNT_OPS | IBS_MISSES_ONLY)) == IBS_COUNT_OPS;
}

struct measurement measurement_of(const struct event *event, const struct machine *machine)
{
	const struct perf_event_attr *attr = &event->attr;
	struct measurement measurement = {
		.source = SOURCE_OTHER,
		.access = ACCESS_OTHER,
		.weight = WEIGHT_EVENTS,
		.periods_count = !attr->freq || attr->sample_type & PERF_SAMPLE_PERIOD,
	};

	string_copy(measurement.name, sizeof(measurement.name), event->name);
	if (attr_is_software(attr, PERF_COUNT_SW_PAGE_FAULTS) ||
	    attr_is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
	    attr_is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MAJ)) {
		measurement.source = SOURCE_FAULTS;
		measurement.access = ACCESS_FAULTS;
		measurement.weight = WEIGHT_FAULTS;
	} else if (attr_is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
		   attr_is_software(attr, PERF_COUNT_SW_TASK_CLOCK)) {
		measurement.weight = WEIGHT_TIME;
		measurement.periods_count = false;
	} else if (attr->type == PERF_TYPE_BREAKPOINT) {
		measurement.source = SOURCE_WATCHPOINT;
		if (attr->bp_type & HW_BREAKPOINT_RW)
			measurement.access =
				attr->bp_type & HW_BREAKPOINT_R ? ACCESS_LOADS : ACCESS_STORES;
	} else if (is_ibs(event, machine)) {
		describe_ibs(&measurement, event, machine);
	} else if (is_intel_core_event(event, machine)) {
		describe_intel(&measurement, event, machine);
	}
	return measurement;
}

bool measurement_has_latencies(const struct measurement *measurement, const struct event *event)
{
	if (event->attr.type == PERF_TYPE_SOFTWARE || event->attr.type == PERF_TYPE_BREAKPOINT)
		return false;
	/* perf record -d asks for the field, but Intel's all-loads event never fills it in. */
	if (measurement->source == SOURCE_PEBS && measurement->access == ACCESS_LOADS)
		return false;
	return measurement_has(measurement, TRAIT_EVERY_OP) ||
	       event->attr.sample_type & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_TYPE);
}

bool measurements_alike(const struct measurement *a, const struct measurement *b)
{
	if (a->access != b->access || a->weight != b->weight || a->min_latency != b->min_latency)
		return false;
	/* Watchpoints and unknown events are alike only if their names are the same. */
	if (a->access == ACCESS_OTHER || a->source == SOURCE_WATCHPOINT ||
	    b->source == SOURCE_WATCHPOINT)
		return string_equal(a->name, b->name);
	return true;
}

/*
 * The first measurement that the same event on the other kind of core began, if any. One that has
 * this kind already would count its accesses twice.
 */
static int hybrid_twin(const struct measurements *measurements, const struct events *events,
		       const struct event *event, const struct machine *machine)
{
	struct measurement own = measurement_of(event, machine);
	bool has_this_kind[EVENTS_MAX] = { false }; /* by measurement */

	if (!string_starts(pmu_name(event, machine), "cpu_") || own.access == ACCESS_OTHER)
		return NO_MEASUREMENT;
	vec_foreach(other, events)
		if ((*other)->measurement != NO_MEASUREMENT &&
		    (*other)->attr.type == event->attr.type)
			has_this_kind[(*other)->measurement] = true;
	for (size_t i = 0; i < event->index; i++) {
		const struct event *other = events->items[i];

		if (other->measurement != NO_MEASUREMENT && !has_this_kind[other->measurement] &&
		    string_starts(pmu_name(other, machine), "cpu_") &&
		    other->attr.exclude_user == event->attr.exclude_user &&
		    other->attr.exclude_kernel == event->attr.exclude_kernel &&
		    measurements_alike(&measurements->items[other->measurement], &own))
			return other->measurement;
	}
	return NO_MEASUREMENT;
}

int measurements_infer(struct measurements *measurements, struct events *events,
		       const struct machine *machine)
{
	for (size_t i = 0; i < events->count; i++) {
		struct event *event = events->items[i];

		if (!event_is_measured(event, machine))
			continue;
		event->measurement = hybrid_twin(measurements, events, event, machine);
		if (event->measurement != NO_MEASUREMENT)
			continue;
		if (vec_append(measurements, measurement_of(event, machine)))
			return -ENOMEM;
		event->measurement = (int)measurements->count - 1;
	}
	return 0;
}

/* The conditions under which Intel's driver lets samples pile up before it translates them. */
static bool is_batched(const struct perf_event_attr *attr)
{
	const uint64_t unbatched = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_DATA_PAGE_SIZE |
				   PERF_SAMPLE_CODE_PAGE_SIZE | PERF_SAMPLE_STACK_USER |
				   PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_RAW | PERF_SAMPLE_READ |
				   PERF_SAMPLE_CGROUP;

	return !attr->freq && (attr->watermark || !attr->wakeup_events) &&
	       !(attr->sample_type & unbatched) &&
	       !(attr->use_clockid && attr->sample_type & PERF_SAMPLE_TIME);
}

/* Frequency mode shortens the period of a rare event. Loads and stores are never rare. */
static bool may_have_short_periods(const struct measurement *measurement,
				   const struct perf_event_attr *attr)
{
	if (!attr->freq)
		return attr->sample_period < INTEL_PERIOD_FLOOR;
	return measurement->access != ACCESS_LOADS && measurement->access != ACCESS_STORES;
}

static void intel_caveats(const struct measurement *measurement, const struct event *event,
			  const struct machine *machine, struct notes *notes)
{
	const struct intel_cpu *cpu = intel_cpu_find(&machine->cpu, pmu_name(event, machine));

	if (!event->attr.precise_ip)
		notes_add(notes, NOTE_WARNING, "event_not_precise",
			  "%s is not precise, so its samples have no address. Add :P to the event.",
			  event->name);
	else if (cpu && measurement->access == ACCESS_LOADS && !cpu->events[ACCESS_LOADS].name)
		notes_add(
			notes, NOTE_WARNING, "event_without_address",
			"On %s, %s carries no valid data address, so its table means nothing. Let 'memtype record' choose the event.",
			cpu->name, event->name);
	else if (is_batched(&event->attr) && event_has_physical_addresses(event, machine))
		notes_add(
			notes, NOTE_WARNING, "late_translation",
			"%s was sampled in batches and translated late: a page that moved meanwhile has the wrong type or none. Record with memtype, or add -k mono to perf record.",
			event->name);
	if (event->attr.precise_ip == 3 && intel_has_period_floor(&machine->cpu) &&
	    may_have_short_periods(measurement, &event->attr))
		notes_add(
			notes, NOTE_WARNING, "period_floor",
			"At precision 3 the kernel raises periods below %d on this CPU without telling, so %s counts too little wherever it was rare. Record it with :pp.",
			INTEL_PERIOD_FLOOR, event->name);
	if (!cpu && machine->cpu.family && event->attr.precise_ip)
		notes_add(
			notes, NOTE_INFO, "cpu_model_unknown",
			"memtype does not know this CPU (family %d, model 0x%x), and takes %s to mean what it does on earlier ones.",
			machine->cpu.family, machine->cpu.model, event->name);
}

void measurement_caveats(const struct measurement *measurement, const struct event *event,
			 const struct machine *machine, struct notes *notes)
{
	const struct perf_event_attr *attr = &event->attr;

	if (!event_has_physical_addresses(event, machine))
		notes_add(
			notes, NOTE_WARNING, "no_physical_addresses",
			"The samples have no physical addresses, so their memory types are unknown. Add --phys-data to perf mem record or perf record.");
	if (attr_is_software(attr, PERF_COUNT_SW_PAGE_FAULTS))
		notes_add(
			notes, NOTE_WARNING, "faults_before_page",
			"page-faults fires before the page is there, so first touches have no address and copies show the old page. Use minor-faults and major-faults.");
	if (attr->freq && !(attr->sample_type & PERF_SAMPLE_PERIOD))
		notes_add(
			notes, NOTE_WARNING, "periods_not_recorded",
			"The samples of %s stand for varying periods that were not recorded, so they are all weighted alike. Add -P to perf record.",
			event->name);
	if (measurement->source == SOURCE_WATCHPOINT)
		notes_add(notes, NOTE_INFO, "watchpoint_scope",
			  "A watchpoint sees only the word that it watches%s.",
			  attr->bp_type == HW_BREAKPOINT_RW
				  ? ", and 'rw' counts stores to it with the loads"
				  : "");
	if (measurement->source == SOURCE_IBS && !(ibs_config(event, machine) & IBS_COUNT_OPS))
		notes_add(
			notes, NOTE_INFO, "ibs_cycle_bias",
			"%s picked ops by the cycle, which favours those that follow a stall. ibs_op/cnt_ctl=1/ picks them evenly.",
			event->name);
	if (measurement->source == SOURCE_IBS &&
	    !(attr->sample_type & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_RAW)))
		notes_add(
			notes, NOTE_WARNING, "ibs_without_op_kind",
			"%s was recorded without the kind of each op, so its loads cannot be told apart. Add -d to perf record.",
			event->name);
	if (is_intel_core_event(event, machine))
		intel_caveats(measurement, event, machine, notes);
}

bool measurement_ibs_address(const struct measurement *measurement, const struct sample *sample,
			     uint64_t *physical)
{
	struct data_source source = data_source_of(sample, true);

	*physical = source.physical_address;
	return data_source_is(&source, measurement->access);
}
