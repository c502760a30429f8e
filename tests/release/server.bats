# The packages on servers that systemd runs: the RPM on Linux 5.10 with cgroup v1, and the .deb on
# Linux 6.12 with cgroup v2. server_job.sh leaves what these tests check.
# shellcheck disable=SC2016 # jq has variables too

load ../helpers

# install_package KERNEL ROOT: on the host, since emulation makes that slow.
install_package() {
	if [[ $1 == 5.10 ]]; then
		rpm --root "$2" --install --nodeps "$BUILD"/release/*.rpm
	else
		dpkg --root "$2" --log /dev/null --install --force-depends "$BUILD"/release/*.deb
	fi
}

setup_file() {
	local kernel folder
	for kernel in ${KERNELS:-5.10 6.12}; do
		folder=$BUILD/servers/$kernel
		rm -rf "$folder"
		mkdir -p "$folder/root"
		install_package "$kernel" "$folder/root"
		"$TOP/tests/guest/boot" -1 -k "$kernel" -d "$folder" "$BATS_TEST_DIRNAME/server_init.sh"
	done
}

# on_each_server COMMAND...
on_each_server() {
	local kernel
	for kernel in ${KERNELS:-5.10 6.12}; do
		echo "Linux $kernel"
		cd "$BUILD/servers/$kernel" || return
		"$@"
	done
}

has_its_cgroup_version() {
	local expected=cgroup2fs
	[[ $PWD != */5.10 ]] || expected=$'tmpfs\ncgroupfs'
	[[ $(<cgroups.txt) == "$expected" ]]
}

has_good_metrics() {
	promtool check metrics <metrics.prom
	awk '/^memtype_share_ratio.*Persistent Memory/ { share = $NF } END { exit share < 0.2 }' metrics.prom
	grep -x Result=success unit.txt
	grep -x NRestarts=0 unit.txt
}

@test "each server has the cgroups that it should" {
	on_each_server has_its_cgroup_version
}

@test "run counts the known loads of each type" {
	on_each_server json_is '[.events[0].types[] | [.type, .samples]] ==
		[["Persistent Memory", 600], ["System RAM", 400]]' run.json
}

@test "kmem finds the pages that are held on the NVDIMM" {
	on_each_server json_is '.page.nodes[] | select(.node == 1) |
		.type == "Persistent Memory" and .live >= 3000 * 4096 and .live < 3300 * 4096' kmem.json
}

@test "the timer finds a service's loads on the NVDIMM" {
	on_each_server json_is '.events[0] | .source == "timer" and
		(.types[] | select(.type == "Persistent Memory") | .share > 0.8)' service.json
}

@test "usage finds the service's table and buffer" {
	on_each_server json_is '[.types[] | {(.type): (.resident_bytes / 1048576)}] | add |
		.["Persistent Memory"] >= 1 and .["Persistent Memory"] < 2 and
		.["System RAM"] >= 32 and .["System RAM"] < 40' usage.json
}

# The table of 1 MiB takes nearly all loads, but the rare others reach every page of the buffer.
@test "plan sees the service's table in its samples, and its buffer in its working set" {
	on_each_server json_is '.sampled_bytes >= 1048576 and .sampled_bytes < 4 * 1048576' plan.json
	on_each_server json_is '.working_set[-1].bytes | . > 30 * 1048576 and . < 40 * 1048576' plan.json
	on_each_server json_is '.workload | .dram_bytes + .slow_bytes == .resident_bytes' plan.json
}

@test "the unit makes its folder, and writes metrics that promtool accepts and anyone may read" {
	on_each_server has_good_metrics
}
