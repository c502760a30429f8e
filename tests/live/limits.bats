#!/usr/bin/env bats
# What bounds a recording, in size and in what it costs its target.
# shellcheck disable=SC2016 # the inner shells expand their own variables

load ../helpers

setup_file() {
	export STORM=$BUILD/workloads/fault_storm
}

# stays_near FILE LEAST_KIB MOST_KIB
stays_near() {
	local kib=$(($(stat -c %s "$1") / 1024))
	((kib >= $2 && kib <= $3))
}

@test "--max-size ends the file whole, says why, and lets the command finish" {
	need_root
	run -7 "$MEMTYPE" record --source faults --max-size 8M -- sh -c '"$0" 400000; sleep 0.3; touch finished; exit 7' "$STORM"
	[[ -e finished ]]
	stays_near memtype.data 4096 9216
	run -0 --separate-stderr "$MEMTYPE" report --format json
	json_is '.complete and .recording.end_reason == "max_size" and any(.notes[]; .code == "max_size_reached")'
	json_is ".recording.written_bytes == $(stat -c %s memtype.data) and .recording.recorder_cpu_seconds > 0"
	json_is ".events[0].samples == $(perf script -i memtype.data -F phys_addr | wc -l)"
}

@test "--max-size counts compressed bytes" {
	need_root
	"$MEMTYPE" record --source faults -z --max-size 1M -- "$STORM" 400000
	stays_near memtype.data 512 1280
	run -0 "$MEMTYPE" report
}

@test "with no option, the recorder stops before its file system is full" {
	need_root
	mkdir small
	unshare -m sh -ec 'mount -t tmpfs -o size=6m none small
		"$0" record --source faults -o small/data -- "$1" 200000
		df -k --output=avail small | tail -1 >left
		cp small/data .' "$MEMTYPE" "$STORM"
	(($(<left) >= 200))
	stays_near data 4096 6144
	run -0 --separate-stderr "$MEMTYPE" report -i data --format json
	json_is '.complete and any(.notes[]; .code == "file_system_full")'
}

@test "--switch-output makes files that stand alone, and keeps the latest" {
	need_root
	mkdir series
	run -3 "$MEMTYPE" record --source faults --switch-output=1M --switch-max-files 2 -o series/data -- \
		bash -c 'until [[ -s first && ! -e $(<first) ]]; do "$0" 20000; [[ -s first ]] || compgen -G "series/data.*" | head -1 >first; done; exit 3' "$STORM"
	files=(series/*)
	[[ ${#files[@]} == 2 && ${files[0]} =~ ^series/data\.[0-9]{16}$ ]]
	run -0 --separate-stderr "$MEMTYPE" report -i "${files[0]}" --by process,mapping --format json
	json_is '.complete and .recording.end_reason == "switch_output"'
	json_is '.events[0].rows[0] | .process == "fault_storm" and .mapping == "[anon]"'
}

@test "SIGUSR2 begins a new file, and --duration spans all of them" {
	need_root
	sleep 100 3>&- &
	sleeper=$!
	"$MEMTYPE" record --switch-output -p $sleeper -o data 3>&- &
	recorder=$!
	wait_until test -s data
	kill -USR2 $recorder
	wait_until compgen -G 'data.*'
	wait_until test -s data
	kill -TERM $recorder
	wait $recorder
	[[ $(for file in data*; do "$MEMTYPE" info -i "$file" --format json; done | jq -r .recording.end_reason | xargs) == 'switch_output signal' ]]
	timeout 60 "$MEMTYPE" record --switch-output=1s --duration 1.5s -p $sleeper -o timed
	kill $sleeper
	compgen -G 'timed.*'
}

@test "a signal ends the wait for a FIFO's reader, and for one that takes nothing" {
	need_root
	mkfifo pipe
	run -125 timeout --preserve-status -k 60 1 "$MEMTYPE" record -o pipe -- true
	[[ $output == *'interrupted while waiting for a reader of pipe'* ]]
	exec {stalled}<>pipe
	run -125 timeout --preserve-status -k 60 1.5 "$MEMTYPE" record --source faults -o pipe -- sh -c '"$0" 20000; sleep 100' "$STORM"
	[[ $output == *'interrupted while the reader of pipe was taking nothing'* ]]
	exec {stalled}<&-
}

@test "a storm of mmap and munmap leaves a small file, and later mappings are still named" {
	need_root
	head -c 4M /dev/zero >table
	"$MEMTYPE" record --source faults -c 50 -- sh -c '"$0" 0 1 0 >rate; "$1" file:4:table exit:1500' \
		"$BUILD/workloads/mapping_calls" "$BUILD/workloads/resident"
	run -0 --separate-stderr "$MEMTYPE" report --format json
	json_is 'any(.notes[]; .code == "mappings_polled")'
	perf script -i memtype.data --show-mmap-events -F pid >records
	(($(grep -c MMAP records) < 6000))
	grep -q 'MMAP.*/table$' records
}
