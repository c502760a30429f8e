#!/usr/bin/env bats
# Whose loads they were, of what data and in which function, with counts that the workload fixes.

load ../helpers

WATCH=mem:0x10000000040/8:rw:u
STEPS=$BUILD/workloads/steps

setup() {
	need_root
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	touch "$BATS_TEST_TMPDIR/go" "$BATS_TEST_TMPDIR/end"
	[[ -z ${perf_map:-} ]] || rm -f "$perf_map"
}

record() {
	"$MEMTYPE" record -e "$WATCH" -o loads.data "$@" 2>record.log
}

# rows_are KEYS COLUMN JSON [OPTION]...: the samples for each value of the column.
rows_are() {
	run -0 --separate-stderr "$MEMTYPE" report -i loads.data --by "$1" --format json "${@:4}"
	json_is "reduce .events[0].rows[] as \$row ({}; .[\$row.$2] += \$row.samples) == $3"
}

# Attaches to $pid, which is waiting for "go", until it has made its loads and waits for "end".
record_waiting() {
	wait_until test -e go.ready
	record -p "$pid" --duration 60 -- sh -c 'touch go; until [ -e end.ready ]; do sleep 0.01; done'
}

# buffer_faults_are JSON ARGUMENT...: the faults of moved_buffer in the file "old" and in large mappings.
buffer_faults_are() {
	"$MEMTYPE" record --source faults -o loads.data -- "$BUILD/workloads/moved_buffer" "${@:2}"
	run -0 --separate-stderr "$MEMTYPE" report -i loads.data --by mapping --format json
	json_is "[.events[0].rows[] | select(.mapping == \"$PWD/old\" or .samples > 100) | [.mapping, .samples]] == $1"
	json_is 'all(.notes[]; .level != "warning") and any(.notes[]; .code == "remaps_inferred")'
}

@test "with no system call traced, a buffer that realloc moves to where a file was stays one row" {
	buffer_faults_are "[[\"[anon]\", 4096], [\"$PWD/old\", 10]]" moves "$PWD/old"
}

@test "so does one that grows bit by bit, by moves and in place" {
	buffer_faults_are '[["[anon]", 4096]]' creeps
}

@test "one that grows in place over where a file was is found in the process's maps" {
	buffer_faults_are "[[\"[anon]\", 3840], [\"[anon]\", 256], [\"$PWD/old\", 10]]" spreads "$PWD/old"
}

@test "--remaps at once sees a buffer that is moved to the very address of a file" {
	record --remaps -- "$STEPS" file=old first=10 unmap move-anon first=20 file=old first=1 move-anon first=5
	rows_are mapping mapping "{\"$PWD/old\": 11, \"[anon]\": 25}"
	json_is '[.notes[].text | select(test("mremap"))] == []'
}

@test "a file keeps its name when it is moved, and when a move fails" {
	record --remaps -- "$STEPS" anon first=3 move-file=new first=30 failed-move first=7
	rows_are mapping mapping "{\"$PWD/new\": 37, \"[anon]\": 3}"
}

