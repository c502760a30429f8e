# The duty cycle, on a process of the test's own.
load ../helpers
load ../metrics

setup() {
	need_root
	cd "$BATS_TEST_TMPDIR" || return
	"$BUILD/workloads/hot_cold" unbound 120 >places 3>&- &
	workload=$!
	wait_until grep -q buffer places
}

teardown() {
	kill "${workload:-}" "${exporter:-}" 2>/dev/null || true
}

start_heap() {
	kill "$workload"
	"$BUILD/workloads/known_use" heap 256 64 >said 3>&- &
	workload=$!
	wait_until grep -q ready said
}

start_exporter() {
	"$MEMTYPE" export -p "$workload" -o own.prom "$@" 2>messages 3>&- &
	exporter=$!
	wait_until test -e own.prom
}

# A link keeps the file's inode from being used again.
next_window() {
	ln -f own.prom seen
	wait_until test ! own.prom -ef seen
}

descriptors() {
	find "/proc/$exporter/fd" -mindepth 1 "$@" | wc -l
}

is_at_rest() {
	(($(descriptors -lname '*perf_event*') == 0 && $(descriptors) <= 8))
}

@test "one window has the process's resident bytes and the machine's counters" {
	"$MEMTYPE" export -p "$workload" --duration 300ms >own.prom
	check_metrics own.prom
	between $((33 << 20)) $((40 << 20)) "$(metric own.prom memtype_resident_bytes "target=\"$workload\"")"
	[[ $(metric own.prom memtype_assigned_bytes) == $(metric own.prom memtype_installed_bytes) ]]
	between $((EPOCHSECONDS - 60)) "$EPOCHSECONDS" "$(metric own.prom memtype_window_end_timestamp_seconds)"
}

# A busy machine gives the workload fewer ticks, so windows grow until one has enough.
@test "the hot set is the table of 1 MiB, and not the buffer of 32" {
	[[ $(uname -m) == x86_64 ]] || skip "needs the timer source"
	for seconds in 1 4 16 64; do
		"$MEMTYPE" export -p "$workload" --source timer -F 1999 --duration $seconds >own.prom
		[[ $(metric own.prom memtype_hot_set_known 'capture="0.9"') == 0 ]] || break
	done
	between $((700 << 10)) $((1200 << 10)) "$(metric own.prom memtype_hot_set_bytes 'capture="0.9"')"
}

@test "the file is rewritten until a signal comes, with no socket and no descriptor left over" {
	start_exporter --duration 50ms --interval 200ms
	for _ in 1 2 3 4 5 6 7 8; do
		next_window
		(($(descriptors -lname 'socket:*' ! -name '[012]') == 0))
	done
	wait_until is_at_rest
	kill "$exporter"
	wait "$exporter"
	check_metrics own.prom
	[[ $(echo own.prom*) == own.prom ]]
}

@test "--plan sizes a process in window after window" {
	start_heap
	start_exporter --plan --duration 2 --interval 2 --slowdown 0.1 --slow-latency 20x --max-pause 1s
	# A window in which the heap gets little CPU time ranks little, and so needs more.
	for _ in {1..10}; do
		next_window
		cp own.prom second.prom
		(($(metric second.prom memtype_dram_needed_bytes 'slowdown="0.001"') + 0 > 80 << 20)) || break
	done
	check_metrics second.prom
	between $((256 << 20)) $((260 << 20)) "$(metric second.prom memtype_held_bytes)"
	between $((48 << 20)) $((80 << 20)) "$(metric second.prom memtype_dram_needed_bytes 'slowdown="0.001"')"
	run ! grep '^memtype_service_' second.prom
}

@test "a signal ends a long rest" {
	start_exporter --duration 50ms --interval 1h
	kill "$exporter"
	wait "$exporter"
}

@test "it stops when its process has ended" {
	start_exporter --duration 50ms --interval 100ms
	kill "$workload"
	wait "$workload" || true
	wait "$exporter"
	grep 'the processes have ended' messages
}
