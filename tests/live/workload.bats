# Whether a recording sees all of its target, and nothing else.
# shellcheck disable=SC2016,SC2030,SC2031,SC2094 # inner shells; bats's subshells; "faults" is a source
load ../helpers
load ../timer

JOBS=$BUILD/workloads/short_jobs
STORM=$BUILD/workloads/fault_storm

setup() {
	need_root
	cd "$BATS_TEST_TMPDIR" || return
	started=()
}

teardown() {
	kill "${started[@]}" 2>/dev/null || true
	[[ ! -s pids ]] || xargs kill <pids 2>/dev/null || true
}

# record_jobs 'WORKLOAD ARGUMENTS' RECORDER...: attaches to it, lets it run, and sets $truth.
record_jobs() {
	local arguments
	read -ra arguments <<<"$1"
	shift
	rm -f go truth memtype.data
	mkfifo go
	${JOBS_CPUS:+taskset -c "$JOBS_CPUS"} "$JOBS" "${arguments[@]}" <>go >truth 3>&- &
	started+=($!)
	wait_until grep -q ready truth
	"$@" -p $! 2>messages 3>&- &
	wait_until test -s memtype.data
	sleep 0.1
	echo >go
	wait $!
	truth=$(tail -1 truth)
}

report() {
	run -0 --separate-stderr "$MEMTYPE" report --format json "$@"
}

@test "jobs shorter than a period get their share: a pool, new threads and new processes" {
	# Missed jobs would be 40 points out. "make bench ROWS=workload" has the precise figures.
	for kind in 'pool 1 300' 'threads 1' 'forks 1'; do
		record_jobs "$kind" "$MEMTYPE" record --source timer -F 997
		within "$(first_array_share memtype.data)" "$truth" 15
		report
		json_is '.cpu_time_covered >= 0.85 and (.notes | any(.code == "low_coverage") | not)'
	done
}

@test "with --per-task they are missed, and the first line says so and why" {
	# On one CPU the scheduler gives the jobs about half of the time, however busy the machine is.
	JOBS_CPUS=0 record_jobs 'threads 1' "$MEMTYPE" record --source timer -F 499 --per-task
	report
	json_is ".cpu_time_covered <= $truth / 100 + 0.1"
	"$MEMTYPE" report | head -1 | grep '^Warning: The samples stand for only .*--per-task'
}

@test "processes with fewer faults than the period get their samples" {
	"$MEMTYPE" record --source faults -c 200 -- "$STORM" 20 1000 forks >faults
	report
	json_is "(.events[0].samples * 200 / $(<faults)) as \$ratio | \$ratio > 0.7 and \$ratio < 1.3"
}

@test "2,000 threads are recorded with few descriptors" {
	record_jobs 'pool 0.1 2000' setpriv --bounding-set=-sys_resource prlimit --nofile=$((200 + 16 * $(nproc --all))) \
		"$MEMTYPE" record --source faults
	report
	json_is '.events[0].samples > 0'
}

@test "an optional event that lacks descriptors is left out" {
	local needed=$((100 * 3 * $(nproc --all)))
	record_jobs 'pool 0.1 99' setpriv --bounding-set=-sys_resource prlimit --nofile=$((needed + needed / 2 + 100)) \
		"$MEMTYPE" record --source faults --per-task
	report --by mapping
	json_is '.events[0].samples > 0'
}

# A shell with a child that is busy already, and that then loops over a short program.
start_tree() {
	head -c 300000 /dev/urandom >input
	sh -c 'sha1sum /dev/zero & echo $! >>pids; while :; do md5sum input >/dev/null; done' 3>&- &
	shell=$!
	sha256sum /dev/zero 3>&- &
	started+=("$shell" $!)
	wait_until test -s pids
}

@test "--tree shows an older child and short programs by name, and no other process" {
	start_tree
	"$MEMTYPE" record --source timer -F 997 -p "$shell" --tree --duration 1.5
	perf script -f -i memtype.data -F comm | tr -d ' ' | sort -u >names
	[[ $(grep -vx sh names | xargs) == 'md5sum sha1sum' ]]
	run -1 grep -c sha256sum memtype.data
	report
	json_is '.cpu_time_covered >= 0.8'
}

