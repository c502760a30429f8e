# Plans for small heaps whose need is known. "make validate" has larger ones, and real servers.
load ../helpers

teardown() {
	[[ -z ${heap:-} ]] || kill "$heap"
}

# plan_heap ARGUMENT...: on a loaded machine the first recording may get too little CPU time.
plan_heap() {
	need_root
	exec {ready}< <(exec "$BUILD/workloads/sized_heap" "${@:1:3}" 300 "${@:4}" 3>&-)
	heap=$!
	read -r _ truth <&"$ready"
	for seconds in 2.5 20; do
		run --separate-stderr "$MEMTYPE" plan -p "$heap" --duration $seconds -o plan.data --format json
		((status == 1)) || break
	done
	((status == 0))
}

needs_its_truth() {
	json_is ".workload | .dram_bytes >= 0.7 * $truth and .dram_bytes <= 1.5 * $truth and .dram_bytes <= .resident_bytes"
	json_is '.lower_bound == false and .basis == ["waits", "working_set"]'
}

# Each load of these heaps misses the cache, and the next depends on it. Stores overlap instead.
mostly_waits() {
	json_is '.memory_wait_share > 0.5'
}

@test "hot pages that are spread over a heap are counted" {
	plan_heap spread 512 128
	needs_its_truth
	mostly_waits
}

@test "memory that is only written is needed" {
	plan_heap write 384 128
	needs_its_truth
}

@test "a heap that children share counts once" {
	plan_heap forked 128 0
	needs_its_truth
	mostly_waits
}

@test "pointer chasing waits, and its addresses are recovered" {
	plan_heap chase 128 0
	needs_its_truth
	mostly_waits
	run -0 --separate-stderr "$MEMTYPE" report -i plan.data --format json
	json_is '.events[0] | .access == "waits" and (.types[] | select(.type == "System RAM") | .share > 0.95)'
}

@test "a command is planned as it runs, and its output stays out of the result" {
	need_root
	run -0 --separate-stderr "$MEMTYPE" plan --format json -- sh -c \
		"\"$BUILD/workloads/sized_heap\" even 128 0 300 & while [ \$(cut -d' ' -f14 /proc/\$!/stat) -lt 200 ]; do sleep 0.2; done; kill \$!; exit 3"
	json_is '.workload.dram_bytes > 90 * 1048576 and any(.notes[]; .code == "command_failed")'
	run -127 "$MEMTYPE" plan -- ./no-such-program
}

@test "an idle process is refused, with what to do" {
	need_root
	sleep 300 3>&- &
	heap=$!
	run -1 "$MEMTYPE" plan -p $heap --duration 0.5
	[[ $output == *"hardly ran"* || $output == *"too few samples"* ]]
}
