load ../helpers

refused() {
	cat "$1"
	grep -E "$2" "$1"
	grep -xE 'exit (1|125)' "$1"
}

worked() {
	cat "$1"
	grep -x 'exit 0' "$1"
}

@test "at every paranoid level, recording names CAP_SYS_ADMIN, and its setcap command works" {
	for level in -1 0 1 2 3; do
		refused "run$level.0" 'needs CAP_SYS_ADMIN.*sudo setcap'
		worked "run$level.1"
		grep '^System RAM ' "run$level.1"
	done
}

@test "file capabilities do not pass to the command" {
	[[ $(grep -cE '^Cap(Inh|Prm|Eff|Amb):.0{16}$' run2.1) == 4 ]]
}

@test "counting on all CPUs names the level, and both of its remedies work" {
	for level in -1 0; do
		worked "stat$level.0"
	done
	for level in 1 2 3; do
		refused "stat$level.0" "perf_event_paranoid at $level"
		worked "stat$level.1"
		worked "sysctl$level.1"
	done
}

@test "following the remedies makes map, the timer, kmem and large buffers work" {
	for name in map timer kmem locked; do
		refused "$name.0" 'needs CAP_'
		worked "$name.last"
	done
	refused locked.1 'smaller -m.*CAP_IPC_LOCK'
}

@test "check says what an ordinary user lacks" {
	refused check 'nothing can be recorded.*CAP_SYS_ADMIN'
}

@test "root needs only CAP_SYS_ADMIN to record its own command" {
	refused without-sys_admin 'needs CAP_SYS_ADMIN, which this root process was not given'
	for capability in perfmon ipc_lock sys_ptrace dac_read_search syslog kill; do
		worked "without-$capability"
	done
}
