#!/usr/bin/env bats
# memtype stat, and the counters in a recording, on this kernel and on our own processes.
# shellcheck disable=SC2016,SC2154 # jq and the inner shells expand these; bats sets $stderr

load ../helpers
load ../counters

FAULTS=$BUILD/workloads/known_faults
WATCHPOINT=mem:0x10000000040/8:rw:u

teardown() {
	((${#started[@]} == 0)) || { kill -KILL "${started[@]}" && wait "${started[@]}"; } 2>/dev/null || true
}

# Starts a workload that waits to take $1 faults, as $pid.
start_stopped() {
	"$FAULTS" --stop "$1" 3>&- &
	pid=$!
	started+=("$pid")
	await_stop "$pid"
}

has_lines() {
	[[ -e $2 ]] && (($(wc -l <"$2") >= $1))
}

same_count_everywhere() {
	start_stopped 50000
	"$MEMTYPE" stat record "$@" -e minor-faults,task-clock -p "$pid" --format json -- \
		bash -c 'release "$0"; sleep 0.05' "$pid" >live.json
	json_is '.counters[0] | .name == "minor-faults" and .value == 50000' live.json
	"$MEMTYPE" stat report --format json >saved.json
	cmp live.json saved.json
	[[ $(perf stat report -i memtype.data 2>&1 | perf_sum minor-faults) == 50000 ]]
}

@test "50,000 faults count the same live, from the file and to perf" {
	need_root
	same_count_everywhere
	json_is '.intervals == []' live.json
}

@test "50,000 faults count the same by intervals" {
	need_root
	same_count_everywhere -I 10
	json_is '[.intervals[] | select(.name == "minor-faults").value] | length > 1 and add == 50000' live.json
}

@test "a command's children are counted, and its exit code is passed on" {
	run -7 --separate-stderr "$MEMTYPE" stat --format json -- \
		sh -c 'echo hello; "$0" 3000; "$0" 2000; exit 7' "$FAULTS"
	[[ $stderr == hello ]]
	json_is '.counters[] | select(.name | startswith("minor-faults")) | .value > 5000 and .value < 5600'
	json_is '[.counters[].name] | length >= 6 and (.[-1] | startswith("task-clock"))'
}

@test "--per-thread tells two processes apart, live and at report time" {
	need_root
	start_stopped 3000
	first=$pid
	start_stopped 700
	"$MEMTYPE" stat record -e minor-faults -p "$first,$pid" -- bash -c 'release "$@"' - "$first" "$pid"
	run -0 "$MEMTYPE" stat report --per-thread --format json
	json_is "[.rows[] | [.thread, .thread_name, .value]] | sort ==
		([[$first, \"known_faults\", 3000], [$pid, \"known_faults\", 700]] | sort)"
	run -0 --separate-stderr "$MEMTYPE" stat report --per-thread -x ';'
	[[ $output == *"known_faults-$first;3000;;minor-faults;"* ]]
	run -1 "$MEMTYPE" stat report -A
	[[ $output == *"record with -a"* ]]
}

@test "a process that sleeps is not counted, which is not 0" {
	start_stopped 1
	run -0 "$MEMTYPE" stat -e minor-faults -p "$pid" --duration 10ms --format json
	json_is '.counters[0] | .value == null and .status == "not_counted"'
	run -0 "$MEMTYPE" stat -e minor-faults -p "$pid" --duration 10ms
	[[ $output == *"<not counted>"* ]]
}

@test "an event that this machine lacks is not supported, which is not 0" {
	run -0 "$MEMTYPE" stat record -e software/config=999/,minor-faults --format json -- true
	json_is '.counters[0] | .value == null and .status == "not_supported"'
	run -0 "$MEMTYPE" stat report -x,
	[[ ${lines[0]} == "<not supported>,,software/config=999/,"* ]]
	perf stat report -i memtype.data 2>&1 | grep -F '<not supported>'
	run -125 "$MEMTYPE" stat -e software/config=999/ -- touch ran
	[[ $output == *"nothing to count"* && ! -e ran ]]
}

# The kernel's software PMU stands in for one memory controller; the others do not exist.
@test "an event of a family of PMUs is one row, in its unit, on the whole machine" {
	need_root
	mkdir -p root/sys/devices/system/cpu
	cp /sys/devices/system/cpu/online root/sys/devices/system/cpu
	for unit in 0:1 1:9998 free_running_0:9999; do
		pmu=root/sys/bus/event_source/devices/uncore_imc_${unit%:*}
		mkdir -p "$pmu/events"
		echo "${unit#*:}" >"$pmu/type"
		echo 0 >"$pmu/cpumask"
		[[ $unit != free* ]] || continue
		echo config=5 >"$pmu/events/cas_count_read"
		echo MiB >"$pmu/events/cas_count_read.unit"
		echo 0.5 >"$pmu/events/cas_count_read.scale"
	done
	run -0 "$MEMTYPE" stat record --sysroot root -e imc/cas_count_read/ --format json -- taskset -c 0 "$FAULTS" 3000
	json_is '.counters | length == 1 and (.[0] | .unit == "MiB" and .raw_value >= 3000 and .value == .raw_value / 2)'
	json_is '[.notes[].code] | contains(["counted_on_whole_machine", "family_incomplete"])'
	run -0 "$MEMTYPE" info --format json
	json_is '.events | length == 2'
}

@test "tracepoints and watchpoints are counted, and perf reads them from a file or a pipe" {
	need_root
	events=$WATCHPOINT,kmem:mm_page_alloc
	"$MEMTYPE" stat record -e $events --format json -- "$BUILD/workloads/known_loads" 1234 >live.json
	json_is '.counters[0].value == 1234 and .counters[1].value > 0' live.json
	[[ $(perf stat report -i memtype.data 2>&1 | perf_sum kmem:mm_page_alloc) == $(jq '.counters[1].value' live.json) ]]
	"$MEMTYPE" stat record -o - -e $events -- "$BUILD/workloads/known_loads" 1234 >pipe.data
	[[ $(perf stat report -i - <pipe.data 2>&1 | perf_sum $WATCHPOINT) == 1234 ]]
	run -0 "$MEMTYPE" stat report -i - --format json <pipe.data
	json_is '.counters[0].value == 1234 and .complete'
}

@test "perf's files and pipes give perf's own counts" {
	for interval in "" "-I 10"; do
		# perf can drop the last interval, so nothing happens in it.
		# shellcheck disable=SC2086 # an option and its value, or nothing
		perf stat record $interval -o perf.data -e minor-faults:u -- sh -c "'$FAULTS' 20000 && sleep 0.3" 2>perf.txt
		run -0 "$MEMTYPE" stat report --format json
		json_is ".counters[0].value == $(perf_sum minor-faults:u <perf.txt) and .counters[0].value > 20000"
	done
	perf stat record -o - -e minor-faults:u,task-clock:u -- "$FAULTS" 20000 | cat >pipe.data
	run -0 "$MEMTYPE" stat report -i - --format json <pipe.data
	json_is ".counters[0].value == $(perf stat report -i - <pipe.data 2>&1 | perf_sum minor-faults:u)"
	json_is '.counters[1] | .unit == "ns" and .value > 1000000'
}

@test "a killed stat record keeps every finished interval" {
	need_root
	start_stopped 5000
	"$MEMTYPE" stat record -I 10 -x, -e minor-faults -p "$pid" >live.csv 3>&- &
	recorder=$!
	started+=("$recorder")
	wait_until has_lines 1 live.csv
	release "$pid"
	wait_until has_lines $(($(wc -l <live.csv) + 2)) live.csv
	kill -KILL "$recorder"
	wait "$recorder" || true
	run -3 --separate-stderr "$MEMTYPE" stat report -x,
	[[ $output == "$(<live.csv)"* && $stderr == *incomplete* ]]
	run -3 "$MEMTYPE" stat report --format json
	json_is '.counters[0].value == 5000 and .complete == false'
	[[ $(perf stat report -i memtype.data 2>&1 | perf_sum minor-faults) == 5000 ]]
}

@test "-o is a log for stat, and the recording for stat record" {
	run -0 "$MEMTYPE" stat -o log -e minor-faults -- echo hello
	[[ $output == hello && ! -e memtype.data ]]
	grep minor-faults log
	"$MEMTYPE" stat -o both -e minor-faults record -o data -- true
	"$MEMTYPE" stat report -i data | cmp - both
}

@test "failures around a command have the codes of env" {
	run -127 "$MEMTYPE" stat -- ./missing
	run -126 "$MEMTYPE" stat -- /dev/null
	run -125 "$MEMTYPE" stat -e nonesuch -- true
	run -125 "$MEMTYPE" stat -A -- true
	run -125 "$MEMTYPE" stat -I 0 -- true
	run -125 "$MEMTYPE" stat record -o /dev/full -- true
	[[ $output == *"No space"* ]]
	run -127 "$MEMTYPE" stat -- record
}

@test "a user without privileges counts user space, and reads the file back" {
	need_root
	folder=$(mktemp -d /tmp/memtype-stat.XXXXXX)
	chmod 777 "$folder" && cp "$MEMTYPE" "$folder/memtype"
	run setpriv --reuid 65534 --regid 65534 --clear-groups sh -c \
		'cd "$0" && ./memtype stat record -e minor-faults -- true && ./memtype stat report' "$folder"
	rm -r "$folder"
	if (($(</proc/sys/kernel/perf_event_paranoid) > 2)); then
		[[ $status == 125 && $output == *perf_event_paranoid* ]]
	else
		[[ $status == 0 && $output == *minor-faults*minor-faults* ]]
	fi
}

@test "a report scales its samples to the count" {
	need_root
	run -0 "$MEMTYPE" run --format json -e $WATCHPOINT -c 100 -- "$BUILD/workloads/known_loads" 20050
	json_is '.events[0] | .estimate == 20050 and .types[0].estimate == 20050'
	json_is '.events[0].counted | .events == 20050 and .whole and .coverage > 0.9 and .coverage < 1'
	json_is '.events[0].counted.cpus | map(.events) | add == 20050'
}
