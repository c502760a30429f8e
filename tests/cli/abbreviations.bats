#!/usr/bin/env bats
# Options that were added later do not take an abbreviation away from one of release 1.

load ../helpers

@test "an abbreviation keeps its meaning, and takes its value in both ways" {
	run -2 "$MEMTYPE" record --du nonsense
	[[ $output == *"--duration: "* ]]
	run -2 "$MEMTYPE" record --d=nonsense
	[[ $output == *"--duration: "* ]]
	run -2 "$MEMTYPE" plan --c 200
	[[ $output == *"--capture: "* ]]
}

@test "one that had several meanings is still refused" {
	run -2 "$MEMTYPE" record --c=1
	[[ $output == *"is short for several options"* ]]
}
