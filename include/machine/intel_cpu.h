/* Which events of an Intel CPU carry a data address: data/intel_cpus.def. */
#pragma once

#include "machine/access.h"
#include "machine/machine.h"

#define INTEL_EVENT_MASK 0xffff /* the event and unit mask in a raw config */
#define INTEL_LOADS_AUX 0x8203	/* the leader that load latency needs on some cores */

struct intel_event {
	const char *name; /* NULL where the core has no such event with an address */
	uint64_t config;
};

struct intel_cpu {
	int model;
	const char *pmu;
	const struct intel_event *events; /* by enum access, up to ACCESS_SLOW_LOADS */
	const char *libpfm_pmu;		  /* NULL if libpfm may be too old to know it */
	const char *name;
};

static inline bool cpu_is_intel(const struct cpu_model *cpu)
{
	return string_equal(cpu->vendor, "GenuineIntel");
}

/* "cpu", or a hybrid CPU's "cpu_core" or "cpu_atom". */
bool pmu_is_core(const char *name);

/* The cores behind the sysfs PMU @pmu, or NULL for another vendor or an unlisted model. */
const struct intel_cpu *intel_cpu_find(const struct cpu_model *cpu, const char *pmu);
