# Types, tiers and nodes from /proc and /sys.
load ../helpers

NODES=/sys/devices/system/node
GIB_PAGES=262144

# put PATH LINE...
put() {
	mkdir -p "root${1%/*}"
	printf '%s\n' "${@:2}" >"root$1"
}

# node NUMBER CPUS BLOCK...: blocks are 1 GiB.
node() {
	local block
	put "$NODES/node$1/cpulist" "$2"
	put "$NODES/node$1/meminfo" "Node $1 MemTotal: 2000000 kB" "Node $1 MemFree: 1000000 kB"
	for block in "${@:3}"; do mkdir "root$NODES/node$1/memory$block"; done
}

# hmat NODE NANOSECONDS GB_PER_SECOND
hmat() {
	put "$NODES/node$1/access0/initiators/read_latency" "$2"
	put "$NODES/node$1/access0/initiators/read_bandwidth" "${3}000"
}

kernel_tier() {
	put "/sys/devices/virtual/memory_tiering/memory_tier$1/nodelist" "$2"
}

# zone NODE FIRST_PAGE SPANNED PRESENT
zone() {
	printf 'Node %s, zone   Normal\n  pages free 5\n    spanned  %s\n    present  %s\n  start_pfn:  %s\n' \
		"$1" "$3" "$4" "$2" >>root/proc/zoneinfo
}

# little BYTES VALUE
little() {
	local i
	for ((i = 0; i < $1; i++)); do printf '\\x%02x' $((i < 8 ? $2 >> 8 * i & 255 : 0)); done
}

# srat DOMAIN...: the domain of each GiB from 4 GiB on, after an entry for a CPU.
srat() {
	local table gib=4 domain
	table=$(little 48 0; little 2 0x1000; little 14 0)
	for domain; do
		table+=$(little 2 0x2801; little 6 "$domain"; little 8 $((gib << 30)); little 12 $((1 << 30)); little 12 1)
		gib=$((gib + 1))
	done
	mkdir -p root/sys/firmware/acpi/tables
	printf '%b' "$table" >root/sys/firmware/acpi/tables/SRAT
}

# 4 GiB of System RAM from 4 GiB on, and two CPUs.
machine() {
	rm -rf root
	put /proc/iomem '100000000-1ffffffff : System RAM'
	put /proc/meminfo 'MemTotal: 4000000 kB' 'MemFree: 2000000 kB'
	put /sys/devices/system/cpu/online 0-1
	put /sys/devices/system/memory/block_size_bytes 40000000
}

# Node 1 has no CPUs, and the upper half.
two_nodes() {
	machine
	node 0 0-1 4 5
	node 1 '' 6 7
}

map() {
	run -0 --separate-stderr "$MEMTYPE" map --sysroot root --format json "$@"
}

# upper_is TYPE TIER EVIDENCE [OPTION...]: the last two are JSON.
upper_is() {
	map 0x1c0000000 "${@:4}"
	json_is "(.addresses[0] | [.type, .tier, .node]) == [\"$1\", $2, 1] and .nodes[1].evidence == $3"
}

# nodes_are JSON: of each GiB.
nodes_are() {
	map 0x100000000 0x140000000 0x180000000 0x1c0000000
	json_is "[.addresses[].node] == $1"
}

@test "the HMAT ranks a node against the CPUs' own DRAM" {
	two_nodes
	hmat 0 100 100
	while read -r latency bandwidth tier type; do
		hmat 1 "$latency" "$bandwidth"
		upper_is "$type" "\"$tier\"" '"hmat"'
		json_is '.notes == []'
	done <<-END
		250 30 slow System RAM (slow)
		160 100 slow System RAM (slow)
		250 300 slow System RAM (slow)
		110 40 slow System RAM (slow)
		120 400 fast System RAM (fast)
		160 400 fast System RAM (fast)
		60 100 fast System RAM (fast)
		110 90 dram System RAM
	END
}

