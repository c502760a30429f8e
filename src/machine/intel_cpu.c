#include "machine/intel_cpu.h"

#define EVENT(name, config)                                                                        \
	{                                                                                          \
		name, config                                                                       \
	}
#define NO_EVENT EVENT(NULL, 0)
#define CORE(id, ...) static const struct intel_event id[ACCESS_SLOW_LOADS + 1] = { __VA_ARGS__ };
#include "intel_cpus.def"
#undef CORE

static const struct intel_cpu cpus[] = {
#define MODEL(...) { __VA_ARGS__ },
#include "intel_cpus.def"
};

bool pmu_is_core(const char *name)
{
	return string_equal(name, "cpu") || string_equal(name, "cpu_core") ||
	       string_equal(name, "cpu_atom");
}

const struct intel_cpu *intel_cpu_find(const struct cpu_model *cpu, const char *pmu)
{
	if (!cpu_is_intel(cpu) || cpu->family != 6)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(cpus); i++)
		if (cpus[i].model == cpu->model &&
		    (string_equal(cpus[i].pmu, pmu) || string_equal(pmu, "cpu")))
			return &cpus[i];
	return NULL;
}
