load ../helpers
load ../metrics

MIB=$((1 << 20))
GIB=$((1 << 30))
RAM='type="System RAM"'
PMEM='type="Persistent Memory"'
DB='cgroup="/system.slice/db.service"'

# export_host SOURCE [OPTION...]
export_host() {
	"$BUILD/tools/tiered_host" host.data "$1" 1 0
	"$MEMTYPE" export -i host.data -o host.prom "${@:2}"
	check_metrics host.prom
}

@test "capacity, residency and kernel memory are the host's" {
	export_host pebs
	[[ $(metric host.prom memtype_installed_bytes 'type="CXL"') == $((64 * GIB)) ]]
	[[ $(metric host.prom memtype_resident_bytes "$PMEM") == $((16 * MIB)) ]]
	[[ $(metric host.prom memtype_resident_bytes "$RAM") == "$MIB" ]]
	[[ $(metric host.prom memtype_free_bytes "$RAM") == $((60 * GIB)) ]]
	[[ $(metric host.prom memtype_used_bytes "$RAM") == $((4 * GIB)) ]]
	[[ $(metric host.prom memtype_kernel_bytes 'use="slab_unreclaimable"') == $((106 * MIB)) ]]
	[[ $(stat -c %a host.prom) == 644 ]]
}

@test "loads carry their measurement, by type and by cgroup" {
	export_host pebs
	[[ $(metric host.prom memtype_samples "$PMEM" 'access="loads",weight="events"') == 36000 ]]
	[[ $(metric host.prom memtype_share_ratio "$RAM") == 0.4 ]]
	[[ $(metric host.prom memtype_events_per_second "$PMEM") == 600000 ]]
	[[ $(metric host.prom memtype_cgroup_events_per_second "$DB" "$PMEM") == 600000 ]]
	[[ $(metric host.prom memtype_cgroup_samples "$DB" "$RAM") == 0 ]]
	[[ $(metric host.prom memtype_cgroup_samples 'cgroup="/odd\"}\\\\x0a\\xff"') == 24000 ]]
	[[ $(metric host.prom memtype_lost_records) == 0 ]]
	[[ $(metric host.prom memtype_observed_ratio) == 1 ]]
	run ! metric host.prom memtype_busy_cpus
}

# The file's 1 MiB has 40% of the loads, and each MiB of the table 15%.
@test "hot sets are within 3% of what the workload needs" {
	local capture table
	export_host pebs
	for capture in 90 95 99; do
		table=$((4 * MIB * (capture - 40) / 60))
		between $((table * 97 / 100)) $((table * 103 / 100)) \
			"$(metric host.prom memtype_hot_set_bytes "$PMEM" "capture=\"0.${capture%0}\"")"
		between $((MIB * 97 / 100)) "$MIB" \
			"$(metric host.prom memtype_hot_set_bytes "$RAM" "capture=\"0.${capture%0}\"")"
		table=$((4 * MIB * capture / 100))
		between $((table * 97 / 100)) $((table * 103 / 100)) \
			"$(metric host.prom memtype_cgroup_hot_set_bytes "$DB" "capture=\"0.${capture%0}\"")"
	done
}

@test "too few samples give no hot set, and say so" {
	"$BUILD/tools/tiered_host" host.data pebs 1 0 120
	"$MEMTYPE" export -i host.data >host.prom
	[[ $(metric host.prom memtype_hot_set_known) == 0 ]]
	run ! grep hot_set_bytes host.prom
}

@test "faults give no hot set, and time gives no count of loads" {
	export_host faults 2>messages
	grep 'first touches' messages
	[[ $(metric host.prom memtype_samples 'access="faults",weight="faults"') == 60000 ]]
	run ! grep hot_set_bytes host.prom
	export_host timer
	[[ $(metric host.prom memtype_busy_cpus "$PMEM" 'weight="time"') == 0.6 ]]
	run ! grep events_per_second host.prom
}

@test "--top and --depth choose the cgroups, and the rest is summed" {
	export_host pebs --top 1 --depth 1
	[[ $(metric host.prom memtype_cgroup_samples 'cgroup="/system.slice"') == 36000 ]]
	[[ $(metric host.prom memtype_cgroup_samples 'cgroup="[other]"') == 24000 ]]
	export_host pebs --top 0
	run ! grep cgroup host.prom
}

@test "an override names a type" {
	export_host pebs --override node1=HBM
	[[ $(metric host.prom memtype_samples 'type="HBM"') == 36000 ]]
}

@test "the file is replaced whole, and kept when there is a failure" {
	export_host pebs
	exec 4<host.prom
	export_host timer
	grep -q 'source="pebs"' <&4
	cp host.prom before
	run -1 "$MEMTYPE" export -i before -o host.prom
	cmp before host.prom
	[[ $(echo host.prom*) == host.prom ]]
}

# sized FILE SETTING...: a recording made with --plan, of the service $DB.
sized() {
	"$BUILD/tools/sized_recording" "$1" service=/system.slice/db.service "${@:2}"
}

