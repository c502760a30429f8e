load ../helpers
load ../resident

# put PATH LINE...
put() {
	mkdir -p "root$(dirname "$1")"
	printf '%s\n' "${@:2}" >"root$1"
}

# node NUMBER TOTAL FREE BLOCK...: sizes in MiB; blocks are 1 GiB.
node() {
	local folder=/sys/devices/system/node/node$1 block line meminfo=()
	for line in "MemTotal:$2" "MemFree:$3" SwapCached:1 FilePages:101 AnonPages:200 Shmem:30 \
		KernelStack:2 PageTables:5 SecPageTables:3 SReclaimable:40 SUnreclaim:10 Mlocked:7; do
		meminfo+=("Node $1 ${line%:*}: $((${line#*:} * 1024)) kB")
	done
	put "$folder/meminfo" "${meminfo[@]}"
	for block in "${@:4}"; do
		mkdir -p "root$folder/memory$block"
		put "/sys/devices/system/memory/memory$block/state" online
	done
}

# 4 GiB of DRAM; a CXL device of 3 GiB with one block offline; 2 GiB of persistent memory, half of
# it a namespace in sector mode.
machine() {
	local pools=/sys/devices/system/node/node0/hugepages
	put /proc/iomem '100000000-1ffffffff : System RAM' '200000000-3ffffffff : CXL Window 0' \
		'  200000000-2bfffffff : region0' '    200000000-2bfffffff : dax0.0' \
		'      200000000-2bfffffff : System RAM (kmem)' '400000000-47fffffff : Persistent Memory' \
		'  400000000-43fffffff : namespace3.1'
	put /proc/meminfo 'MemTotal: 6193152 kB' 'MemFree: 2048000 kB' 'SUnreclaim: 20480 kB'
	put /sys/devices/system/memory/block_size_bytes 40000000
	node 0 4000 1000 4 5 6 7
	node 1 2048 1000 8 9 10
	put /sys/devices/system/memory/memory10/state offline
	put $pools/hugepages-2048kB/nr_hugepages 50
	put $pools/hugepages-2048kB/free_hugepages 20
	put $pools/hugepages-1048576kB/nr_hugepages 2
	put $pools/hugepages-1048576kB/free_hugepages 0
	put /sys/bus/nd/devices/namespace3.1/size $((1 << 30))
	put /sys/bus/nd/devices/namespace3.1/mode safe
	put /sys/class/block/pmem3.1s/size $((1020 * 2048))
}

usage() {
	machine
	run -0 --separate-stderr "$MEMTYPE" usage --sysroot root "$@"
}

@test "used memory is split into parts that add up, with huge pages of every size" {
	usage --format json
	json_is "$ITEMS"' type("System RAM") | [.installed_bytes, .online_bytes, .reserved_bytes,
		.used_bytes, .free_bytes, .anonymous_bytes, .page_cache_bytes, .shmem_bytes, .hugetlb_bytes,
		.slab_reclaimable_bytes, .slab_unreclaimable_bytes, .page_tables_bytes,
		.kernel_stacks_bytes, .kernel_bytes, .other_bytes, .hugetlb_free_bytes, .locked_bytes] ==
		([4096, 4096, 96, 3000, 1000, 200, 70, 30, 2148, 40, 10, 8, 2, 60, 492, 40, 7] | map(mib))'
	json_is '.resident_bytes == null and all(.types[]; .resident_bytes == null)'
}

@test "offline blocks, metadata and unassigned capacity are told apart; an empty window is none" {
	usage --format json
	json_is "$ITEMS"' type("CXL") | [.installed_bytes, .online_bytes, .offline_bytes, .used_bytes] ==
		([3072, 2048, 1024, 1048] | map(mib))'
	json_is "$ITEMS"' type("Persistent Memory") | [.installed_bytes, .online_bytes, .block_bytes,
		.metadata_bytes, .unassigned_bytes] == ([2048, 0, 1020, 4, 1024] | map(mib))'
}

@test "types that share a node have no used bytes, and it says why" {
	usage --format json --override 100000000-13fffffff=HBM
	json_is "$ITEMS"' [type("HBM"), type("System RAM"), type("CXL") | .used_bytes] ==
		[null, null, (1048 | mib)]'
	json_is "$ITEMS"' .nodes[0] | .type == null and .used_bytes == (3000 | mib)'
	[[ $output == *"shares a node with another type"* ]]
}

@test "an override by node takes the node's counters along" {
	usage --format json --override node1=Far
	json_is "$ITEMS"' type("Far").used_bytes == (1048 | mib)'
}

@test "text and CSV show the same figures" {
	usage
	grep -E '^CXL +slow +3.00 GiB +2.00 GiB +1.02 GiB +1000 MiB$' <<<"$output"
	grep -E '^ +Unreclaimable slab +10.0 MiB +10.0 MiB$' <<<"$output"
	usage --format csv
	[[ ${lines[0]} == type,installed_bytes,online_bytes,used_bytes,free_bytes,resident_bytes,* ]]
	[[ ${lines[1]} == "System RAM,4294967296,4294967296,3145728000,1048576000,,"* ]]
}

@test "three types fit one screen, and --verbose has the rest" {
	put /proc/vmstat 'pgpromote_success 40' 'pgdemote_kswapd 7' 'nr_zspages 1280'
	put /proc/sys/kernel/numa_balancing 2
	usage
	(($(wc -l <<<"$output") <= 35))
	[[ $output == *'Online memory'*'Installed memory'*Promoted* ]]
	usage --override 100000000-13fffffff=HBM
	(($(wc -l <<<"$output") <= 35))
	[[ $output == *'By node'* ]]
	usage --verbose
	[[ $output == *'Online memory'*zram*'By node'* ]]
}

