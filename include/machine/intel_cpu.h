/* Which events of an Intel CPU carry a data address: data/intel_cpus.def. */
#pragma once

#include "machine/access.h"
#include "machine/machine.h"

#define INTEL_EVENT_MASK 0xffff /* the event and unit mask in a raw config */
#define INTEL_CYCLES 0x3c
#define INTEL_LOADS_AUX 0x8203 /* the leader that load latency needs on some cores */

/*
 * The precise_ip to ask for. From Sapphire Rapids and Alder Lake on, level 3 makes the kernel raise
 * periods below INTEL_PERIOD_FLOOR to it, while samples still state the shorter one. Level 2 gives
 * the same addresses.
 */
#define INTEL_PRECISION 2
#define INTEL_PERIOD_FLOOR 128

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

/* What sysfs calls the PMUs of cores: "cpu", and then those of a hybrid CPU's kinds of core. */
#define CORE_PMUS 4
extern const char *const core_pmus[CORE_PMUS];

bool pmu_is_core(const char *name);

/* The cores behind the sysfs PMU @pmu, or NULL for another vendor or an unlisted model. */
const struct intel_cpu *intel_cpu_find(const struct cpu_model *cpu, const char *pmu);

/* Whether precise_ip 3 has that floor here. Models that are not listed are taken to be newer. */
bool intel_has_period_floor(const struct cpu_model *cpu);