@test "the kernel's tiers rank a node, unless the HMAT is clear" {
	two_nodes
	kernel_tier 4 0
	kernel_tier 22 1
	upper_is 'System RAM (slow)' '"slow"' '"kernel_tier"'
	json_is '.nodes[1].reason | test("tier 22.*node 0 in tier 4")'
	run "$MEMTYPE" check --sysroot root --verbose
	[[ $output == *'Node 1 has the tier slow because the kernel puts it in memory tier 22'* ]]
	hmat 0 100 100
	hmat 1 120 400
	upper_is 'System RAM (fast)' '"fast"' '"hmat"'
}

@test "map and check fit one screen with many nodes and ranges, and --verbose has the rest" {
	local i
	machine
	{ cat "$FIXTURES/perf/iomem.txt"; echo '1000000000-13ffffffff : System RAM'; } >root/proc/iomem
	for i in {0..15}; do
		node "$i" "$( ((i < 8)) && echo "$i")" $((64 + i))
		hmat "$i" $((i < 8 ? 100 : 250)) 100
	done
	for command in map check; do
		run --separate-stderr "$MEMTYPE" $command --sysroot root
		(($(wc -l <<<"$output") <= 35))
		[[ $output != *'Node 15 has'* && $output != *virtio* ]]
		run --separate-stderr "$MEMTYPE" $command --sysroot root --verbose
		[[ $output == *'Node 15 has the tier slow'* ]]
	done
	run -0 "$MEMTYPE" map --sysroot root
	[[ $output == *dax1.0*devdax*'Node 8 has the tier slow'*'--verbose shows all 51 ranges'* ]]
	run -0 "$MEMTYPE" map --sysroot root --verbose
	[[ $output == *virtio-pci-modern* ]]
}

@test "the other socket is DRAM, also while its CPUs are offline" {
	machine
	node 0 0 4 5
	node 1 1 6 7
	hmat 0 100 100
	hmat 1 200 40
	upper_is 'System RAM' '"dram"' '"cpus"'
	put $NODES/node1/cpulist ''
	mkdir root$NODES/node1/cpu1
	upper_is 'System RAM' '"dram"' '"cpus"'
}

@test "the override in the warning about unranked nodes works" {
	two_nodes
	kernel_tier 4 0-2
	rmdir root$NODES/node1/memory7
	node 2 '' 7
	map
	json_is '[.nodes[].tier] == ["dram", "dram", "dram"] and [.notes[] | [.code, .level]] == [["node_tier_unknown", "warning"]]'
	map --override "$(grep -o 'node1-2=CXL' <<<"$output")"
	json_is '[.nodes[] | [.type, .tier]] == [["System RAM", "dram"], ["CXL", "slow"], ["CXL", "slow"]] and .notes == []'
}

@test "an override keeps the tier, unless its name or its end gives one" {
	two_nodes
	kernel_tier 4 0
	kernel_tier 22 1
	upper_is Expander '"slow"' '"kernel_tier"' --override node1=Expander
	upper_is 'Far DRAM' '"slow"' '"kernel_tier"' --override 'node1=Far DRAM'
	upper_is 'DDR5 (CXL)' '"slow"' '"override"' --override 'node1=DDR5 (CXL)'
	upper_is ddr5 '"dram"' '"override"' --override node1=ddr5
	upper_is HBM2e '"fast"' '"override"' --override node1-5=HBM2e
	upper_is CXL '"dram"' '"override"' --override 'node0-node1 = CXL : DRAM'
	upper_is Card '"device"' '"override"' --override 180000000-1ffffffff=Card:device
	for rule in node2-1=CXL node1-=CXL node1=:slow; do
		run -2 "$MEMTYPE" map --sysroot root --override $rule
	done
	run -1 "$MEMTYPE" map --sysroot root --override node2-3=CXL
}

