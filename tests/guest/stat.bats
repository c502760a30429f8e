#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq expands these

load ../helpers
load ../counters

FAULTS_BY_CPU='[.rows[] | select(.name == "minor-faults").value]'

same_by_cpu() {
	"$MEMTYPE" stat report -i "$1.data" --format json | cmp - "$1.json"
	perf stat report -i "$1.data" 2>perf.txt
	json_is "$FAULTS_BY_CPU == [$(perf_sum minor-faults CPU0 <perf.txt), $(perf_sum minor-faults CPU1 <perf.txt)]" "$1.json"
}

@test "each CPU's faults count the same live, from the file and to perf" {
	json_is "$FAULTS_BY_CPU == [30000, 20000] and .counters[0].value == 50000" once.json
	same_by_cpu once
}

@test "each CPU's faults count the same by intervals" {
	json_is "$FAULTS_BY_CPU == [30000, 20000]" intervals.json
	json_is '[.intervals[] | select(.name == "minor-faults" and .cpu == 1).value] | length > 1 and add == 20000' intervals.json
	same_by_cpu intervals
}

@test "the whole machine's faults include the workload's on each CPU" {
	json_is "$FAULTS_BY_CPU | .[0] >= 30000 and .[1] >= 20000" machine.json
	same_by_cpu machine
}

@test "sockets, nodes and totals can be chosen at report time" {
	run -0 "$MEMTYPE" stat report -i once.data --per-node -x,
	[[ ${lines[0]} == N0,2,50000,,minor-faults,* ]]
	run -0 "$MEMTYPE" stat report -i once.data --per-socket -x,
	[[ ${lines[0]} == S0,2,50000,,minor-faults,* ]]
	run -0 "$MEMTYPE" stat report -i once.data --total -x,
	[[ ${lines[0]} == 50000,,minor-faults,* ]]
	for option in --per-node --per-socket; do
		run -0 perf stat report -i once.data $option
		[[ $(perf_sum minor-faults <<<"$output") == 50000 ]]
	done
}

@test "perf is told of the node without CPUs in recordings, and not in counts, where it would crash" {
	run -0 perf report --header-only -I -i once.data
	[[ $output == *"node0 cpu list : 0-1"* && $output != *node1* ]]
	run -0 perf report --header-only -I -i loads.data
	[[ $output == *"node1 meminfo"* ]]
}

@test "-a --per-thread finds the thread that faulted" {
	json_is '[.rows[] | select(.name == "minor-faults")] | length > 1 and max_by(.value).value >= 2000' threads.json
	json_is 'all(.rows[]; .status == "counted")' threads.json
}

@test "one load in 100 gives each type's total within 2%" {
	run -0 "$MEMTYPE" report -i loads.data --format json
	json_is '.events[0] | .counted.events == 100120 and .counted.whole and .counted.coverage > 0.99'
	json_is '.events[0].types | map({(.type): .estimate}) | add |
		(.["System RAM"] / 40030 - 1 | fabs) < 0.02 and (.["Persistent Memory"] / 60090 - 1 | fabs) < 0.02'
	json_is '.recording.duration as $seconds | .events[0].types[0] | (.per_second * $seconds / .estimate - 1 | fabs) < 0.001'
}

@test "stock perf reads a recording with counter readings, and sees only its samples" {
	run -0 "$MEMTYPE" info -i loads.data --format json
	json_is ".samples == $(perf script -i loads.data | wc -l) and .samples >= 1000"
}
