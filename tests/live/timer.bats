load ../helpers
load ../timer

# A higher rate than the default gives enough ticks in less time.
record_timer() {
	"$MEMTYPE" record --source timer -F 997 -o timer.data "$@"
}

check_split() {
	record_timer -- "$BUILD/workloads/split" "$1" "$2" 0.5
	within "$(first_array_share timer.data)" "$3" 3
}

@test "the split between two arrays is right: streaming" {
	check_split stream 3:1 75
}

@test "the split between two arrays is right: random, behind a branch" {
	check_split random 1:4 20
}

@test "the split between two arrays is right: pointer chasing" {
	check_split chase 3:1 75
}

@test "the split between two arrays is right: cached mixed with uncached" {
	check_split mixed 9:1 90
}

@test "a command of one second needs no -F" {
	run -0 --separate-stderr "$MEMTYPE" run --source timer -o timer.data --format json -- \
		"$BUILD/workloads/split" stream 3:1 1
	json_is '.events[0].timer.ticks >= 200 and all(.notes[]; .code != "thin_samples")'
	within "$(first_array_share timer.data)" 75 5
}

@test "generated code is never decoded stale, and fs is found for each thread" {
	record_timer -- "$BUILD/workloads/rewritten_code" >expected
	perf script -f -i timer.data -F addr | tr -d ' ' | sort -u >seen
	[ "$(grep -cxFf expected seen)" = 3 ]
	# The first version's displacement, with the second one's base.
	[ "$(grep -cx 10000001008 seen)" = 0 ]
}

@test "a process is followed across an exec" {
	record_timer -- bash -c "for ((i = 0; i < 20000; i++)); do :; done
		exec '$BUILD/workloads/split' stream 1:1 0.3"
	within "$(first_array_share timer.data)" 50 3
}

@test "a real program's ticks give loads that translate, and the report says what they are" {
	seq 600000 | rev >lines
	LC_ALL=C record_timer -- sort --parallel=1 -o /dev/null lines
	run --separate-stderr "$MEMTYPE" report -i timer.data --format json
	json_is '.events[0] | .source == "timer" and .access == "loads" and .weight == "time"'
	json_is '.events[0].timer | .user_share_with_loads >= 0.6 and .ticks == ([.outcomes[].ticks] | add)'
	json_is '.events[0].types[0] | .type == "System RAM" and .share >= 0.7'
	run "$MEMTYPE" report -i timer.data
	[[ $output == *"of all ticks gave loads"* && $output == *"an estimate"* ]]
}

@test "each tick weighs its period, and no register or stack is saved" {
	record_timer -- "$BUILD/workloads/split" random 1:1 0.1
	perf script -f -i timer.data --ns -F tid,time,period |
		awk '{ sum[$1 $2] += $3 } END { for (tick in sum) print sum[tick] }' | sort -n >weights
	[ "$(head -1 weights)" = $((1000000000 / 997)) ]
	perf evlist -f -v -i timer.data | grep -o 'sample_type: [A-Z_|]*' >fields
	grep -q PHYS_ADDR fields
	[ "$(grep -c 'REGS\|STACK' fields)" = 0 ]
}

@test "it says that it cannot give misses or stores" {
	for access in misses stores; do
		run "$MEMTYPE" record --source timer --access "$access" -- true
		[ "$status" = 125 ]
		[[ $output == *"only --access loads"* ]]
	done
}

@test "another source's report has the same keys, as nulls" {
	run --separate-stderr "$MEMTYPE" run --source faults --format json -- true
	json_is '.events[0].timer | has("ticks") and .ticks == null and .outcomes == []'
}