@test "stock perf reads a recording with moves in it, and sees only the loads" {
	record --remaps -- "$STEPS" file=old first=10 unmap move-anon failed-move first=20
	run -0 --separate-stderr perf script -i loads.data -F comm,ip,sym
	[[ $(grep -c 'steps .* load_first' <<<"$output") == 30 && ${#lines[@]} == 30 ]]
}

@test "a recording of perf's is attributed, with a warning that it cannot show moves" {
	perf record -q -N --no-bpf-event -e "$WATCH" -c 1 -d --phys-data -o loads.data -- \
		"$STEPS" file=table first=10 anon second=20
	rows_are mapping mapping "{\"$PWD/table\": 10, \"[anon]\": 20}"
	json_is 'any(.notes[]; .level == "warning" and (.text | test("mremap")))'
	rows_are symbol symbol '{"load_first": 10, "load_second": 20}'
}

@test "under --remaps, a heap that grows only once is known as the heap" {
	"$MEMTYPE" record --remaps --source faults -o loads.data -- "$STEPS" heap=100 2>record.log
	rows_are mapping mapping '{"[heap]": 100}' --filter 'mapping=[heap]'
}

@test "renames, threads, fork and exec are followed" {
	record -- "$STEPS" file=table first=1 name=renamed first=2 thread=4 fork first=8 exec anon first=16
	rows_are process process '{"steps": 17, "renamed": 14}'
	json_is '[.events[0].rows[].samples] == [16, 8, 6, 1]'
	json_is '[.events[0].rows[].pid] | .[0] == .[1] and .[1] != .[2] and .[2] == .[3]'
	rows_are thread thread '{"steps": 17, "renamed": 10, "helper": 4}'
	rows_are mapping mapping "{\"$PWD/table\": 15, \"[anon]\": 16}"
}

@test "a process that was already running has its names, mappings, functions and cgroup" {
	"$STEPS" name=server file=table idle-thread=7 wait=go first=5 wait=end 3>&- &
	pid=$!
	record_waiting
	rows_are thread thread '{"server": 5, "waiter": 7}'
	rows_are process,mapping mapping "{\"$PWD/table\": 12}" --filter "pid=$pid"
	rows_are symbol symbol '{"load_first": 5, "load_second": 7}'
	rows_are dso dso "{\"$STEPS\": 12}"
	cgroup=$(awk -F: '$2 ~ /perf_event/ { path = $3; exit } $1 == 0 { path = $3 } END { print path }' "/proc/$pid/cgroup")
	rows_are cgroup cgroup "{\"$cgroup\": 12}"
}

@test "a stripped program is named through its debug link, but never through another's" {
	objcopy --only-keep-debug "$STEPS" program.debug
	objcopy --strip-all --add-gnu-debuglink=program.debug "$STEPS" program
	record -- ./program anon first=10 second=20
	rows_are symbol symbol '{"load_first": 10, "load_second": 20}'
	objcopy --only-keep-debug "$BUILD/workloads/known_loads" program.debug
	rows_are symbol 'symbol[:10]' '{"program+0x": 30}'
}

@test "a debug file is found by build id below --sysroot" {
	objcopy --strip-all "$STEPS" program
	id=$(readelf -n program | awk '/Build ID/ { print $3 }')
	mkdir -p "root/usr/lib/debug/.build-id/${id:0:2}"
	objcopy --only-keep-debug "$STEPS" "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	record -- ./program anon first=10
	rows_are symbol symbol '{"load_first": 10}' --sysroot root
}

@test "a program that was rebuilt since is shown by offset, and named in a note" {
	cp "$STEPS" program
	record -- ./program anon first=10
	cp "$MEMTYPE" program
	rows_are symbol 'symbol[:10]' '{"program+0x": 10}'
	json_is "any(.notes[].text; test(\"not the recorded build: $PWD/program\"))"
}

@test "a program without a build id is trusted only while it is untouched" {
	objcopy --remove-section .note.gnu.build-id "$STEPS" program
	record -- ./program anon first=10
	rows_are symbol symbol '{"load_first": 10}'
	cat "$MEMTYPE" >program
	rows_are symbol 'symbol[:10]' '{"program+0x": 10}'
}

@test "a container's program is read through its own root" {
	mkdir inside
	cp "$MEMTYPE" inside/program
	unshare --mount sh -c "mount -t tmpfs none inside && cp '$STEPS' inside/program &&
		exec inside/program anon wait=go first=10 wait=end" 3>&- &
	pid=$!
	record_waiting
	rows_are symbol symbol '{"load_first": 10}'
}

@test "generated code is named from a perf map, unless that is older than the process" {
	record -- "$STEPS" anon jit=10
	perf_map=/tmp/perf-$("$MEMTYPE" report -i loads.data --by process --format json | jq '.events[0].rows[0].pid').map
	rows_are symbol symbol '{"Table::lookup (compiled)": 10}'
	touch -d '1 minute ago' "$perf_map"
	rows_are symbol 'symbol[:2]' '{"0x": 10}'
}

@test "a C++ function's name is made readable" {
	objcopy --redefine-sym load_first=_ZN5Table4findEim "$STEPS" program
	record -- ./program anon first=10
	rows_are symbol symbol '{"Table::find(int, unsigned long)": 10}' \
		--filter 'symbol=Table::find(int, unsigned long)'
}

@test "after --no-remaps, the report says what it cannot see" {
	record --no-remaps -- "$STEPS" file=old first=10
	rows_are mapping mapping "{\"$PWD/old\": 10}"
	json_is 'any(.notes[]; .level == "warning" and (.text | test("mremap")))'
}