@test "the buses and a GPU's driver tell what iomem does not" {
	two_nodes
	put /proc/driver/nvidia/gpus/0004:04:00.0/numa_status 'Node: 1' 'Status: online'
	upper_is 'GPU Memory' '"device"' '"gpu_driver"'
	rm -r root/proc/driver
	put /sys/bus/cxl/devices/region0/resource 0x180000000
	put /sys/bus/cxl/devices/region0/size 0x80000000
	upper_is CXL '"slow"' '"medium"'
}

@test "special-purpose memory has the tier of its node, or none" {
	two_nodes
	put /proc/iomem '100000000-17fffffff : System RAM' '180000000-1ffffffff : Soft Reserved' \
		'  180000000-1ffffffff : dax0.0' '    180000000-1ffffffff : System RAM (kmem)'
	upper_is 'Soft Reserved' null null
	json_is '[.notes[].code] == ["tier_unknown"]'
	hmat 0 100 100
	hmat 1 120 400
	upper_is 'Soft Reserved' '"fast"' '"hmat"'
}

@test "a saved map alone tells GPUs, kmem and PCI buses in a CXL window" {
	printf '%s\n' '100000000-1ffffffff : System RAM (kmem)' '200000000-3ffffffff : CXL Window 0' \
		'  200000000-20fffffff : PCI Bus 0000:80' '    200000000-200003fff : nvme' \
		'500000000-5ffffffff : System RAM (NVIDIA)' '600000000-6ffffffff : System RAM (virtio_mem)' >iomem.txt
	map --iomem iomem.txt 100000000 200000000 300000000 500000000 600000000
	json_is '[.addresses[] | [.type, .tier]] == [["System RAM (kmem)", null], ["PCI Bus 0000:80", null],
		["CXL", "slow"], ["GPU Memory", "device"], ["System RAM", "dram"]]'
	json_is '[.notes[] | .code == "tier_unknown" and (.text | contains("--override 100000000-1ffffffff=CXL"))] == [true]'
}

@test "maps from pdsh and clush are read, and those of several hosts refused by name" {
	map=$FIXTURES/perf/iomem.txt
	"$MEMTYPE" map --iomem "$map" --format json >clean.json
	for host in db-001 10.0.0.7 root@db1.example.com 'n[01-04]' cafe01; do
		sed "s/^/$host: /" "$map" >one.txt
		"$MEMTYPE" map --iomem one.txt --format json | cmp - clean.json
		sed 's/^/db-002: /' "$map" | cat one.txt - >two.txt
		run -1 "$MEMTYPE" map --iomem two.txt
		[[ $output == *"several hosts, $host and db-002"* ]]
	done
	for host in db1 db2; do
		printf '%s\n' ---------------- $host ----------------
		cat "$map"
	done >blocks.txt
	run -1 "$MEMTYPE" map --iomem blocks.txt
	[[ $output == *'several hosts, db1 and db2'* ]]
	sed '5s/ff :/XX :/' one.txt >damaged.txt
	run -1 "$MEMTYPE" map --iomem damaged.txt
	[[ $output == *'line 5: damaged'* ]]
}

@test "zones place the nodes where there are no blocks, also with 64 KiB pages" {
	for pages in $GIB_PAGES $((GIB_PAGES / 16)); do
		machine
		node 0 0-1
		node 1 ''
		zone 0 $((4 * pages)) "$pages" "$pages"
		zone 1 $((5 * pages)) $((3 * pages)) $((3 * pages))
		nodes_are '[0, 1, 1, 1]'
	done
}

@test "zones divide a block that two nodes share" {
	machine
	node 0 0 4 5
	node 1 1 5 6 7
	nodes_are '[0, null, 1, 1]'
	zone 0 $((4 * GIB_PAGES)) $((GIB_PAGES + 1)) $((GIB_PAGES + 1))
	zone 1 $((5 * GIB_PAGES + 1)) $((3 * GIB_PAGES - 1)) $((3 * GIB_PAGES - 1))
	map 0x140000fff 0x140001000
	json_is '[.addresses[].node] == [0, 1] and .notes == []'
}

