# The reader's cgroup has a limit of 500 MiB before each trial, and is tried with 16 MiB of DRAM.
load ../helpers

OLD_LIMIT=524288000

status_is() {
	[[ $(<"$1.status") == "$2" ]] || { cat "$1.err" && false; }
}

# settings_are NAME LIMIT: and under version 1 the OOM killer is on, and has killed nothing.
settings_are() {
	cat "$1.settings"
	[[ $(head -n 1 "$1.settings") == "$2" ]]
	run ! grep -E 'oom.* [1-9]' "$1.settings"
}

was_squeezed() {
	(($(head -n 1 "$1.during.settings") < 40 * 1024 * 1024))
}

is_v1() {
	[[ $(<limit_file) == memory.limit_in_bytes ]]
}

@test "without --apply it lists the steps and changes nothing" {
	json_is '(.applied | not) and .verdict == null and .out_of_reach_bytes < 4000000' preview.json
	json_is '[.steps[].dram_bytes] | length == 3 and .[0] > .[1] and .[1] > .[2] and .[2] == 16777216' preview.json
	json_is '.steps[] | .forecast.estimate > 0 and .measured.estimate == null and .limit_bytes > .dram_bytes' preview.json
	settings_are preview $OLD_LIMIT
}

@test "it backs out past --stop-above, restores the limit, and measures again" {
	status_is slow 0
	json_is '.stopped == "slowdown" and .restored and .verdict != "holds" and .after.progress_per_second > 0' slow.json
	settings_are slow $OLD_LIMIT
}

@test "the limit comes back after kill -9 of the process group" {
	status_is killed 137
	was_squeezed killed
	settings_are killed $OLD_LIMIT
	if is_v1; then
		grep -x 'oom_kill_disable 1' killed.during.settings
		[[ $(grep -cx 'oom_kill_disable 0' killed.settings) == 2 ]] # also in the cgroup that was made meanwhile
	fi
}

@test "a second trial of the cgroup is refused" {
	status_is second 1
	grep 'another trial is running in the cgroup /db' second.err
}

@test "a limit that someone else has set is left alone" {
	status_is changed 1
	json_is '.stopped == "limit_changed" and (.restored | not)' changed.json
	settings_are changed 419430400
}

@test "when anonymous memory outgrows the limit, it is lifted and nothing is killed" {
	was_squeezed grew
	json_is '.stopped == "memory_grew" and .restored' grew.json
	settings_are grew $OLD_LIMIT
	[[ -e reader.survived ]]
}

@test "anonymous memory that does not fit is refused without swap; under version 2, swap and a command" {
	status_is no_swap 1
	grep 'there is no swap for it' no_swap.err
	settings_are no_swap $OLD_LIMIT
	is_v1 && return
	grep 'there is no swap for it' swap_forbidden.err
	grep 'zswap is off' zswap_off.err
	json_is '.stopped == null and .restored and .steps[0].stall_share >= 0' swap.json
	(($(<swap.bytes) > (64 - 18) * 1024 * 1024)) # all that the limit has no room for

	# A command runs below a cgroup that memtype has to itself.
	status_is crowded 1
	grep 'systemd-run --scope' crowded.err
	status_is alone 0
	json_is '.measured_by == "run_time" and .steps[0].refaults_per_second > 0 and .restored' alone.json
	[[ -e command.left && -z $(<command.left) ]]
}
