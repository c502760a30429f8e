# The recorder's threads under ThreadSanitizer: the reader of the rings, the writer, and the jobs.
# shellcheck disable=SC2016 # the inner shell expands its own words
load ../helpers

# Address randomization is off, since older ThreadSanitizers cannot start under today's.
record_without_races() {
	need_root
	run -0 env TSAN_OPTIONS=exitcode=99 setarch --addr-no-randomize "$BUILD/tsan/memtype" "$@"
	[[ $output != *ThreadSanitizer* ]]
	run -0 --separate-stderr "$MEMTYPE" info --format json
	json_is '.complete and .samples > 100'
}

@test "faults with compression, counters and scans of resident memory" {
	record_without_races record --source faults -z -- \
		sh -c '"$0" 20000 && sleep 1.5 && "$0" 20000' "$BUILD/workloads/known_faults"
}

@test "the timer source" {
	record_without_races record --source timer -F 997 -- "$BUILD/workloads/split" stream 3:1 1
}

@test "kernel allocations and their symbols" {
	record_without_races kmem record --no-all-cpus -- "$BUILD/workloads/kernel_memory" churn 300
}

@test "kmem stat tracks a long recording on a second thread" {
	need_root
	"$MEMTYPE" kmem record --no-all-cpus -m 32M -- "$BUILD/workloads/kernel_memory" storm 4000
	run -0 --separate-stderr env TSAN_OPTIONS=exitcode=99 setarch --addr-no-randomize \
		"$BUILD/tsan/memtype" kmem stat --caller --process --stack --format json
	json_is '[.slab.callers[] | select(.symbol == "alloc_pipe_info").allocations] == [4000, 4000]'
}
