# The workload has a hot table of 1 MiB on persistent memory, and a cold 32 MiB in DRAM.
load ../helpers
load ../metrics

MIB=$((1 << 20))
RAM='type="System RAM"'
PMEM='type="Persistent Memory"'
DB='cgroup="/shop/db"'

@test "the unit's capabilities are enough for window after window" {
	[[ $(<status) == 0 ]]
	check_metrics first.prom
	check_metrics second.prom
	check_metrics cgroup.prom
	grep -q 'scope="machine",source="timer",access="loads",weight="time"' second.prom
}

@test "the three NVDIMMs are installed, each with its use" {
	[[ $(metric second.prom memtype_installed_bytes "$PMEM") == $((3 * 512 * MIB)) ]]
	for use in online fsdax devdax; do
		between $((256 * MIB)) $((512 * MIB)) "$(metric second.prom memtype_assigned_bytes "$PMEM" "use=\"$use\"")"
	done
}

@test "the cgroup's bytes are on the right types" {
	between "$MIB" $((2 * MIB)) "$(metric second.prom memtype_cgroup_charged_bytes "$DB" "$PMEM")"
	between $((31 * MIB)) $((36 * MIB)) "$(metric second.prom memtype_cgroup_charged_bytes "$DB" "$RAM")"
	between "$MIB" $((2 * MIB)) "$(metric second.prom memtype_resident_bytes "$PMEM")"
	between "$MIB" $((2 * MIB)) "$(metric cgroup.prom memtype_resident_bytes 'target="shop/db"' "$PMEM")"
}

@test "its loads are the table's" {
	local all
	all=$(metric second.prom memtype_cgroup_samples "$DB")
	between $((all * 9 / 10)) "$all" "$(metric second.prom memtype_cgroup_samples "$DB" "$PMEM")"
}
