#!/usr/bin/env bats

load ../helpers

@test "swapping the hot table and the cold buffer shows as a gain" {
	run -0 "$MEMTYPE" diff misplaced-1.data placed.data --fail-above 5 --format json
	json_is '.events[0].slow | .significant and .old_share > 0.8 and .new_share < 0.15'
	json_is '.events[0].mappings[:2] | map({(.type): [.process, .mapping, .significant, .change > 0]}) | add ==
		{"System RAM": ["hot_cold", "[anon]", true, true], "Persistent Memory": ["hot_cold", "[anon]", true, false]}'
}

@test "swapping them back is a regression" {
	run -4 "$MEMTYPE" diff placed.data misplaced-2.data --fail-above 5
	[[ $output == *"Worse: the share of time on the slow tier rose"* ]]
}

@test "two runs of the same workload show no significant change" {
	run -0 "$MEMTYPE" diff misplaced-1.data misplaced-2.data --fail-above 5 --format json
	json_is '.significant_rows == 0 and .events[0].slow.significant == false'
}
