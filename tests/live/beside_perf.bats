#!/usr/bin/env bats
# perf's command lines, run by stock perf and by memtype on workloads with known counts.
# shellcheck disable=SC2016,SC2154 # jq and the inner shells expand these; bats sets $stderr

load ../helpers
load ../counters

FAULTS=$BUILD/workloads/known_faults
LOADS=$BUILD/workloads/known_loads
WATCHPOINT=mem:0x10000000040/8:rw:u
SHORTEN_WATCHPOINT='s,/8(:rw)?(:u)?,,' # perf 6.1 prints only the start of its name

teardown() {
	((${#started[@]} == 0)) || { kill -KILL "${started[@]}" && wait "${started[@]}"; } 2>/dev/null || true
}

start_stopped() {
	"$FAULTS" --stop "$1" 3>&- &
	pid=$!
	started+=("$pid")
	await_stop "$pid"
}

# What must be equal in the lines of -x: all but the measured numbers, and the rate with its unit.
columns() {
	sed -E '/^(#|$)/d; s/^ +//; s/,[^,]*,[^,]*$//; s/<not counted>/0/; s/(^|,)[0-9.]+(%?)\b/\1N\2/g' "$1" |
		sed -E "$SHORTEN_WATCHPOINT"
}

# both ARGUMENT...: runs "stat -x," in both, into the files perf and ours, which must agree in form.
both() {
	need_root
	perf stat -x, -o perf "$@"
	"$MEMTYPE" stat -x, -o ours "$@"
	[[ -s ours ]]
	diff <(columns perf) <(columns ours)
}

# total EVENT FILE: the sum of the values, which stand two columns before the event's name.
total() {
	sed -E "$SHORTEN_WATCHPOINT" "$2" | awk -F, -v event="${1%/8:*}" '{ for (i = 3; i <= NF; i++) if ($i == event) { sum += $(i - 2); found = 1 } }
		END { if (found) printf "%.0f\n", sum; else print "none" }'
}

# counted EVENT LEAST [MOST]: in both files.
counted() {
	local file value
	for file in perf ours; do
		value=$(total "$1" $file)
		echo "$file counted $value of $1"
		[[ $value != none ]]
		((value >= $2 && value <= ${3:-$2}))
	done
}

# The same for -j: the keys in their order, and the values that are not measurements.
both_json() {
	local form='[keys_unsorted, (map_values(type) | .[]),
		del(.interval, ."counter-value", .variance, ."event-runtime", ."metric-value", ."metric-unit")]'
	need_root
	perf stat -j -o perf.log "$@"
	grep '^{' perf.log >perf.json
	"$MEMTYPE" stat --json-output -o ours.json "$@"
	jq -c "$form" perf.json | sed -E "$SHORTEN_WATCHPOINT" >perf.form
	[[ -s perf.form ]]
	jq -c "$form" ours.json | sed -E "$SHORTEN_WATCHPOINT" | diff perf.form -
}

@test "-r gives the mean and its spread, and --pre and --post run around each run" {
	# Runs of 1000, 2000 and 3000 loads: the standard error is 1000 / sqrt(3), or 28.87% of 2000.
	growing=(--pre 'echo >>runs' --post 'echo >>posts' -- sh -c 'exec "$0" $((($(wc -l <runs) - 1) % 3 * 1000 + 1000))' "$LOADS")
	both -r 3 -e $WATCHPOINT "${growing[@]}"
	# perf 6.1 prints the last run's count in place of the mean, but has the same standard error.
	[[ $(cut -d, -f1,4 ours) == 2000,28.87% && $(wc -l <posts) == 6 ]]
	[[ $(awk -F, '/mem:/ { printf "%.0f", $1 * $4 / 1000 }' perf) == 58 ]]
	both -r 2 -S -e $WATCHPOINT -- "$LOADS" 700
	counted $WATCHPOINT 700
	both_json --repeat=3 -e $WATCHPOINT "${growing[@]}"
	json_is '.variance == 28.87 and ."counter-value" == "2000.000000"' ours.json
	run -0 "$MEMTYPE" stat -r 3 --format json -e $WATCHPOINT "${growing[@]}"
	json_is '.run_count == 3 and (.runs | length) == 3 and (.counters[0].spread * 1e4 | round) == 2887'
	run -0 "$MEMTYPE" stat --null -r 2 --table true
	[[ $output == *'Each run'* ]]
	run -1 "$MEMTYPE" stat -r 2 -e cs --format json -- false
	json_is 'any(.notes[]; .code == "run_failed")'
	run -125 "$MEMTYPE" stat --pre false -- touch ran
	[[ ! -e ran ]]
}

@test "an interrupt ends -r with the mean of the whole runs, and -r 0 prints each run" {
	third_stops=(sh -c 'echo >>runs; [ "$(wc -l <runs)" != 3 ] || { kill -TERM $PPID; exec sleep 60; }; exec "$0" 500' "$LOADS")
	run -143 "$MEMTYPE" stat -r 9 -e $WATCHPOINT --format json -o result -- "${third_stops[@]}"
	json_is '.run_count == 2 and .counters[0].value == 500' result
	rm runs
	run -143 "$MEMTYPE" stat -r 0 -e $WATCHPOINT -x, -o result -- "${third_stops[@]}"
	[[ $(cut -d, -f1 result | xargs) == '500 500 0' ]]
}

@test "-d to -ddd add perf's events, supported or not" {
	for detail in -d '-d --detailed' -ddd; do
		# shellcheck disable=SC2086 # one option or two
		both $detail -e minor-faults -- "$FAULTS" 5000
		counted minor-faults 5000 5200
	done
	[[ $(wc -l <ours) == 13 ]]
}

@test "-D leaves out what comes before it, and --timeout ends the command" {
	# The first loads are over long before the delay is, even on a busy machine.
	both -D 1000 -e $WATCHPOINT -- sh -c '"$0" 700; sleep 1.3; "$0" 300' "$LOADS"
	counted $WATCHPOINT 300
	both --timeout 200 -e duration_time,cs -- sleep 60
	counted duration_time 200000000 30000000000
}

@test "-i leaves out children, and --inherit cancels it" {
	child=(-e minor-faults -- sh -c '"$0" 5000; true' "$FAULTS")
	both -i "${child[@]}"
	counted minor-faults 1 500
	both --no-inherit --inherit "${child[@]}"
	counted minor-faults 5000 5500
}

@test "--all-user, --all-kernel and the modifiers of a group choose where events count" {
	both --all-user -e minor-faults:k -- "$FAULTS" 5000
	counted minor-faults:k 5000 5200
	both --all-kernel -e minor-faults -- "$FAULTS" 5000
	counted minor-faults 0 50
	both -e '{minor-faults,faults:u}:k,{page-faults,cs}:u' -- "$FAULTS" 5000
	counted minor-faults 0 50
	counted faults:u 5000 5200
	counted page-faults 5000 5200
	counted cs 0
	both -g --no-scale --hybrid-merge -e minor-faults/name=touches/,cs -- "$FAULTS" 5000
	counted touches 5000 5200
}

@test "a pattern counts every tracepoint that it matches, and --filter some of their hits" {
	need_root
	# perf lists them in the order of the folder, and we by name.
	perf stat -x, -o perf -e 'kmem:*,sys*:sys_enter_madv?se' -- "$FAULTS" 6400
	"$MEMTYPE" stat -x, -o ours -e 'kmem:*,sys*:sys_enter_madv?se' -- "$FAULTS" 6400
	diff <(columns perf | sort) <(columns ours | sort)
	# One call for each 64 faults, and one more that is not MADV_DONTNEED (4).
	counted syscalls:sys_enter_madvise 101
	both -e syscalls:sys_enter_madvise --filter 'behavior == 4' -- "$FAULTS" 6400
	counted syscalls:sys_enter_madvise 100
	run -125 "$MEMTYPE" stat -e syscalls:sys_enter_madvise --filter 'nonesuch == 4' -- true
	run -125 "$MEMTYPE" stat -e 'nonesuch:*' -- true
	[[ $output == *'no tracepoint of this kernel matches'* ]]
}

@test "the time events agree with the task clock, live and from a file" {
	both -e duration_time,user_time,system_time,task-clock -- "$FAULTS" 60000
	for file in perf ours; do
		cpu_ms=$((($(total user_time $file) + $(total system_time $file)) / 1000000))
		clock_ms=$(total task-clock $file)
		((cpu_ms > clock_ms / 2 && cpu_ms < 2 * clock_ms + 20))
		(($(total duration_time $file) / 1000000 >= clock_ms - 1))
	done
	"$MEMTYPE" stat record -e duration_time,user_time --format json -- "$FAULTS" 100 >live.json
	"$MEMTYPE" stat report --format json | cmp - live.json
	json_is '(.counters[0].value / 1e9 - .duration | fabs) < 1e-6' live.json
	run -0 "$MEMTYPE" stat -n --format json -- sleep 0.1
	json_is '.counters == [] and .duration >= 0.1 and .user_time + .system_time < 0.1'
	run -125 "$MEMTYPE" record -e duration_time -- true
}

@test "-j has perf's keys, values and rates" {
	both_json -e task-clock -e $WATCHPOINT -e software/config=999/,duration_time -- "$LOADS" 1234
	for file in perf.json ours.json; do
		jq -s . $file >all.json
		json_is '.[1]."counter-value" == "1234.000000" and .[2]."counter-value" == "<not supported>"' all.json
		json_is '(.[1]."metric-value" * {"/sec": 1, "K/sec": 1e3, "M/sec": 1e6}[.[1]."metric-unit"]) as $rate |
			($rate * (.[0]."counter-value" | tonumber) / 1e3 | round) == 1234' all.json
	done
}

@test "each grouping has perf's columns and keys" {
	for grouping in -A --per-core --per-die --per-socket --per-node; do
		both -a $grouping -e cpu-clock,cs -- true
		both_json -a $grouping -e cpu-clock,cs -- true
	done
	perf stat record -o perf.data -a -e cs -- true 2>/dev/null
	"$MEMTYPE" stat record --quiet -a -e cs -- true
	for file in perf.data memtype.data; do
		diff <(perf stat -x, report -i $file --per-core 2>&1 | cut -d, -f1-3) \
			<("$MEMTYPE" stat report -i $file --per-core -x, | cut -d, -f1-3)
	done
}

@test "-t counts one thread, -p its process, and -C one CPU" {
	both -C 0 -A -e cpu-clock -- true
	[[ $(cut -d, -f1 ours) == CPU0 ]]
	for tool in perf "$MEMTYPE"; do
		start_stopped 3000
		"$tool" stat -x, --per-thread -t "$pid" -e minor-faults -o result -- bash -c 'release "$0"' "$pid"
		grep "^known_faults-$pid,3000,,minor-faults," result
		start_stopped 2000
		"$tool" stat -x, --pid="$pid" -e minor-faults -o result -- bash -c 'release "$0"' "$pid"
		grep '^2000,,minor-faults,' result
	done
}

@test "--interval-count stops the counting but not the command, and --summary adds the totals" {
	both -I 20 --interval-count 2 --summary -e cs -- sleep 0.6
	[[ $(wc -l <ours) == 3 && $(tail -n 1 ours) == summary,* ]]
	both -I 20 --interval-count 1 --summary --no-csv-summary -e cs -- sh -c 'sleep 0.3; echo >>ended'
	[[ $(wc -l <ended) == 2 ]]
	both_json -I 20 --interval-count 1 -e cs -- sleep 0.2
	script -qec "'$MEMTYPE' stat -I 10 --interval-count 2 --interval-clear -C 0 -e cs" /dev/null </dev/null >screen
	[[ $(grep -c $'\e\\[2J *Seconds' screen) == 2 ]]
}

@test "--append, --log-fd and --quiet choose where the result goes" {
	need_root
	for tool in perf "$MEMTYPE"; do
		rm -f log
		"$tool" stat -x, -o log --append -e $WATCHPOINT -- "$LOADS" 11
		"$tool" stat -x, -o log --append -e $WATCHPOINT -- "$LOADS" 22
		"$tool" stat -x, --log-fd 5 -e $WATCHPOINT -- "$LOADS" 33 5>>log
		[[ $(grep mem: log | cut -d, -f1 | xargs) == '11 22 33' && ! -e log.old ]]
		[[ -z $("$tool" stat --quiet -e cs -- true 2>&1) ]]
		"$tool" stat --no-big-num -e $WATCHPOINT -- "$LOADS" 12345 2>&1 | grep -w 12345
	done
}

# sampled FILE: how many samples have the watched address, and a physical one.
sampled() {
	perf script -i "$1" -F addr,phys_addr | awk '$1 == "10000000040" && $2 != "0"' | wc -l
}

@test "record takes perf's flags, and perf finds the same samples and call chains" {
	need_root
	flags=(-d --phys-data -g -k mono -q -T -N -B --sample-cpu -P --all-user -e "$WATCHPOINT" -c 1)
	perf record -o perf.data "${flags[@]}" -- "$LOADS" 250
	run -0 "$MEMTYPE" record "${flags[@]}" -- "$LOADS" 250
	[[ -z $output ]]
	for file in perf.data memtype.data; do
		[[ $(sampled $file) == 250 ]]
		[[ $(perf script -i $file -F cpu,time,ip,dso | grep -c $'^\t.*/known_loads)') -ge 250 ]]
	done
	"$MEMTYPE" mem -p record -U --compression-level=3 -e $WATCHPOINT -- "$LOADS" 250
	run -0 "$MEMTYPE" mem report --format json
	json_is '[.events[0].types[].samples] | add == 250'
}

@test "record -t and -i sample no other thread or child" {
	need_root
	for tool in perf "$MEMTYPE"; do
		start_stopped 300
		"$tool" record -q -o data -t "$pid" -e minor-faults -c 1 -- bash -c 'release "$0"' "$pid"
		[[ $(perf script -i data -F tid | grep -cw "$pid") == 300 ]]
		"$tool" record -q -o data -i -e minor-faults -c 1 -- sh -c '"$0" 5000; true' "$FAULTS"
		[[ $(perf script -i data -F comm | sort -u | xargs) == sh ]]
	done
}

@test "the timer source records call chains that perf reads" {
	need_root
	"$MEMTYPE" record -q -g --source timer -F 500 --duration 500ms -- md5sum /dev/zero
	run -0 "$MEMTYPE" report --format json
	json_is '.events[0].types[0] | .type == "System RAM" and .samples > 0'
	perf script -i memtype.data -F ip,dso | grep -q $'^\t.*/md5sum)'
}