@test "--tree also finds the children that are born while it attaches" {
	mkfifo go
	bash -c 'exec 4<>go; for ((i = 0; i < 150; i++)); do
		(read -r -u 4 -N 1 && exec "$0" 100) & echo $! >>pids
		read -r -t 0.002 -N 1 <> <(:)
	done; wait' "$BUILD/workloads/known_faults" 3>&- &
	started+=($!)
	wait_until test -s pids
	"$MEMTYPE" record --source faults -p $! --tree 3>&- &
	wait_until test -s memtype.data
	sleep 0.1
	printf '%150s' '' >go
	wait $!
	rm pids
	[[ $(perf script -f -i memtype.data -F comm,pid | grep known_faults | sort | uniq -c | awk '$1 >= 100' | wc -l) == 150 ]]
}

@test "usage and export take --tree too" {
	sh -c '"$0" anon:32 >pids; exit' "$BUILD/workloads/resident" 3>&- &
	shell=$!
	wait_until test -s pids
	run -0 --separate-stderr "$MEMTYPE" usage -p $shell --tree --format json
	json_is '(.processes | length) == 2 and .resident_bytes > 32 * 1048576'
	"$MEMTYPE" export -p $shell --tree --source faults --duration 50ms >metrics
	(($(awk '/^memtype_resident_bytes/ { sum += $NF } END { print sum }' metrics) > 32 << 20))
}

@test "plain -p says that the children do the work, and names --tree" {
	sh -c 'sha1sum /dev/zero & echo $! >>pids; wait' 3>&- &
	wait_until test -s pids
	run -1 "$MEMTYPE" record --source timer -p $! --duration 1
	[[ $output == *'--tree'*'nothing was measured'* && $output != *'for longer'* ]]
	run -1 "$MEMTYPE" report
	[[ $output == *--tree* ]]
	start_tree
	"$MEMTYPE" record --source timer -F 997 -p "$shell" --duration 1
	"$MEMTYPE" report | head -1 | grep '^Warning: .* of the work was left out.*--tree'
	run -1 grep -c sha1sum <(perf script -f -i memtype.data -F comm)
}

@test "a program that has ended before its ticks are read is decoded from its file" {
	"$MEMTYPE" record --source timer -F 997 -- \
		sh -c 'kill -STOP $PPID; "$0" threads 0.02 </dev/null; kill -CONT $PPID' "$JOBS"
	perf script -f -i memtype.data -F comm,addr,phys_addr >loads
	(($(grep -cE '^ *short_jobs +[12]000000[0-9a-f]{4} +0$' loads) >= 10))
}

@test "a command that leaves a daemon names the process to record" {
	run "$MEMTYPE" record --source timer -- sh -c 'sleep 100 >/dev/null 2>&1 3>&- & echo $! >pids'
	[[ $output == *"record -p $(<pids) --tree"* && $output != *'for longer'* ]]
}

@test "a recorder in a time namespace follows ticks, and stamps them with its own clock" {
	for offset in 100000 -10; do
		unshare --time --fork --monotonic "$offset" \
			"$MEMTYPE" record --source timer -F 997 -- "$BUILD/workloads/split" stream 3:1 0.3
		within "$(first_array_share memtype.data)" 75 3
		report
		json_is "$(perf script -f -i memtype.data -F time | tr -d ' :' | tail -1) as \$last |
			.recording | .start < \$last and \$last <= .end"
	done
}

@test "PIDs of another namespace are refused, with the number to use" {
	for command in record stat; do
		run -1 unshare --pid --fork "$MEMTYPE" $command -p 1 --duration 100ms
		[[ $output == *'another PID namespace'*'--pid=host'* ]]
	done
	run -1 unshare --pid --fork --mount-proc "$MEMTYPE" record -p $$
	[[ $output == *"no process $$ in this PID namespace"* ]]
	run -0 unshare --pid --fork --mount-proc \
		"$MEMTYPE" record --source timer -F 997 -- "$BUILD/workloads/split" stream 3:1 0.3
	within "$(first_array_share memtype.data)" 75 3
}
