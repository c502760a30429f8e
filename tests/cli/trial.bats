#!/usr/bin/env bats
# What trial refuses before it touches anything. The live and guest layers run trials.

load ../helpers

@test "it takes one target" {
	run -2 "$MEMTYPE" trial
	run -2 "$MEMTYPE" trial -i day.data --apply
	run -2 "$MEMTYPE" trial -a
	run -2 "$MEMTYPE" trial -G one -G two
	run -2 "$MEMTYPE" trial -G one -- touch ran
	[[ $output == *'a trial takes one service'* && ! -e ran ]]
}

@test "wrong usage exits with 2, with a command too" {
	local wrong
	for wrong in '--steps 11' '--step-time 1ms' '--stop-above soon' '--sysroot /' '--duration 5' \
		'-i day.data -o other.data' '--fast 1G --slowdown 5' '--format csv --table nonsense'; do
		# shellcheck disable=SC2086 # several words
		run -2 "$MEMTYPE" trial $wrong -- touch ran
	done
	[[ ! -e ran ]]
}

@test "a tier that is not here, and a cgroup that is not" {
	need_root
	run -1 "$MEMTYPE" trial --slow-tier optane -- touch ran
	[[ $output == *'optane cannot be tried here'* && ! -e ran ]]
	run -1 "$MEMTYPE" trial -G no-such-cgroup --apply
	[[ $output == *"there is no cgroup 'no-such-cgroup'"* ]]
}
