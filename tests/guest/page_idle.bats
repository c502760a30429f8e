# Beside its data, each service holds up to 3 MiB of code and stack.
load ../helpers
load sizes

# The workers' own pages come on top of the 16 MiB that they share.
# has_shared_use NAME MIB_THAT_IS_ANONYMOUS_AND_SHARED
has_shared_use() {
	local own
	own=$(awk -v shared="$2" '$1 == "anon" { print $2 / 1048576 - shared }' "$1.stat")
	plan_of "$1"
	json_is '.working_set_method == "page_idle"'
	json_is ".working_set[-1].bytes / 1048576 | . > 0.95 * 16 and . < 1.05 * (16 + $own)"
	has_mib "/$1" resident_bytes 24 "27 + $own"
}

@test "200 processes on one pool of shared memory give its working set" {
	has_shared_use pool 0
}

@test "40 processes on one inherited heap give its working set" {
	has_shared_use inherited 24
}

@test "a heap needs the part that is used, in pages of any size" {
	[[ $(xargs <folios.txt) == '32 1024' ]]
	strict_plan_of kinds
	for name in heap huge folios; do
		has_mib /$name resident_bytes 63 68
		has_mib /$name dram_bytes 15 20
	done
}

@test "workers on their own slices add up" {
	strict_plan_of kinds
	has_mib /slices resident_bytes 63 68
	has_mib /slices dram_bytes 30 37
}

@test "what MADV_FREE gave back is not held, unless it was written again" {
	strict_plan_of kinds
	has_mib /lazy resident_bytes 16 20
	has_mib /lazy dram_bytes 15 20
}

@test "a process whose main thread has exited is sized" {
	strict_plan_of kinds
	has_mib /leaderless resident_bytes 63 68
	has_mib /leaderless dram_bytes 15 20
}

@test "hugetlb pages, which have no idle bit, are not taken for cold" {
	strict_plan_of kinds
	has_mib /hugetlb resident_bytes 31 36
	has_mib /hugetlb dram_bytes 16 36
}

@test "a heap that comes within a round is held, and once for all who inherit it" {
	plan_of late
	json_is '.workload.resident_bytes / 1048576 | . > 65 and . < 74'
}

@test "small pages that were waited for are watched, each as often as it was waited for" {
	[[ $(xargs <waits.txt) == '1536 0 1536 768 1536 1024' ]]
}