@test "interleaved nodes are told apart by a zone without holes or by the SRAT, or else not guessed" {
	machine
	node 0 0-1
	node 1 ''
	hmat 0 100 100
	hmat 1 250 30
	zone 0 $((4 * GIB_PAGES)) $((4 * GIB_PAGES)) $((2 * GIB_PAGES))
	zone 1 $((5 * GIB_PAGES)) $((2 * GIB_PAGES)) $((2 * GIB_PAGES))
	nodes_are '[0, 1, 1, 0]'
	rm root/proc/zoneinfo
	zone 0 $((4 * GIB_PAGES)) $((3 * GIB_PAGES)) $((2 * GIB_PAGES))
	zone 1 $((5 * GIB_PAGES)) $((3 * GIB_PAGES)) $((2 * GIB_PAGES))
	nodes_are '[0, null, null, 1]'
	json_is '[.notes[] | [.code, .level, (.text | test("2.00 GiB.*140000000-1bfffffff"))]] == [["node_addresses_unknown", "warning", true]]'
	srat 7 3 7 3
	nodes_are '[0, 1, 0, 1]'
	json_is '[.addresses[].tier] == ["dram", "slow", "dram", "slow"] and .notes == []'
}

@test "a node that is as near to two nodes of one socket is on that socket" {
	machine
	node 0 0 4
	node 1 1 5
	node 2 '' 6 7
	put $NODES/node2/distance '14 14 10'
	for cpu in 0 1; do put /sys/devices/system/cpu/cpu$cpu/topology/physical_package_id 1; done
	map
	json_is '.nodes[2] | .socket == 1 and .home_node == null'
	mkdir -p root$NODES/node2/access0/initiators/node1
	map
	json_is '.nodes[2].home_node == 1'
}

@test "a memory-side cache is shown with its size" {
	two_nodes
	put $NODES/node0/memory_side_cache/index1/size $((512 << 20))
	map --override node1=CXL
	json_is '[.nodes[] | [.has_cache, .cache_bytes]] == [[true, 536870912], [false, null]]'
	json_is '.notes[0] | .code == "memory_side_cache" and (.text | test("Node 0 has 512 MiB.*hits from its misses"))'
}

# The kernel has widened a window over the one range of RAM.
widened_window() {
	two_nodes
	put /proc/iomem '100000000-2ffffffff : CXL Window 0' '  100000000-1ffffffff : System RAM'
}

# cxl_region START SIZE
cxl_region() {
	put /sys/bus/cxl/devices/region0/resource "$1"
	put /sys/bus/cxl/devices/region0/size "$2"
}

# halves_are TYPE TYPE
halves_are() {
	map 0x100000000 0x1c0000000
	json_is "[.addresses[].type] == [\"$1\", \"$2\"]"
}

@test "a widened CXL window yields to CPUs and to fast memory, but a region does not" {
	widened_window
	halves_are 'System RAM' CXL
	json_is '[.nodes[].tier] == ["dram", "slow"] and .notes == []'
	hmat 0 100 100
	hmat 1 120 400
	halves_are 'System RAM' 'System RAM (fast)'
	cxl_region 0x100000000 0x100000000
	halves_are CXL CXL
}

@test "a saved map cannot tell a widened window, and says so" {
	widened_window
	run -0 --separate-stderr "$MEMTYPE" map --iomem root/proc/iomem --format json
	json_is '.notes[] | select(.level == "warning") | .text | test("^4.00 GiB of RAM counts as CXL only")'
}

@test "in Flat Memory Mode a region spans the DRAM, and a warning says that the tiers are hidden" {
	widened_window
	cxl_region 0x100000000 0x80000000
	put $NODES/node0/memory_side_cache/index1/size $((1 << 30))
	halves_are 'System RAM' CXL
	json_is '.notes[0] | .level == "warning" and (.text | test("Flat Memory Mode.*hides the tiers"))'
}

