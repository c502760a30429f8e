#!/usr/bin/env bats
# Trials of the test's own reader, in cgroups below its own. tests/guest/trial.bats ends them badly.

load ../helpers

READER=$BUILD/workloads/counted_reader

evict() {
	dd if=data iflag=nocache count=0 status=none
}

# The counter is on tmpfs, since reclaim under version 1 may wait for a dirty page.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_root
	own=/sys/fs/cgroup/memory$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
	[[ -e $own/memory.limit_in_bytes ]] || skip "needs cgroup v1, where a cgroup with processes can have limited children"
	head -c 64M /dev/urandom >data
	sync data
	counter=$(mktemp -p /dev/shm)
	group=$own/memtype-test-$$
	quick=(--slow-tier disk --fast 40M --step-time 400ms --steps 2 --stop-above 10000)
}

teardown() {
	[[ -z ${held:-} ]] || kill -CONT "$held" 2>/dev/null || true
	[[ -z ${reader:-} ]] || { kill "$reader" && wait "$reader"; } || true
	[[ -z ${stranger:-} ]] || { kill "$stranger" && wait "$stranger"; } || true
	[[ ! -d ${group:-} ]] || rmdir "$group"
	rm -f "${counter:-}"
}

# shellcheck disable=SC2016 # for the inner shell
start_in_group() {
	mkdir -p "$group"
	sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$group" "$@" 3>&- &
	wait_until grep -qx $! "$group/cgroup.procs"
}

has_counted() {
	(($(od -An -tu8 "$counter") + 0))
}

start_reader() {
	start_in_group "$READER" data "$counter"
	reader=$!
	wait_until has_counted
}

@test "a server that it starts is squeezed, measured and ended, and its cgroup goes" {
	evict
	"$MEMTYPE" trial "${quick[@]}" --duration 2 -o server.data --progress "od -An -tu8 $counter" --format json \
		-- "$READER" data "$counter" >trial.json &
	wait $!
	[[ ! -e $own/memtype-trial-$! ]]
	json_is '.applied and .restored and .measured_by == "counter" and .steps[1].dram_bytes == 41943040' trial.json
	json_is '.before.refaults_per_second < 10 and .steps[0].forecast.estimate > 0' trial.json
	json_is '.steps[0].measured | .low <= .estimate and .estimate <= .high' trial.json

	# The same plan, for a command that is timed to its end.
	evict
	"$MEMTYPE" trial "${quick[@]}" --steps 1 -i server.data --format html -- "$READER" data "$counter" 1000 >trial.html
	grep -q 'Measured against forecast' trial.html
	grep -q 'by its run time' trial.html
	run -1 "$MEMTYPE" trial "${quick[@]}" -i server.data -- false
	[[ $output == *'ended with status 1'* ]]
}

@test "page cache that another cgroup is charged for is noticed" {
	start_reader
	run -1 "$MEMTYPE" trial -G "$group" "${quick[@]}" --duration 2 -o reader.data --apply
	[[ $output == *'would take nothing away'*'iflag=nocache'* ]]

	# Other cache of its own makes the cgroup look as large as the plan says.
	start_in_group dd if=/dev/zero of=other bs=1M count=96 conv=fsync status=none
	wait $!
	"$MEMTYPE" trial -G "$group" "${quick[@]}" -i reader.data --progress "od -An -tu8 $counter" --apply >screen
	grep -E '^Warning: (5[0-9]|6[0-9]|7[0-4])\.[0-9] MiB .* beyond the trial' screen
	run ! grep 'The plan holds' screen
	(($(fold -w 100 screen | wc -l) <= 35))
}

is_limited() {
	(($(<"$group/memory.limit_in_bytes") < 1 << 30))
}

is_free() {
	! is_limited
}

# Starts a trial with the clock for a counter, and waits for its first limit.
hold() {
	"$MEMTYPE" trial -p "$reader" "${quick[@]}" -i reader.data --steps 10 --progress 'date +%s.%N' --apply --format json >trial.json 3>&- &
	held=$!
	wait_until is_limited
}

ends_as() {
	wait "$held" || true
	json_is ".stopped == \"$1\" and .restored" trial.json
	is_free
	grep -x 'oom_kill_disable 0' "$group/memory.oom_control"
}

@test "-p: a counter must be one, every end restores the limit, and no stranger is squeezed" {
	evict
	start_reader
	run -1 "$MEMTYPE" trial -p "$reader" "${quick[@]}" --duration 2 -o reader.data --progress 'echo busy' --apply
	[[ $output == *"must print one number"*"it printed 'busy'"* ]]
	run -1 "$MEMTYPE" trial -p "$reader" "${quick[@]}" -i reader.data --progress 'echo 7' --apply
	[[ $output == *'did not rise'* ]]

	hold
	kill -TERM "$held"
	ends_as signal
	hold
	kill -KILL "$(pgrep -P "$held" -x trial-guardian)"
	ends_as failed
	hold
	kill -STOP "$held"
	wait_until is_free
	kill -CONT "$held"
	ends_as unattended

	LC_ALL=C sed 's/counted_reader/another_reader/g' reader.data >other.data
	run -1 "$MEMTYPE" trial -p "$reader" "${quick[@]}" -i other.data
	[[ $output == *'is of another_reader'* ]]

	start_in_group sleep 600
	stranger=$!
	run -1 "$MEMTYPE" trial -p "$reader" "${quick[@]}" -i reader.data --apply
	[[ $output == *"would also squeeze process $stranger"* ]]
	run -1 "$MEMTYPE" trial -G "$own" "${quick[@]}" -i reader.data
	[[ $output == *'which is memtype'* ]]
}
