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

const char *const core_pmus[CORE_PMUS] = { "cpu", "cpu_core", "cpu_atom", "cpu_lowpower" };

bool pmu_is_core(const char *name)
{
	for (size_t i = 0; i < CORE_PMUS; i++)
		if (string_equal(name, core_pmus[i]))
			return true;
	return false;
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

bool intel_has_period_floor(const struct cpu_model *cpu)
{
	static const int older_exceptions[] = { 0x96, 0x9c, 0x9e, 0xa5, 0xa6, 0xa7 };
	const int sapphire_rapids = 0x8f;

	for (size_t i = 0; cpu->family == 6 && i < ARRAY_SIZE(older_exceptions); i++)
		if (cpu->model == older_exceptions[i])
			return false;
	return cpu_is_intel(cpu) &&
	       (cpu->family == 6 ? cpu->model >= sapphire_rapids : cpu->family > 15);
}
