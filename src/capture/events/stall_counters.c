/*
 * The events must fit the counters. The kernel serves events on whole CPUs before those on tasks,
 * so a group on tasks that does not fit beside the sampled events would never run.
 */
#include "capture/events/stall_counters.h"

#include <limits.h>

#include "machine/intel_cpu.h"

#define SCARCE_COUNTERS 4 /* all that the sampled events can use, on any Intel core */

struct stall_events {
	struct intel_event on_loads, on_stores;
	bool has_upper_counters;
};

#define EVENT(...)                                                                                 \
	{                                                                                          \
		__VA_ARGS__                                                                        \
	}
#define CORE(id, ...) static const struct stall_events id = { __VA_ARGS__ };
#include "stall_events.def"
#undef CORE

static const struct {
	int model;
	const struct stall_events *events;
} models[] = {
#define MODEL(model, core) { model, &(core) },
#include "stall_events.def"
};

/* A hybrid CPU has no PMU named "cpu", and its small cores have no such events. */
static const struct stall_events *find_events(const struct host *host)
{
	const struct cpu_model *cpu = &host->machine.cpu;

	if (!cpu_is_intel(cpu) || cpu->family != 6 || !host_has_online_pmu(host, "cpu"))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(models); i++)
		if (models[i].model == cpu->model)
			return models[i].events;
	return NULL;
}

static int add_counter(struct event_list *group, const struct host *host, struct intel_event named,
		       bool has_own_counter)
{
	struct capture_event *event =
		event_list_add_on_pmu(group, host, named.name, "cpu", named.config);

	if (!event)
		return -ENOMEM;
	event->joins_group = group->count > 1;
	event->has_own_counter = has_own_counter;
	event->attr.exclude_guest = 1; /* as the sampled events do */
	return 0;
}

/* Unlike samples, counts cannot be filtered, so they need a cgroup that the kernel can follow. */
static int try_group(struct event_list *group, const struct host *host, const struct target *target,
		     struct error *err)
{
	int ret;

	if (!target || target->kind != TARGET_CGROUP)
		return event_list_try(group, 0, host, !target || target_is_tasks(target), err);
	if (!target_is_one_cgroup(target))
		return error_set(err, ENOTSUP, "stalls cannot be counted for several cgroups");
	ret = event_list_open(group, host, target, OPEN_TO_COUNT, err);
	vec_foreach(event, group)
		event_close(event);
	return ret;
}

int stall_counters_add(struct event_list *group, const struct host *host,
		       const struct event_list *sampled, const struct target *target,
		       struct error *err)
{
	const struct intel_event cycles = { "cycles", INTEL_CYCLES };
	const struct stall_events *events = find_events(host);
	/* The NMI watchdog holds the fixed counter of cycles. */
	bool has_watchdog = sysroot_read_number(host->root, 0, "/proc/sys/kernel/nmi_watchdog");
	int ret;

	if (!events)
		return error_set(err, ENOTSUP,
				 "it takes an Intel PMU from Skylake on, with one kind of core");
	if (add_counter(group, host, cycles, events->has_upper_counters || !has_watchdog) ||
	    add_counter(group, host, events->on_loads, false) ||
	    add_counter(group, host, events->on_stores, events->has_upper_counters))
		ret = -ENOMEM;
	else if (core_counters_left(host, group->items[0].attr.type, sampled, group) < 0)
		ret = error_set(err, ENOSPC,
				"too few counters are left beside the sampled events%s",
				has_watchdog ? "; sysctl kernel.nmi_watchdog=0 frees one" : "");
	else
		ret = try_group(group, host, target, err);
	if (ret)
		event_list_free(group);
	return ret;
}

static int count_scarce(const struct event_list *list, uint32_t type)
{
	int count = 0;

	vec_foreach(event, list)
		count += event->attr.type == type && !event->has_own_counter;
	return count;
}

int core_counters_left(const struct host *host, uint32_t type, const struct event_list *sampled,
		       const struct event_list *group)
{
	const struct machine_pmu *pmu = machine_pmu_by_type(&host->machine, type);

	if (!cpu_is_intel(&host->machine.cpu) || !pmu || !pmu_is_core(pmu->name))
		return INT_MAX;
	return SCARCE_COUNTERS - count_scarce(sampled, type) - count_scarce(group, type);
}
