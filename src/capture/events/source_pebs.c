/* Intel's Precise Event-Based Sampling. */
#include "capture/events/source.h"

#include <stdio.h>

#include "capture/events/encode.h"
#include "machine/intel_cpu.h"

#define DEFAULT_FREQUENCY 4000
#define LOWEST_LATENCY 3   /* the least that the hardware takes, in cycles */
#define DEFAULT_LATENCY 30 /* more than a hit in the L2 cache */

struct choice {
	const char *name;
	uint64_t config;
	enum access access;
	uint32_t min_latency;
};

/* Leaves *@config alone if libpfm does not know the event. */
static void ask_libpfm(const char *pmu, const char *name, uint64_t *config)
{
	struct perf_event_attr attr;
	const char *reason;
	char qualified[96];

	snprintf(qualified, sizeof(qualified), "%s%s%s", pmu ? pmu : "", pmu ? "::" : "", name);
	if (!libpfm_encode(qualified, !pmu, &attr, &reason))
		*config = attr.config;
}

/* Every core since Haswell has had these encodings. The self-test decides whether this one does. */
static int choose_for_unlisted(const struct host *host, const char *pmu, struct choice *choice,
			       struct error *err)
{
	static const struct intel_event usual[ACCESS_SLOW_LOADS + 1] = {
		[ACCESS_LOADS] = { "mem_inst_retired.all_loads", 0x81d0 },
		[ACCESS_MISSES] = { "mem_load_retired.l3_miss" }, /* its encoding varies */
		[ACCESS_STORES] = { "mem_inst_retired.all_stores", 0x82d0 },
		[ACCESS_SLOW_LOADS] = { "mem-loads" },
	};
	struct capture_event from_sysfs = { 0 };

	choice->name = usual[choice->access].name;
	choice->config = usual[choice->access].config;
	/* libpfm goes by the CPU that it runs on, which is not the one of a sysroot. */
	if (choice->access == ACCESS_MISSES && !host->root->path)
		ask_libpfm(NULL, choice->name, &choice->config);
	if (choice->access == ACCESS_SLOW_LOADS && pmu_has(host, pmu, "events", choice->name) &&
	    !pmu_apply_terms(host, pmu, choice->name, &from_sysfs, err))
		choice->config = from_sysfs.attr.config;
	if (choice->config)
		return 0;
	return error_set(
		err, ENODEV,
		"neither memtype nor libpfm knows an event for %s on this CPU (family %d, model 0x%x): name one with -e",
		access_noun(choice->access), host->machine.cpu.family, host->machine.cpu.model);
}

static int choose(const struct host *host, const char *pmu, const struct source_request *request,
		  struct choice *choice, struct error *err)
{
	const struct intel_cpu *cpu = intel_cpu_find(&host->machine.cpu, pmu);

	*choice = (struct choice){
		.access = request->access == ACCESS_WAITS ? ACCESS_MISSES : request->access,
		.min_latency = request->min_latency ? MAX_OF(request->min_latency, LOWEST_LATENCY)
						    : DEFAULT_LATENCY,
	};
	if (!cpu)
		return choose_for_unlisted(host, pmu, choice, err);
	/* Here only the load-latency event has an address, so the report says slow loads. */
	if (choice->access == ACCESS_LOADS && !cpu->events[ACCESS_LOADS].name) {
		choice->access = ACCESS_SLOW_LOADS;
		choice->min_latency = LOWEST_LATENCY;
	}
	choice->name = cpu->events[choice->access].name;
	choice->config = cpu->events[choice->access].config;
	if (!choice->name)
		return error_set(err, ENOTSUP, "%s has no event for %s that carries an address",
				 cpu->name, access_noun(request->access));
	if (cpu->libpfm_pmu && choice->access != ACCESS_SLOW_LOADS)
		ask_libpfm(cpu->libpfm_pmu, choice->name, &choice->config);
	return 0;
}

/* Some cores give a data source only while this event leads the group. It takes no samples. */
static int add_auxiliary_leader(const struct host *host, const char *pmu, struct event_list *list)
{
	struct capture_event *leader =
		event_list_add_on_pmu(list, host, "mem-loads-aux", pmu, INTEL_LOADS_AUX);

	if (!leader)
		return -ENOMEM;
	leader->has_rate = true;
	leader->attr.exclude_guest = 1;
	return 0;
}

static int add_on_core(const struct host *host, const char *pmu, const struct choice *choice,
		       struct event_list *list)
{
	bool is_latency = choice->access == ACCESS_SLOW_LOADS;
	bool needs_leader = is_latency && pmu_has(host, pmu, "events", "mem-loads-aux");
	struct capture_event *event;
	char name[128];

	if (needs_leader && add_auxiliary_leader(host, pmu, list))
		return -ENOMEM;
	if (string_equal(pmu, "cpu"))
		snprintf(name, sizeof(name), "%s:P", choice->name);
	else
		snprintf(name, sizeof(name), "%s/%s/P", pmu, choice->name);
	event = event_list_add_on_pmu(list, host, name, pmu, choice->config);
	if (!event)
		return -ENOMEM;
	event->joins_group = needs_leader;
	event->most_precise = true;
	event->attr.precise_ip = INTEL_PRECISION;
	event->attr.exclude_guest = 1;
	event->attr.sample_type = SAMPLE_MEMORY;
	if (is_latency) {
		event->attr.config1 = choice->min_latency;
		event->attr.sample_type |= PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
	}
	event_set_default_frequency(event, host, DEFAULT_FREQUENCY);
	return 0;
}

static int add_events(const struct host *host, const struct source_request *request,
		      struct event_list *list, struct measurement *measurement, struct error *err)
{
	size_t first = list->count;

	if (!cpu_is_intel(&host->machine.cpu))
		return error_set(err, ENODEV, "the CPU is not Intel's");
	for (size_t i = 0; i < CORE_PMUS; i++) {
		struct choice choice;
		int ret;

		if (!host_has_online_pmu(host, core_pmus[i]))
			continue;
		ret = choose(host, core_pmus[i], request, &choice, err);
		if (ret)
			return ret;
		if (list->count == first)
			snprintf(measurement->name, sizeof(measurement->name), "%s:P", choice.name);
		if (request->access != ACCESS_WAITS)
			measurement->access = choice.access;
		if (add_on_core(host, core_pmus[i], &choice, list))
			return -ENOMEM;
	}
	if (list->count == first)
		return error_set(err, ENODEV, "%s",
				 host->machine.is_virtual
					 ? "the hypervisor does not pass the PMU on"
					 : "the kernel has no driver for this CPU's PMU");
	return 0;
}

const struct source pebs_source = {
	.kind = SOURCE_PEBS,
	.summary = "loads, misses or stores, by Intel's hardware",
	.add_events = add_events,
};
