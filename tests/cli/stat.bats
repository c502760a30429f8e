#!/usr/bin/env bats
# memtype stat report on saved files.

load ../helpers
load ../faults

# In the test guest: 30,000 faults on CPU 0 and 20,000 on CPU 1, with -G, -A and -I 100.
SAVED=$FIXTURES/v1/stat.data

@test "a file of the first format gives its known counts" {
	run -0 "$MEMTYPE" stat report -i "$SAVED" --format json
	json_is '.complete and .grouping == "cpu" and .counters[0].value == 50000'
	json_is '[.rows[] | select(.name == "minor-faults") | [.cpu, .value]] == [[0, 30000], [1, 20000]]'
	json_is '[.intervals[] | select(.name == "minor-faults").value] | add == 50000'
}

@test "JSON has one shape whatever the grouping" {
	run -0 "$MEMTYPE" stat report -i "$SAVED" --total --format json
	keys=$(jq -c '[keys, (.intervals[0] | keys)]' <<<"$output")
	run -0 "$MEMTYPE" stat report -i "$SAVED" --per-node --format json
	json_is "[keys, (.intervals[0] | keys)] == $keys and .rows[0].node == 0 and .rows[0].cpu == null"
}

@test "CSV holds the intervals, or the table that is named" {
	run -0 "$MEMTYPE" stat report -i "$SAVED" --format csv
	[[ ${lines[0]} == time,cpu,* ]]
	run -0 "$MEMTYPE" stat report -i "$SAVED" --format csv --table counters
	[[ ${lines[1]} == minor-faults,50000,,counted,* ]]
}

@test "a file cut anywhere gives a prefix of its intervals" {
	"$MEMTYPE" stat report -i "$SAVED" -x, >whole.csv
	size=$(stat -c %s "$SAVED")
	for ((length = 1000; length < size; length += 1499)); do
		head -c $length "$SAVED" >cut.data
		code=0
		"$MEMTYPE" stat report -i cut.data -x, >cut.csv 2>/dev/null || code=$?
		[[ $code == 3 ]]
		cmp -n "$(stat -c %s cut.csv)" cut.csv whole.csv
	done
	[[ -s cut.csv ]]
}

@test "perf's file from the guest gives its known values" {
	need_shared
	run -0 "$MEMTYPE" stat report -i "$SHARED/data/guest/stat.data" --format json
	json_is '.counters[0] | .name == "minor-faults" and .value == 47'
	json_is '[.intervals[] | select(.name == "minor-faults").value] == [28, 5, 9, null, 5]'
}

@test "what a file cannot give is refused with the remedy" {
	run -1 "$MEMTYPE" stat report -i "$SAVED" --per-thread
	[[ $output == *"record with -p"* ]]
	"$BUILD/tools/make_counted" samples.data plain
	run -1 "$MEMTYPE" stat report -i samples.data
	[[ $output == *"memtype report"* ]]
}

@test "wrong usage is exit code 2" {
	run -2 "$MEMTYPE" stat report -i "$SAVED" -A --per-node
	run -2 "$MEMTYPE" stat report -i "$SAVED" -x, --format json
	run -2 "$MEMTYPE" stat report -e cycles
	run -2 "$MEMTYPE" stat --bogus report
	run -2 "$MEMTYPE" stat -I soon -p 1
}

@test "each allocation may fail" {
	fail_each malloc all_or_nothing stat report -i "$SAVED" --per-node --format json
}
