/* Chooses the events that say most about memory on this CPU, and that fit its counters. */
#include "capture/counting/counter_session.h"

#include <stdio.h>

#include "capture/events/counted_events.h"

/* Intel's events of retired loads and stores can use only the first four counters. */
#define INTEL_MEMORY_COUNTERS 4

/* For CPUs that have no better event for a role. */
static const char *const generic_names[ROLES] = { "L1-dcache-loads", "L1-dcache-stores",
						  "LLC-load-misses" };

/* With more events than counters, each would run part of the time and be scaled up. */
static void keep_what_fits(const struct intel_event events[ROLES], bool is_dropped[ROLES])
{
	static const enum role by_worth[ROLES] = { ROLE_LOCAL_SLOW, ROLE_REMOTE_SLOW,
						   ROLE_LOCAL_DRAM, ROLE_REMOTE_DRAM,
						   ROLE_LOADS,	    ROLE_MISSES,
						   ROLE_STORES };
	size_t kept = 0;

	for (size_t i = 0; i < ROLES; i++)
		if (events[by_worth[i]].name || generic_names[by_worth[i]])
			is_dropped[by_worth[i]] = ++kept > INTEL_MEMORY_COUNTERS;
}

/* Every kind of core counts under the first one's name, which is how a reader knows to add up. */
static int add_role(struct event_list *list, const struct host *host,
		    struct intel_event events[CORE_PMUS][ROLES], enum role role, struct error *err)
{
	const char *first_name = NULL;
	bool is_everywhere = true;

	for (size_t kind = 0; kind < CORE_PMUS; kind++) {
		first_name = first_name ? first_name : events[kind][role].name;
		if (host_has_online_pmu(host, core_pmus[kind]) && !events[kind][role].name)
			is_everywhere = false;
	}
	if (generic_names[role] && (!first_name || !is_everywhere))
		return event_list_parse(list, host, generic_names[role], err);
	for (size_t kind = 0; kind < CORE_PMUS; kind++) {
		const struct intel_event *event = &events[kind][role];
		char name[sizeof(list->items->name)];

		if (!event->name)
			continue;
		if (is_everywhere)
			string_copy(name, sizeof(name), first_name);
		else
			snprintf(name, sizeof(name), "%s/%s/", core_pmus[kind], event->name);
		if (!event_list_add_on_pmu(list, host, name, core_pmus[kind], event->config))
			return -ENOMEM;
	}
	return 0;
}

int default_events_add(struct event_list *list, const struct host *host, struct error *err)
{
	struct intel_event events[CORE_PMUS][ROLES];
	bool is_dropped[ROLES] = { false };
	int ret = 0;

	for (size_t kind = 0; !ret && kind < CORE_PMUS; kind++)
		ret = counted_events_find(host, core_pmus[kind], events[kind]);
	/* Only servers, whose one PMU comes first, have more than four. */
	if (!ret && cpu_is_intel(&host->machine.cpu))
		keep_what_fits(events[0], is_dropped);
	for (enum role role = ROLE_LOADS; !ret && role < ROLES; role++)
		if (!is_dropped[role])
			ret = add_role(list, host, events, role, err);
	return ret ? ret
		   : event_list_parse(list, host, "minor-faults,major-faults,task-clock", err);
}
