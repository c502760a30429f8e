#!/usr/bin/env bats
# top in batch mode, and on a real terminal: a private tmux server is the terminal.
# shellcheck disable=SC2016,SC2030,SC2031 # inner shells expand their own words; each test has its pid

load ../helpers

setup() {
	need_root
	cd "$BATS_TEST_TMPDIR" || return
	export LC_ALL=C.UTF-8
}

teardown() {
	[[ ! -S tmux.socket ]] || terminal kill-server || true
	[[ -z ${pid:-} ]] || kill "$pid" 2>/dev/null || true
}

# start_heap [NAME]: 32 MiB that are all read. Sets $pid and $heap.
start_heap() {
	cp "$BUILD/workloads/checked_heap" "${1:-heap}"
	"./${1:-heap}" 32 32 >address 3>&- &
	pid=$!
	wait_until test -s address
	heap=$(<address)
}

terminal() {
	tmux -u -f /dev/null -S tmux.socket "$@"
}

shows() {
	terminal capture-pane -p >screen
	grep -qE -- "$1" screen
}

wait_for() {
	wait_until shows "$1" || { cat screen && false; }
}

# start_screen [VARIABLE=VALUE]: the terminal's modes before and after top are saved.
start_screen() {
	cat >session <<-END
		stty -g >modes.before
		env TERM=screen-256color ${1:-} sh -c 'echo \$\$ >top.pid; exec "$MEMTYPE" top -d 0.2 -F 499 -p $pid'
		echo \$? >status; stty -g >modes.after; echo finished; sleep 600
	END
	terminal new-session -d -x 100 -y 20 'sh session' 3>&-
	wait_for "^ *$pid "
}

terminal_is_restored() {
	wait_for finished
	cmp modes.before modes.after
	[[ $(terminal display-message -p '#{alternate_on} #{cursor_flag}') == '0 1' ]]
}

@test "JSON is one object a line, with the heap resident and the shares adding up" {
	start_heap
	"$MEMTYPE" top -b -n 2 -d 0.5 -F 499 -p "$pid" --format json >frames
	[[ $(wc -l <frames) == 2 ]]
	while read -r output; do
		json_is ".processes | length == 1 and .[0].pid == $pid and .[0].share == 1"
		json_is '.processes[0].types | (map(.share) | add - 1 | fabs) < 1e-4 and
			(map(.resident_bytes) | add / 1048576 | . > 32 and . < 40)'
		json_is '.cgroups[0].processes == 1 and .cgroups[0].samples == .samples'
	done <frames
}

@test "-p takes in descendants, CSV has one header, and it ends with its target" {
	sh -c '"$0" 8 8 >address & echo $! >child; wait' "$BUILD/workloads/checked_heap" 3>&- &
	local parent=$!
	wait_until test -s address -a -s child
	pid=$(<child)
	"$MEMTYPE" top -d 0.1 -p $parent --format csv --filter checked >frames 2>log 3>&- &
	local top=$!
	wait_until sh -c '[ "$(grep -c ",System RAM," frames)" -ge 2 ]'
	kill "$pid"
	wait $top
	[[ $(grep -c '^pid,' frames) == 1 ]]
	[[ $(cut -d, -f1 frames | sort -u | xargs) == "$pid pid" ]]
	grep 'the processes have ended' log
	keeps_shape top.csv frames
}

@test "wrong usage and a missing process are explained" {
	run -2 "$MEMTYPE" top --sort size
	run -2 "$MEMTYPE" top -d 1ms
	run -2 "$MEMTYPE" top -p 1 -G /
	run -1 "$MEMTYPE" top -b -p 4194303
	[[ $output == *4194303* ]]
}

@test "the screen opens a process, sorts, filters, resizes, and quits cleanly" {
	start_heap
	start_screen
	terminal send-keys Enter
	wait_for "^\[anon\] $heap +32.0 MiB"
	terminal send-keys s s s
	wait_for 'sorted by name'
	terminal send-keys / l i b c . Enter
	wait_for "that match 'libc.': 1,"
	terminal send-keys Left Left c
	wait_for '^Cgroups: 1,'
	terminal resize-window -x 50 -y 9
	wait_until sh -c 'tmux -S tmux.socket capture-pane -p | sed -n 9p | grep -q "^q quit"'
	terminal send-keys q
	terminal_is_restored
	[[ $(<status) == 0 ]]
}

@test "colour is used unless NO_COLOR is set" {
	start_heap
	start_screen NO_COLOR=
	terminal capture-pane -p -e | grep -q '38;5;'
	terminal kill-server
	rm tmux.socket
	start_screen NO_COLOR=1
	run -0 terminal capture-pane -p -e
	[[ $output == *█* && $output != *'38;5;'* ]]
}

@test "a process's name stays text" {
	start_heap $'\e[2J\e]2;x\a\n\xff'
	start_screen
	shows '\\x1b\[2J\\x1b\]2;x\\x07'
	[[ $(terminal display-message -p '#{pane_title}') != x ]]
	run -0 "$MEMTYPE" top -b -n 1 -d 0.1 -p "$pid"
	[[ $output == *'\x1b[2J'* && $output != *$'\e'* ]]
}

@test "signals restore the terminal" {
	start_heap
	for ending in TERM:0 QUIT:131 USR1:138 ABRT:134; do
		start_screen
		kill -s "${ending%:*}" "$(<top.pid)"
		terminal_is_restored
		[[ $(<status) == "${ending#*:}" ]]
		terminal kill-server
		rm tmux.socket
	done
}
