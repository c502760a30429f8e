# Recording on this machine's kernel, of the tests' own processes only.
# shellcheck disable=SC2016,SC2030,SC2031,SC2094 # inner shells; bats's subshells; files read later
load ../helpers
load ../faults

STORM=$BUILD/workloads/fault_storm
KNOWN=$BUILD/workloads/known_loads
WATCH=mem:0x10000000040/8:rw:u
START_UP=300 # more faults than any program here takes to start

setup() {
	need_root
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	[[ -z ${workload:-} ]] || kill "$workload" 2>/dev/null || true
}

has_samples() {
	"$MEMTYPE" info -i "$1" --format json 2>/dev/null | jq -e ".samples >= $2" >/dev/null
}

# Records a storm that is followed by a long sleep, in the background, until the storm is on disk.
record_sleeper() {
	"$MEMTYPE" "$@" --source faults -o long.data -- sh -c "$STORM 5000 >/dev/null; echo \$\$ >pid; exec sleep 100" >out 2>err 3>&- &
	recorder=$!
	wait_until test -s pid
	workload=$(<pid)
	wait_until has_samples long.data 5000
}

@test "a watchpoint counts known loads exactly, beside another event" {
	run -0 --separate-stderr "$MEMTYPE" run -e $WATCH -e minor-faults --format json -- "$KNOWN" 400
	json_is '[.events[].name] == ["mem:0x10000000040/8:rw:u", "minor-faults"]'
	json_is '.events[0].types | length == 1 and .[0].samples == 400'
	[[ -z $(ls memtype.data 2>/dev/null) ]]
}

@test "a period takes one sample in so many, and gives an estimate with an interval" {
	run -0 --separate-stderr "$MEMTYPE" run -e $WATCH -c 100 --format json -- taskset -c 0 "$KNOWN" 20000
	json_is '.events[0] | .samples == 200 and (.exact | not) and .types[0].estimate == 20000 and .types[0].share_low > 0.9'
}

@test "faults are called first touches, and threads and children are followed" {
	run -0 "$MEMTYPE" run --source faults -- true
	[[ $output == *'first touches, not loads'* ]]
	for how in threads forks; do
		"$MEMTYPE" record --source faults -z -- "$STORM" 3000 8 $how >faults
		run -0 "$MEMTYPE" report --format json
		json_is ".events[0] | .access == \"faults\" and .samples >= 24000 and .samples <= $(<faults) + 20"
		[[ $(perf script -i memtype.data -F phys_addr | wc -l) == "$(jq '.events[0].samples' <<<"$output")" ]]
	done
}

@test "a storm of forks loses nothing" {
	"$MEMTYPE" record --source faults -- "$STORM" 20 2000 forks >faults
	run -0 "$MEMTYPE" info --format json
	json_is ".lost == 0 and .samples >= 40000 and (.records[] | select(.name == \"FORK\") | .count) == 2000"
}

@test "with the recorder paused, samples plus lost are the workload's faults" {
	"$MEMTYPE" record --source faults -m 2 -- "$STORM" 20000 1 pause-parent >faults 2>err
	run -0 "$MEMTYPE" report --format json
	json_is ".complete and .lost > 15000 and (.events[0].samples + .lost - $(<faults) | fabs) < 100"
	json_is '.notes | any(.text | contains("larger buffers (-m)"))'
	grep 'records were lost' err
	"$MEMTYPE" report | grep 'Warning: .* records were lost'
}

@test "a running process is followed, with threads that it starts later, until it ends" {
	mkfifo go
	sh -c "read -r _ <go; exec $STORM 3000 4" >/dev/null 3>&- &
	workload=$!
	"$MEMTYPE" record --source faults -p $workload 3>&- &
	wait_until test -s memtype.data
	sleep 0.3
	echo >go
	wait $!
	run -0 "$MEMTYPE" info --format json
	json_is ".samples >= 12000 and .samples < 12000 + $START_UP"
}

@test "SIGINT and SIGTERM end with a full result, and end the command" {
	for signal in INT TERM; do
		rm -f pid long.data
		record_sleeper run --format json
		kill -$signal $recorder
		wait $recorder || true
		json_is '.complete and .events[0].samples >= 5000' out
		run ! kill -0 "$workload"
	done
}

@test "--duration ends the command, and is no failure" {
	run -0 --separate-stderr "$MEMTYPE" run --source faults --duration 500ms --format json -- sleep 100
	json_is '.complete and .recording.duration >= 0.5 and .recording.duration < 50'
}

@test "after kill -9 all that was recorded is reported, by stock perf too" {
	record_sleeper record
	kill -9 $recorder
	wait $recorder || true
	run -3 "$MEMTYPE" report -i long.data --format json
	json_is '(.complete | not) and .events[0].samples >= 5000'
	(($(perf script -i long.data -F phys_addr | wc -l) >= 5000))
}

@test "a full disk and a closed pipe are errors, and what was written is read" {
	run -125 prlimit --fsize=2000000 "$MEMTYPE" record --source faults -- "$STORM" 100000
	[[ $output == *'cannot write memtype.data'*'can still be read'* ]]
	run -3 "$MEMTYPE" report --format json
	json_is '.events[0].samples > 20000'
	run -125 bash -o pipefail -c '"$0" record --source faults -o - -- "$1" 100000 | head -c 1 >/dev/null' "$MEMTYPE" "$STORM"
	[[ $output == *'Broken pipe'* ]]
}