@test "--plan gives the need, its range and what is unseen as plan does, for each limit and tier" {
	local options pair needs=()
	sized db.data unseen=100 swap=4096
	for options in '' '--slowdown 0.5' '--slow-latency 20x' '--slow-tier zswap'; do
		# shellcheck disable=SC2086 # several words
		"$MEMTYPE" plan -i db.data $options --format json >plan.json
		# shellcheck disable=SC2086
		"$MEMTYPE" export -i db.data --plan $options -o db.prom
		check_metrics db.prom
		for pair in dram_needed:dram_bytes dram_needed_low:dram_bytes_low dram_needed_high:dram_bytes_high \
			unseen:unseen_bytes held:resident_bytes; do
			json_is ".workload.${pair#*:} == $(metric db.prom "memtype_${pair%:*}_bytes")" plan.json
			json_is ".workload.${pair#*:} == $(metric db.prom "memtype_service_${pair%:*}_bytes" "$DB")" plan.json
		done
		needs+=("$(metric db.prom memtype_dram_needed_bytes)")
	done
	[[ $(printf '%s\n' "${needs[@]}" | sort -u | wc -l) == 4 ]]
	[[ $(metric db.prom memtype_service_unseen_bytes "$DB") == $((100 * MIB)) ]]
	[[ $(metric db.prom memtype_plan_info 'slowdown="0.05",slow_tier="zswap"') == 1 ]]
}

@test "the plan's warnings are in the file and on standard error" {
	sized db.data
	"$MEMTYPE" export -i db.data --plan -o db.prom
	run ! metric db.prom memtype_plan_warning_info 'code="unseen_memory"'
	sized db.data unseen=100
	run -0 "$MEMTYPE" export -i db.data --plan -o db.prom
	[[ $output == *"warning: The use of 100"*"was not seen"* ]]
	[[ $(metric db.prom memtype_plan_warning_info 'code="unseen_memory"') == 1 ]]
}

@test "a window that cannot be sized has no need at all" {
	sized short.data seconds=0.1
	"$BUILD/tools/tiered_host" samples.data pebs 1 0
	for name in short samples; do
		run -0 "$MEMTYPE" export -i $name.data --plan -o $name.prom
		[[ $output == *"warning: This window has no DRAM need"* ]]
		[[ $(metric $name.prom memtype_dram_needed_known) == 0 ]]
		[[ $(metric $name.prom memtype_plan_warning_info 'code="not_sized"') == 1 ]]
		run ! grep -E '^memtype_.*(needed.*|unseen|held)_bytes' $name.prom
	done
}

@test "a window with no working set says why, and names a remedy that export has" {
	sized short.data seconds=1 readings=0
	run -0 "$MEMTYPE" export -i short.data --plan -o short.prom
	[[ $output == *"too short to read a working set"*"--duration 30s"* ]]
	run -0 "$MEMTYPE" export -i "$FIXTURES/v1/loads.data" --plan -o loads.prom
	[[ $output == *"no working set was recorded"*"memtype record --plan"* && $output != *--capture* ]]
}

@test "a service's label is its whole path, as cAdvisor has it" {
	local pod=kubelet-kubepods-besteffort-pod0a1b2c3d_0a1b_2c3d_4e5f_0a1b2c3d4e5f.slice path
	for path in '/system.slice/system-my\x2ddb.slice/db@1.service' \
		"/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-besteffort.slice/$pod/cri-containerd-$(printf %064d 7).scope"; do
		sized db.data "service=$path"
		"$MEMTYPE" export -i db.data --plan -o db.prom
		metric db.prom memtype_service_dram_needed_bytes "cgroup=\"${path//\\/\\\\}\""
	done
}

@test "mistakes are refused before anything is sampled" {
	local own=(export -p $$)
	ln -s target link.prom
	run -2 "$MEMTYPE" "${own[@]}" -o link.prom
	[[ $output == *"not a regular file"* ]]
	run -1 "$MEMTYPE" "${own[@]}" -o missing/x.prom
	[[ $output == *"cannot write in the folder of missing/x.prom"* ]]
	run -2 "$MEMTYPE" "${own[@]}" -o x.prom --duration 2m --interval 1m
	run -2 "$MEMTYPE" "${own[@]}" --interval 1m
	run -2 "$MEMTYPE" "${own[@]}" --top 101
	run -2 "$MEMTYPE" "${own[@]}" --depth 0
	run -2 "$MEMTYPE" "${own[@]}" -i x.data
	run -2 "$MEMTYPE" "${own[@]}" --slowdown 2
	[[ $output == *"add --plan"* ]]
	run -2 "$MEMTYPE" "${own[@]}" --max-pause 1s
	run -2 "$MEMTYPE" "${own[@]}" --plan --slow-tier tape
	run -2 "$MEMTYPE" export -i x.data --plan --max-pause 1s
}

@test "the manual lists every metric, and the rules use no other" {
	local name
	while read -r name; do
		grep -qw "$name" "$TOP/man/memtype-export.1"
	done < <(grep -o '"memtype_[a-z_]*"' "$TOP/src/features/export/view_metrics.c" | tr -d '"')
	while read -r name; do
		grep -q "\"$name\"" "$TOP/src/features/export/view_metrics.c"
	done < <(grep -oP '(?<!:)memtype_\w+' "$TOP/data/memtype-rules.yml")
}

@test "systemd accepts the unit, and rates it as confined" {
	sed "s,/usr/bin/memtype,$MEMTYPE," "$TOP/data/memtype-export.service" >memtype-export.service
	run -0 systemd-analyze verify --man=no ./memtype-export.service
	[[ $output != *memtype-export* ]]
	systemd-analyze security --offline=yes --threshold=35 ./memtype-export.service
}
