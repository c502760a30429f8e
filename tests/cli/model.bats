#!/usr/bin/env bats
# All commands that read a recording see the same mappings, and give the same warnings.

load ../helpers

@test "a warning of bias reaches every command that reads the file" {
	"$BUILD/tools/make_counted" memtype.data silent
	for command in report 'plan --fast 8K' info 'diff memtype.data memtype.data'; do
		# shellcheck disable=SC2086 # the words are options
		run -0 --separate-stderr "$MEMTYPE" $command --format json
		json_is 'any(.notes[]; .code == "silent_cpus" and .level == "warning")'
	done
	run -0 --separate-stderr "$MEMTYPE" export -i memtype.data
	# shellcheck disable=SC2154 # run sets it
	[[ $stderr == *"warning: CPU 1 counted 50.0%"* ]]
}

@test "shared memory of one name is told apart, and counts once for all who map it" {
	"$BUILD/tools/make_shared_memory" memtype.data
	run -0 "$MEMTYPE" report --by mapping --format json
	json_is '.events[0].rows | map([.mapping_start, .mapping_bytes, .samples])
		== [["0x40000000", 1048576, 30000], ["0x80000000", 2097152, 10000]]'
	run -0 "$MEMTYPE" plan --fast 3M --granule 4K --format json
	json_is '.moves | map(.bytes) == [1048576, 2097152]'
}