@test "under -o - the command's output goes to standard error, and perf reads the pipe" {
	"$MEMTYPE" record -e $WATCH -o - -- sh -c "echo hello; $KNOWN 25" 2>err | tee piped.data | perf script -i - >script
	[[ $(wc -l <script) == 25 ]]
	grep -x hello err
	has_samples piped.data 25
}

@test "the command's status is passed on, as env does" {
	run -7 "$MEMTYPE" run --source faults -- sh -c 'exit 7'
	run -139 "$MEMTYPE" record --source faults -- sh -c 'kill -SEGV $$'
	cp memtype.data before.data
	run -127 "$MEMTYPE" record -- no-such-program
	run -126 "$MEMTYPE" record -- /etc/passwd
	run -125 "$MEMTYPE" record -e no-such-event -- true
	cmp memtype.data before.data
	run -125 "$MEMTYPE" run -e $WATCH -- true
	[[ $output == *'nothing was measured'* ]]
	run -1 "$MEMTYPE" record -p 2147483646
}

@test "a recording is private, keeps the last one, and never follows a link" {
	echo first >memtype.data
	(umask 0 && "$MEMTYPE" record --source faults -- true)
	[[ $(stat -c %a memtype.data) == 600 && $(<memtype.data.old) == first ]]
	echo precious >victim
	ln -s victim planted.data
	run -125 "$MEMTYPE" record --source faults -o planted.data -- true
	[[ $output == *'symbolic link'* ]]
	ln -sf victim memtype.data.old
	"$MEMTYPE" record --source faults -- true
	[[ $(<victim) == precious ]]
}

@test "--user runs the command with nothing, and the recorder keeps only what it needs" {
	run -0 --separate-stderr "$MEMTYPE" record --source faults --user nobody -- grep -E '^(Uid|Cap(Prm|Eff))' /proc/self/status
	[[ $(xargs <<<"$output") == 'Uid: 65534 65534 65534 65534 CapPrm: 0000000000000000 CapEff: 0000000000000000' ]]
	run -0 --separate-stderr "$MEMTYPE" record --source faults -- sh -c 'grep CapEff /proc/$PPID/status'
	[[ $output == *$'\t0000000000000000' ]]
}

@test "perf's file from this machine borrows its map, and says so" {
	perf record -q -B --no-bpf-event -d --phys-data -c 1 -e $WATCH -- "$KNOWN" 30
	run -0 "$MEMTYPE" report --format json
	json_is '.events[0].samples == 30 and .recording.map == "live" and (.notes | any(.text | contains("live /proc/iomem")))'
}

@test "check explains the source that auto then uses" {
	run -0 "$MEMTYPE" check --format json
	json_is '.source == (.sources | map(select(.works))[0].name) and (.sources | all(.detail != ""))'
	"$MEMTYPE" record -- "$STORM" 100000
	"$MEMTYPE" info --format json | jq -e ".events[0].source == $(jq .source <<<"$output")"
}

# This samples for real where the hardware exists, and checks the refusal where it does not.
@test "a hardware source gives addresses in memory, or says why it cannot" {
	for source in pebs ibs; do
		run --separate-stderr "$MEMTYPE" run --source $source --format json -- sh -c 'seq 3000000 | sort >/dev/null'
		if "$MEMTYPE" check --format json | jq -e ".sources[] | select(.name == \"$source\") | .works and (.detail | contains(\"-a\") | not)"; then
			json_is '.events[0] | .samples > 100 and .untranslated < .samples / 2 and .unlisted == 0'
		else
			# shellcheck disable=SC2154 # run sets it
			[[ $status == 125 && $stderr == *"--source $source: "* ]]
		fi
	done
}

# A file that says it is complete has every sample; one from a run that succeeded says so.
whole_or_marked() {
	local info
	info=$("$MEMTYPE" info --format csv 2>/dev/null)
	rm -f memtype.data
	[[ $info == *',9,1,,true,watchpoint,'*',true,0,0'* || ($1 != 0 && $info != *',true,0,0'*) ]]
}

@test "record survives each failed allocation, read and write" {
	for kind in malloc write read; do
		fail_each $kind whole_or_marked record -e $WATCH -m 16 -- "$KNOWN" 9
	done
}

@test "a command's arguments reach neither the file nor the page, unless they are asked for" {
	"$MEMTYPE" run --source faults -o run.data --format html -- true --password=hunter2 >page.html
	"$MEMTYPE" stat record -o stat.data --pre 'true hunter2' -- true --password=hunter2 >counts.txt
	run -1 grep -l hunter2 run.data page.html stat.data counts.txt
	grep -qw true page.html
	"$MEMTYPE" run --save-args --source faults -o run.data --format html -- true --password=hunter2 >page.html
	grep -q 'true --password=hunter2' page.html
	perf report --header-only -i run.data | grep 'cmdline.*hunter2'
}
