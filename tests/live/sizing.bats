# Plans for small heaps that wait nearly all the time, and so need nearly all that they use.
# "make validate" sets forecasts beside measured slowdowns.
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

# plan_use ARGUMENT...: of known_use. On a disk tier the answer rests on the working set alone.
plan_use() {
	need_root
	exec {ready}< <(exec "$BUILD/workloads/known_use" "$@" 3>&-)
	heap=$!
	read -r _ <&"$ready"
	for seconds in 2.5 20; do
		run --separate-stderr "$MEMTYPE" plan -p "$heap" --duration $seconds --slow-tier disk --format json "${options[@]}"
		((status == 1)) || break
	done
	((status == 0))
}

needs_its_truth() {
	json_is ".workload | .dram_bytes >= 0.7 * $truth and .dram_bytes <= 1.5 * $truth"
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

@test "the worst stretch decides, and what was freed was held" {
	need_root
	program=$BUILD/workloads/sized_heap
	run -0 --separate-stderr "$MEMTYPE" plan --format json -- sh -c \
		"'$program' even 24 0 2 && '$program' even 256 0 4 && '$program' even 24 0 5"
	json_is '.workload | .resident_bytes >= 256 * 1048576 and .dram_bytes > 0.7 * 256 * 1048576'
	json_is '.stretches | (.[] | select(.worst) | .end_seconds > 2) and .[-1].dram_bytes < 32 * 1048576'
}

@test "memory that was given back is not held" {
	plan_use lazy 256 32
	json_is '.workload.resident_bytes / 1048576 | . >= 32 and . < 40'
}

@test "a process whose main thread has exited is planned" {
	plan_use leaderless 128 32
	json_is '.workload.unseen_bytes == 0 and (.working_set[-1].bytes / 1048576 | . > 30 and . < 36)'
}

@test "of many processes on one pool, a few stand for the rest" {
	options=(--duration 10) # that they use the same pages shows only in a thousand samples or so
	plan_use equals 128 32 70
	json_is '.workload | .resident_bytes / 1048576 | . > 125 and . < 150'
	json_is '.working_set[-1].bytes / 1048576 | . > 30 and . < 40'
}

@test "a plan opens no event for each thread, which would slow its context switches" {
	need_root
	exec {ready}< <(exec "$BUILD/workloads/known_use" pool 4 4 100 3>&-)
	heap=$!
	read -r _ <&"$ready"
	# shellcheck disable=SC2016 # the inner shell is the recorder's child
	"$MEMTYPE" record --plan -p $heap --tree -- sh -c 'sleep 0.5; ls -l /proc/$PPID/fd >descriptors'
	events=$(grep -c perf_event descriptors)
	((events > 0 && events < 50 * $(nproc --all)))
}

@test "another process that maps in a loop ends a plan's following of mappings, which slows it" {
	need_root
	sleep 300 3>&- &
	heap=$!
	"$MEMTYPE" record --plan -p $heap -- "$BUILD/workloads/cheap_calls"
	run --separate-stderr "$MEMTYPE" info --format json
	json_is 'any(.notes[]; .code == "mappings_polled")'
}

@test "the page cache that a process reads is held, named and ranked" {
	head -c 256M /dev/zero >data.bin
	plan_use file 256 32 data.bin
	# A machine that reclaims idle pages early, as with DAMON, may already have taken a few.
	json_is '.files[0] | (.file | endswith("/data.bin")) and (.cached_bytes / 1048576 | . > 250 and . <= 256)'
	if json_is '.files[0].read_bytes == null'; then # a kernel with neither the tracepoint nor page_idle
		json_is '.workload | .unseen_bytes > 250 * 1048576 and .dram_bytes >= .unseen_bytes'
	else
		json_is '.workload | .resident_bytes > 250 * 1048576 and .dram_bytes > 24 * 1048576 and .dram_bytes < 64 * 1048576'
	fi
}

@test "bits are left alone where clearing them would take too long, and nothing is then called cold" {
	[[ ! -e /sys/kernel/mm/page_idle ]] || return 0
	options=(--max-pause 1ms)
	plan_use heap 256 32
	json_is 'any(.notes[]; .code == "pause_too_long") and .workload.dram_bytes > 250 * 1048576'
}

@test "a node that is not there is refused before the command runs" {
	run ! "$MEMTYPE" plan --slow-tier node999 -- touch ran
	[[ $output == *'no node999'* && ! -e ran ]]
}

@test "an idle process is refused, with what to do" {
	need_root
	sleep 300 3>&- &
	heap=$!
	run -1 "$MEMTYPE" plan -p $heap --duration 0.5
	[[ $output == *"hardly ran"* || $output == *"too few samples"* ]]
}
