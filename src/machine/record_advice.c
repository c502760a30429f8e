#include "machine/record_advice.h"

#define WITH_MEMTYPE "Record them with: sudo memtype record -- COMMAND"
#define WITH_PERF(event) WITH_MEMTYPE " (or: sudo perf record " event " -- COMMAND)"

static bool is_arm(const struct machine *machine)
{
	return string_equal(machine->arch, "aarch64") || string_starts(machine->arch, "arm");
}

const char *record_advice_for_addresses(const struct machine *machine)
{
	if (is_arm(machine))
		return "On Arm, loads are sampled by SPE (sudo perf mem record -p), which memtype does not decode yet. Record first touches with: sudo memtype record --source faults -- COMMAND";
	if (string_starts(machine->arch, "ppc"))
		return "On POWER, record them with: sudo perf record -d --phys-data -e mem-loads -- COMMAND";
	if (string_equal(machine->cpu.vendor, "AuthenticAMD") ||
	    machine_pmu_by_name(machine, "ibs_op"))
		return WITH_PERF("-a -d --phys-data -e ibs_op/cnt_ctl=1/");
	if (string_equal(machine->cpu.vendor, "GenuineIntel"))
		return WITH_PERF("-d --phys-data -e mem_inst_retired.all_loads:P");
	return WITH_MEMTYPE;
}

bool record_advice_has_sources(const struct machine *machine)
{
	return !is_arm(machine) && !string_starts(machine->arch, "ppc");
}
