#!/usr/bin/env bats
# A command that memtype starts runs as it would have without it, and ends in its own time.
# shellcheck disable=SC2016,SC2154 # the inner shells expand these; bats sets $stderr

load ../helpers

MEASURING=('record --source faults' 'run --source faults' 'stat -e minor-faults')

teardown() {
	((${#started[@]} == 0)) || kill -KILL "${started[@]}" 2>/dev/null || true
}

# A server that takes $1 seconds to shut down after SIGINT, and dies at once of SIGTERM.
write_server() {
	cat >server <<-EOF
		#!/bin/bash
		trap 'for ((i = 0; i < $1 * 10; i++)); do sleep 0.1; done; touch clean; exit 7' INT
		touch ready
		while :; do sleep 0.05; done
	EOF
	chmod +x server
}

# start_in FOLDER COMMAND_LINE: measures the server, with SIGINT at its default as on a terminal.
start_in() {
	mkdir "$1"
	# shellcheck disable=SC2086 # it is a command line
	env -C "$1" --default-signal=INT "$MEMTYPE" $2 -- ../server >"$1/out" 2>"$1/err" 3>&- &
	started+=($!)
}

exit_code_is() {
	local code=0
	wait "$2" || code=$?
	[[ $code == "$1" ]]
}

@test "a command that needs 3 seconds after SIGINT gets them" {
	need_root
	write_server 3
	for i in 0 1 2; do start_in $i "${MEASURING[i]}"; done
	for i in 0 1 2; do
		wait_until test -e $i/ready
		kill -INT "${started[i]}"
	done
	for i in 0 1 2; do
		exit_code_is 7 "${started[i]}"
		[[ -e $i/clean ]]
		grep 'waiting for ../server (pid [0-9]*) to shut down' $i/err
	done
	grep 'System RAM' 1/out
	grep minor-faults 2/out
}

@test "a second SIGINT insists" {
	need_root
	write_server 300
	for i in 0 1 2; do start_in $i "${MEASURING[i]}"; done
	for i in 0 1 2; do
		wait_until test -e $i/ready
		kill -INT "${started[i]}"
		wait_until grep -q 'Ctrl-C again' $i/err
		kill -INT "${started[i]}"
		exit_code_is 143 "${started[i]}"
		[[ ! -e $i/clean ]]
	done
}

@test "Ctrl-C on a terminal is waited out too" {
	write_server 1
	{
		wait_until test -e ready
		printf '\003'
		wait_until test -e clean
	} | env --default-signal=INT script -qec "exec '$MEMTYPE' stat -e minor-faults -- ./server" /dev/null >out || code=$?
	[[ $code == 7 ]]
	grep 'Ctrl-C again' out
}

@test "a script's background job, which ignores SIGINT, is ended all the same" {
	env --ignore-signal=INT "$MEMTYPE" stat -e minor-faults -- sh -c 'touch ready; exec sleep 300' 3>&- &
	started+=($!)
	wait_until test -e ready
	kill -INT $!
	exit_code_is 143 $!
}

# Runs "$@" with unusual signals, limits and descriptors, standard input closed among them.
in_odd_state() (
	ulimit -Sn 200
	ulimit -Hn 300
	exec env --ignore-signal=PIPE,XFSZ,CHLD,USR1 --block-signal=USR2,INT "$@" 7</dev/null <&-
)

@test "a command inherits signals, limits and descriptors as they were" {
	need_root
	# These programs change none of it themselves, as a shell would.
	signals=(grep -E '^Sig(Blk|Ign)' /proc/self/status)
	for state in env in_odd_state; do
		for probe in signals limits descriptors; do
			case $probe in
			signals) command=("${signals[@]}") ;;
			limits) command=(cat /proc/self/limits) ;;
			descriptors) command=(ls /proc/self/fd) ;;
			esac
			$state "${command[@]}" >expected
			$state "$MEMTYPE" record -q --source faults -- "${command[@]}" | diff expected -
			$state "$MEMTYPE" stat -r 2 -o log -- "${command[@]}" | diff <(cat expected expected) -
		done
	done
}

@test "standard output stays the command's unless a result for programs goes there" {
	need_root
	for line in 'stat -x, -o log' 'stat -j --log-fd 2' 'stat --format json -o log' 'stat record -x, --quiet' \
		'record --source faults'; do
		# shellcheck disable=SC2086 # it is a command line
		run -0 --separate-stderr "$MEMTYPE" $line -- echo hello
		[[ $output == hello ]]
	done
	for line in 'stat -x,' 'stat -j' 'stat --format csv' 'run --source faults --format json'; do
		# shellcheck disable=SC2086 # it is a command line
		run -0 --separate-stderr "$MEMTYPE" $line -- sh -c 'printf "%sllo\n" he'
		[[ $output != *hello* && $stderr == hello* ]]
	done
}

@test "three seconds of work give one screen and no warning" {
	need_root
	# Ahead of the other tests: switching between them can put a tenth of its ticks in the kernel.
	nice -n -20 "$MEMTYPE" run -- python3 -c '
import time
numbers = list(range(200000))
while time.process_time() < 3:
    sum(numbers)' >screen 2>&1
	cat screen
	grep -q '^System RAM' screen
	(($(wc -l <screen) <= 35))
	run -1 grep -i warning screen
}
