#include "capture/events/counted_events.h"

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

int counted_events_find(const struct host *host, const char *pmu, struct intel_event events[ROLES])
{
	const struct cpu_model *cpu = &host->machine.cpu;
	const struct intel_cpu *sampled = intel_cpu_find(cpu, pmu);

	memset(events, 0, ROLES * sizeof(*events));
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