@test "an override takes a list of nodes, and a tier for a name" {
	two_nodes
	upper_is slow '"slow"' '"override"' --override node1=slow
	map --override node0,1=CXL
	json_is '[.nodes[].type] == ["CXL", "CXL"]'
	map --override 'node1, node0 = HBM'
	json_is '[.nodes[].tier] == ["fast", "fast"]'
	run -2 "$MEMTYPE" map --sysroot root --override node0,=CXL
}

@test "an override that matches no memory is named" {
	two_nodes
	map --override node1=CXL --override 0x9000000000-0x9fffffffff=HBM --override 0-100000000=DDR5
	json_is '[.notes[] | [.level, (.text | test("9000000000-9fffffffff=HBM"))]] == [["warning", true]]'
}

@test "with all nodes in one kernel tier, promotion and demotion are not called on" {
	two_nodes
	kernel_tier 4 0-1
	put /proc/sys/kernel/numa_balancing 2
	put /sys/kernel/mm/numa/demotion_enabled true
	run -0 "$MEMTYPE" usage --sysroot root --override node1=CXL
	[[ $output == *'sees one tier, and will move nothing'* && $output != *'pages is on'* ]]
	kernel_tier 4 0
	kernel_tier 22 1
	run -0 "$MEMTYPE" usage --sysroot root
	[[ $output != *'one tier'* && $output == *'pages is on'* ]]
}

@test "usage shows the kernel's tiering, and null for what it lacks" {
	two_nodes
	put /proc/vmstat 'pgpromote_success 40' 'pgdemote_kswapd 7' 'pgdemote_direct 2' 'numa_hint_faults 9' 'numa_hint_faults_local 5'
	put /proc/sys/kernel/numa_balancing 2
	put /sys/kernel/mm/numa/demotion_enabled false
	run -0 --separate-stderr "$MEMTYPE" usage --sysroot root --format json
	json_is '.tiering | .numa_balancing == 2 and .demotion_enabled == false and .promoted_pages == null and
		.since_boot == {promoted_pages: 40, demoted_pages: 9, candidate_pages: null, balanced_pages: null, hint_faults: 9}'
	run -0 "$MEMTYPE" usage --sysroot root
	[[ $output == *'Promotion of hot pages is on'*'cold pages is off'* ]]
}

@test "any file of a sysroot may be missing, empty or unreadable" {
	two_nodes
	hmat 0 100 100
	hmat 1 250 30
	kernel_tier 22 1
	zone 0 $((4 * GIB_PAGES)) $GIB_PAGES $GIB_PAGES
	srat 0 0 1 1
	put /proc/cpuinfo 'vendor_id : GenuineIntel'
	put /proc/vmstat 'pgpromote_success 40'
	put $NODES/node1/distance '20 10'
	put $NODES/node1/memory_side_cache/index1/size 4096
	put /sys/bus/cxl/devices/region0/resource 0x180000000
	put /sys/bus/cxl/devices/region0/size 0x80000000
	mapfile -t files < <(find root -type f)
	for file in "${files[@]}"; do
		mv "$file" saved
		# Not even root can read a folder as a file.
		for state in missing:true empty:touch unreadable:mkdir; do
			"${state#*:}" "$file"
			for command in map usage check; do
				status=0
				"$PLAIN_MEMTYPE" $command --sysroot root >out 2>errors || status=$?
				message=$(<errors)
				echo "$command, $file ${state%:*}: $status $message"
				[[ $file != root/proc/iomem ]] || [[ $status == 1 && $message == *"iomem is ${state%:*}"* ]]
				[[ $status == 0 || $status == 1 && $message == *"${file#root}"* ||
					$status == 1 && $command == check && $message == *'nothing can be recorded'* ]]
			done
			rm -df "$file"
		done
		mv saved "$file"
	done
}