@test "a cgroup with no processes still has its page cache, by type" {
	put /proc/self/pagemap
	put /sys/fs/cgroup/idle/cgroup.procs
	put /sys/fs/cgroup/idle/memory.numa_stat 'anon N0=0 N1=0' 'file N0=40960 N1=8192' \
		'file_mapped N0=4096 N1=0' 'file_dirty N0=4096 N1=4096'
	usage --format json -G idle
	json_is "$ITEMS"' [type("System RAM"), type("CXL") | .resident_bytes] == [36864, 8192]'
}

@test "a short watch is too brief to tell, and the JSON keeps its shape" {
	usage --format json
	keys=$(jq -c '[keys, (.growth | keys)]' <<<"$output")
	usage --format json -I 20ms --duration 100ms
	json_is "[keys, (.growth | keys)] == $keys"
	json_is '.growth | .verdict == "too_brief" and .seconds >= 0.1 and (.readings | length) >= 2 and
		all(.readings[]; .slab_unreclaimable_bytes == 20971520)'
	json_is '.growth | all(.trends[], .type_readings[] | select(.type == "System RAM"); .tier == "dram")'
	usage -I 20ms --duration 100ms
	[[ $output == *"watched too briefly to tell"* ]]
}

@test "memory that the zones do not manage yet is free, and so is what CPUs keep" {
	machine
	put /proc/meminfo 'MemTotal: 8388608 kB' 'MemFree: 8000000 kB' 'AnonPages: 284608 kB' 'SUnreclaim: 100000 kB'
	put /proc/zoneinfo 'Node 0, zone   Normal' '  pages free     427136' '        managed  524288' '      count: 1000'
	run -0 --separate-stderr "$MEMTYPE" usage --sysroot root --format json -I 10ms --duration 20ms
	json_is '.growth.trends[] | select(.counter == "all_kernel" and .type == null) | .last_bytes == 100000 * 1024'
}

# keep_on_cpu PAGES: of 8,000,000 kB that are free.
keep_on_cpu() {
	put /proc/meminfo 'MemTotal: 8100000 kB' "MemFree: $((8000000 - 4 * $1)) kB"
	put /proc/zoneinfo 'Node 0, zone   Normal' "      count: $1"
}

@test "pages that a CPU takes for its list during a reading are not free twice" {
	local sockstat=root/proc/net/sockstat reads refiller
	machine
	keep_on_cpu 0
	mkdir -p root/proc/net
	mkfifo $sockstat
	# That file is read between meminfo and zoneinfo. Every other time, the CPU refills then.
	for ((reads = 1; ; reads++)); do
		# shellcheck disable=SC2094 # the next read must find a new pipe
		{ keep_on_cpu $((1000 * (reads / 2))) && rm $sockstat && mkfifo $sockstat; } >$sockstat
	done 3>&- &
	refiller=$!
	run --separate-stderr "$MEMTYPE" usage --sysroot root --format json -I 10ms --duration 10ms
	kill $refiller
	json_is '.growth.trends[] | select(.counter == "all_kernel" and .type == null) |
		[.first_bytes, .last_bytes] == [100000 * 1024, 100000 * 1024]'
}

@test "holders of kernel memory are named, and null where the kernel does not tell" {
	usage --format json
	json_is '[.holders[]] == [null, null, null, null, null, null]'
	put /proc/meminfo 'MemTotal: 6193152 kB' 'MemFree: 2048000 kB' 'Zswap: 2048 kB' 'Zswapped: 9000 kB'
	put /proc/vmstat 'nr_zspages 1280' 'balloon_inflate 300' 'balloon_deflate 44'
	put /proc/spl/kstat/zfs/arcstats 'name type data' 'l2_size     4    7' 'size        4    4194304'
	put /proc/net/sockstat 'TCP: inuse 1 orphan 0 tw 0 alloc 1 mem 1024' 'UDP: inuse 0 mem 256'
	put /sys/fs/cgroup/cgroup.stat 'nr_descendants 9' 'nr_dying_descendants 6'
	run -0 --separate-stderr "$MEMTYPE" usage --sysroot root --format json
	json_is "$ITEMS"' .holders | .dying_cgroups == 6 and [.balloon_bytes, .zswap_bytes, .zram_bytes,
		.zfs_cache_bytes, .socket_buffers_bytes] == ([1, 2, 3, 4, 5] | map(mib))'
	run -0 "$MEMTYPE" usage --sysroot root --verbose
	grep -E "^ZFS's cache: +4.00 MiB" <<<"$output"
}

@test "a balloon that its driver takes off the total is no part of the used memory" {
	machine
	echo 'Balloon: 1024 kB' >>root/proc/meminfo
	for features in 0110:1048576 0100:0; do
		put /sys/bus/virtio/drivers/virtio_balloon/virtio0/features "${features%:*}"
		run -0 --separate-stderr "$MEMTYPE" usage --sysroot root --format json
		json_is ".holders.balloon_bytes == ${features#*:}"
	done
}

@test "options that do not go together are refused" {
	run -2 "$MEMTYPE" usage -p 1 -G a
	[[ $output == *"only one of"* ]]
	run -2 "$MEMTYPE" usage -p 1 -I 1
	[[ $output == *"whole machine"* ]]
	run -2 "$MEMTYPE" usage --duration 1
	[[ $output == *"is for -I"* ]]
	run -2 "$MEMTYPE" usage -I 1000 --duration 10
	[[ $output == *"a bare number is seconds"* ]]
}
