# The heap is 64 MiB on node 0, and its first 8 MiB are hot. The plan gives it 16 MiB.
load ../helpers

@test "the default tier is the slow node, and without --apply nothing moves" {
	json_is '(.applied | not) and .slow_tier == "node2" and .steps[-1].dram_bytes == 16777216' preview.json
	grep N0=16384 start.placement
}

@test "a trial on the slow node leaves every page where it was" {
	[[ $(<whole.status) == 0 ]]
	grep N2= whole.during.placement
	json_is '.stopped == null and .restored and .out_of_reach_bytes < 2000000' whole.json
	diff start.placement whole.placement
	[[ ! -e whole.journal && $(<contents) == intact ]]
}

@test "pages on the other socket come back after kill -9 of the process group" {
	grep N1= killed.during.placement
	diff start.placement killed.placement
	[[ ! -e killed.journal ]]
}

@test "the workload's own node is no slow tier" {
	grep 'is not slow for this workload' own_node.err
}
