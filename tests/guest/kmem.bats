#!/usr/bin/env bats
# 3,000 pages on the kmem node and 200 pipes, held until the time in held.time.

load ../helpers

stat_json() {
	run -0 --separate-stderr "$MEMTYPE" kmem stat -i hold.data --format json "$@"
	json_is '.complete and .lost == 0'
}

@test "pages on the kmem node are live Persistent Memory while they are held" {
	stat_json --live --time ",$(<held.time)"
	json_is '.page.nodes[] | select(.node == 1) | .type == "Persistent Memory" and .live == 3000 * 4096'
	json_is '.page.owners[] | select(.owner == "anonymous") | .live >= 3000 * 4096'
}

@test "and freed once they are released" {
	stat_json
	json_is '.page.types[] | select(.type == "Persistent Memory") |
		.allocated == 3000 * 4096 and .freed == .allocated and .live == 0'
}

@test "pipes that are held open show under alloc_pipe_info, in System RAM" {
	stat_json --slab --live --caller --time ",$(<held.time)"
	json_is '[.slab.callers[] | select(.symbol == "alloc_pipe_info") | .live_allocations] == [200, 200]'
	# Where node 1 is not onlined as movable, a few other objects may be there, but no pipes.
	json_is '[.slab.types[].type] - ["Persistent Memory"] == ["System RAM"]'
	json_is 'all(.slab.types[]; (.type == "System RAM") == (.live_allocations >= 200))'
	json_is '.slab.callers[] | select(.symbol == "__d_alloc" and .cache == "dentry") | .reclaimable'
}

@test "pages are charged to callers of the allocator, and modules have symbols" {
	stat_json --caller
	json_is 'all(.page.callers[]; .symbol | test("alloc_pages|folio_alloc") | not)'
	json_is 'any(.page.callers[]; .symbol == "pte_alloc_one" and .owner == "page_tables")'
	json_is 'any(.slab.callers[]; .module == "9pnet" and (.symbol | startswith("p9_")))'
}

@test "the kernel's counters are set beside the traced bytes" {
	stat_json
	json_is '[.kernel_counters[].counter] == ["used", "anonymous", "page_cache", "page_tables", "slab"]'
	json_is '.kernel_counters[0].traced == .page.bytes.change'
	json_is 'all(.kernel_counters[]; .start > 0 and .end - .start == .traced + .unexplained)'
}

@test "perf kmem reads the recording and agrees on bytes requested and allocated" {
	local requested allocated
	run -0 --separate-stderr env LC_ALL=C perf kmem --slab -f -i hold.data stat
	requested=$(sed -n 's/^Total bytes requested: //p' <<<"$output")
	allocated=$(sed -n 's/^Total bytes allocated: //p' <<<"$output")
	stat_json
	json_is ".slab.bytes | .requested == $requested and .allocated == $allocated and .allocated > 0"
}

@test "a report shows loads beside the kernel's bytes for each type" {
	run -0 --separate-stderr "$MEMTYPE" report -i loads.data --format json
	json_is '[.events[0].types[] | [.type, .samples]] == [["Persistent Memory", 600], ["System RAM", 400]]'
	json_is '.kmem.page.types[] | select(.type == "Persistent Memory") | .allocated >= 4096'
	run -0 "$MEMTYPE" report -i loads.data
	[[ $output == *"Kernel allocations"*"Persistent Memory "*" 60.0% "* ]]
}
