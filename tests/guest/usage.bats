load ../helpers
load ../resident

# The workload's first four items, as [bytes, type, mode, node].
KNOWN='[item(1, 2, 3, 4) | map([.resident_bytes, .type, .mode, .node])] == [
	[[(8 | mib), "System RAM", null, 0]],
	[[(12 | mib), "Persistent Memory", "kmem", 1]],
	[[(6 | mib), "Persistent Memory", "fsdax", 1]],
	[[(32 | mib), "Persistent Memory", "devdax", 1]]]'

@test "DRAM, kmem, fsdax and devdax mappings get exactly their bytes" {
	json_is "$ITEMS $KNOWN" process.json
	json_is "$ITEMS"' [item(3)[].mapping, item(4)[].mapping] ==
		["/mnt/pmem/usage-mapped", "/dev/dax1.0"]' process.json
	json_is "$ITEMS"' type("Persistent Memory").resident_bytes == (50 | mib)' process.json
	grep -E '32.0 MiB +Persistent Memory +devdax .*/dev/dax1.0' process.txt
}

@test "huge pages count whole, and zero pages and holes in DAX files not at all" {
	json_is "$ITEMS"' sizes(5) == [4 | mib] and item(5)[0].hugetlb' process.json
	json_is "$ITEMS"' sizes(6) == [4 | mib] and (item(6)[0].hugetlb | not)' process.json
	json_is "$ITEMS"' sizes(7) == [] and sizes(8) == []' process.json
}

@test "a few pages are found in a large mapping, and none in an untouched terabyte" {
	json_is "$ITEMS"' sizes(9) == [] and sizes(10) == [3 * 4096]' process.json
}

@test "DAX files that are open but not mapped are listed" {
	json_is "$ITEMS"' .open_files | map([.path, .bytes, .type, .mode]) ==
		[["/mnt/pmem/usage-open", (3 | mib), "Persistent Memory", "fsdax"]]' process.json
	json_is "$ITEMS"' .open_files | map([.path, .bytes, .mode]) ==
		[["/dev/dax1.0", (502 | mib), "devdax"]]' cgroup.json
}

# Each 512 MiB NVDIMM gives 10 MiB to metadata, and kmem starts at the next 128 MiB block.
@test "the machine's persistent memory is all accounted for" {
	json_is "$ITEMS"' type("Persistent Memory") | [.installed_bytes, .online_bytes, .fsdax_bytes,
		.devdax_bytes, .metadata_bytes, .alignment_bytes, .unassigned_bytes, .offline_bytes] ==
		([1536, 384, 502, 502, 30, 118, 0, 0] | map(mib))' process.json
	json_is "$ITEMS"' type("Persistent Memory") | .anonymous_bytes >= (11 | mib) and
		.used_bytes + .free_bytes == .online_bytes' process.json
	json_is "$ITEMS"' type("System RAM") | .hugetlb_bytes == (8 | mib) and
		.hugetlb_free_bytes == (4 | mib)' process.json
	grep -E 'Lost to alignment +0 B +118 MiB' machine.txt
}

@test "the fsdax filesystem agrees with df" {
	read -r size used available <df.txt
	json_is ".filesystems == [{path: \"/mnt/pmem\", device: \"/dev/pmem0\", dax: true,
		type: \"Persistent Memory\", tier: \"slow\", size_bytes: $size, used_bytes: $used,
		available_bytes: $available}]" process.json
}

@test "a cgroup counts what two processes share once, and has its unmapped cache" {
	json_is "$ITEMS"' .scanned_processes == 2 and sizes(1) == [(12 | mib), (12 | mib)] and
		type("Persistent Memory").mapped_bytes == (12 | mib)' cgroup.json
	json_is "$ITEMS"' [.types[].unmapped_cache_bytes] | add | . >= (15 | mib) and . < (19 | mib)' \
		cgroup.json
	json_is '.resident_bytes == ([.types[] | .mapped_bytes + .unmapped_cache_bytes] | add)' \
		cgroup.json
}

@test "a cgroup's scan agrees with memory.numa_stat, which lags by a few batches" {
	json_is "$ITEMS"' .cgroup_nodes[] | select(.node == 1 and .kind == "anonymous") |
		.resident_bytes == (12 | mib) and (.difference_bytes | fabs) <= (1 | mib)' cgroup.json
}

@test "a scan of every process finds the workload among them" {
	json_is "$ITEMS"' .scanned_processes > 2 and (item(1) | map(.counted_bytes) | add) == (12 | mib)' \
		all.json
}

@test "a recording carries the same bytes, and they follow an override" {
	run -0 --separate-stderr "$MEMTYPE" report -i held.data --format json
	json_is "$ITEMS .snapshot | $KNOWN"
	json_is "$ITEMS"' .events[0].residency[] | select(.type == "Persistent Memory") |
		.installed_bytes == (1536 | mib) and .resident_bytes == (50 | mib)'
	run -0 --separate-stderr "$MEMTYPE" report -i held.data --override node1=Far --format json
	json_is "$ITEMS"' .events[0].residency[] | select(.type == "Far").resident_bytes == (50 | mib)'
}
