load ../helpers
load ../metrics
load sizes

MIB=$((1 << 20))
HEAP=/system.slice/heap.service
STORE=/shop.slice/shop-db.slice/store.service

# service_mib FILE FIGURE CGROUP LOW HIGH
service_mib() {
	between $(($4 * MIB)) $(($5 * MIB)) "$(metric "$1" "memtype_service_$2_bytes" "cgroup=\"$3\"")"
}

@test "the unit sizes another user's heap and file through page_idle, in window after window" {
	grep -x Result=success unit.txt
	grep -x NRestarts=0 unit.txt
	for file in first.prom third.prom; do
		check_metrics $file
		metric $file memtype_plan_info 'method="page_idle"'
		service_mib $file held $HEAP 63 68
		service_mib $file dram_needed $HEAP 15 20
		service_mib $file held $STORE 63 68
		service_mib $file dram_needed $STORE 29 38
		service_mib $file unseen $STORE 0 1
	done
}

@test "--top bounds the services that are named, and the rest is summed" {
	[[ $(grep -c '^memtype_service_dram_needed_bytes' third.prom) == 3 ]]
	service_mib third.prom held '[other]' 4 64
}

# bytes_within SECONDS: the working set of the third window's longest span up to that.
bytes_within() {
	awk -F '[" ]' -v most="$1" '/^memtype_working_set_bytes/ && $4 <= most + 0 { bytes = $NF } END { print bytes }' third.prom
}

# The two services go round 48 MiB, which takes the emulated reader seconds, and less than a window.
# The heap's other 48 were used only before the third window.
@test "spans reach back over earlier windows" {
	between $((46 * MIB)) $((64 * MIB)) "$(bytes_within "$(metric third.prom memtype_window_seconds)")"
	between $((92 * MIB)) $((116 * MIB)) "$(bytes_within 3600)"
}

@test "plan -a has a service for each of systemd's units" {
	strict_plan_of all
	has_mib $HEAP dram_bytes 15 20
	has_mib $STORE dram_bytes 29 38
	json_is '[.services[].name] | contains(["/init.scope", "/system.slice/systemd-journald.service"])'
}
