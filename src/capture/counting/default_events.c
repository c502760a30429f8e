/* Chooses the events that say most about memory on this CPU: data/counted_events.def. */
#include "capture/counting/counter_session.h"

#include <stdio.h>

#include "machine/intel_cpu.h"

enum role {
	ROLE_LOADS,
	ROLE_STORES,
	ROLE_MISSES,
	ROLE_LOCAL_DRAM,
	ROLE_REMOTE_DRAM,
	ROLE_LOCAL_SLOW,
	ROLE_REMOTE_SLOW,
	ROLES,
};

/* For CPUs that have no better event for a role. */
static const char *const generic_names[ROLES] = { "L1-dcache-loads", "L1-dcache-stores",
						  "LLC-load-misses" };

#define EVENT(role, name, config) [ROLE_##role] = { name, config }
#define SET(id, ...) static const struct intel_event id[ROLES] = { __VA_ARGS__ };
#include "counted_events.def"
#undef SET

static const struct listed_cpu {
	const char *vendor;
	int family, first_model, last_model, least_stepping;
	const char *pmu;
	const struct intel_event *events;
} listed_cpus[] = {
#define CPU(...) { __VA_ARGS__ },
#include "counted_events.def"
};

static int read_stepping(const struct host *host, int64_t *stepping)
{
	struct buffer text = { 0 };
	int ret = sysroot_read(host->root, &text, "/proc/cpuinfo");

	*stepping = labelled_number(buffer_string(&text), "\nstepping");
	buffer_free(&text);
	return ret == -ENOMEM ? ret : 0;
}

static int find_events(const struct host *host, const char *pmu, struct intel_event events[ROLES])
{
	const struct cpu_model *cpu = &host->machine.cpu;
	const struct intel_cpu *sampled = intel_cpu_find(cpu, pmu);

	if (!host_has_online_pmu(host, pmu))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(listed_cpus); i++) {
		const struct listed_cpu *listed = &listed_cpus[i];
		int64_t stepping = 0;

		if (!string_equal(listed->vendor, cpu->vendor) || listed->family != cpu->family ||
		    cpu->model < listed->first_model || cpu->model > listed->last_model ||
		    !string_equal(listed->pmu, pmu))
			continue;
		if (listed->least_stepping && read_stepping(host, &stepping))
			return -ENOMEM;
		if (stepping < listed->least_stepping)
			continue;
		memcpy(events, listed->events, ROLES * sizeof(*events));
		break;
	}
	if (sampled) {
		events[ROLE_LOADS] = sampled->events[ACCESS_LOADS];
		events[ROLE_STORES] = sampled->events[ACCESS_STORES];
		events[ROLE_MISSES] = sampled->events[ACCESS_MISSES];
	}
	return 0;
}

static int add_on_pmu(struct event_list *list, const struct host *host, const char *name,
		      const char *pmu, const struct intel_event *event)
{
	return event_list_add_on_pmu(list, host, name, pmu, event->config) ? 0 : -ENOMEM;
}

/* On a hybrid CPU the E-core's event takes the P-core's name, so that readers add the two up. */
static int add_on_hybrid(struct event_list *list, const struct host *host,
			 const struct intel_event *big, const struct intel_event *small)
{
	char name[sizeof(list->items->name)];
	int ret;

	snprintf(name, sizeof(name), small->name ? "%s" : "cpu_core/%s/", big->name);
	ret = add_on_pmu(list, host, name, "cpu_core", big);
	return ret || !small->name ? ret : add_on_pmu(list, host, name, "cpu_atom", small);
}

int default_events_add(struct event_list *list, const struct host *host, struct error *err)
{
	struct intel_event plain[ROLES] = { 0 }, big[ROLES] = { 0 }, small[ROLES] = { 0 };
	int ret = find_events(host, "cpu", plain);

	ret = ret ? ret : find_events(host, "cpu_core", big);
	ret = ret ? ret : find_events(host, "cpu_atom", small);
	for (enum role role = ROLE_LOADS; !ret && role < ROLES; role++) {
		if (plain[role].name)
			ret = add_on_pmu(list, host, plain[role].name, "cpu", &plain[role]);
		else if (big[role].name && (small[role].name || !generic_names[role]))
			ret = add_on_hybrid(list, host, &big[role], &small[role]);
		else if (generic_names[role])
			ret = event_list_parse(list, host, generic_names[role], err);
	}
	return ret ? ret
		   : event_list_parse(list, host, "minor-faults,major-faults,task-clock", err);
}
