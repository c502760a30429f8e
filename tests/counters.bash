# Shared by the live and the guest tests of counters.

is_stopped() {
	local state
	read -r _ _ state _ <"/proc/$1/stat" && [[ $state == T ]]
}

await_stop() {
	until is_stopped "$1"; do
		[[ -e /proc/$1 ]] || return
		sleep 0.02
	done
}

# Lets each "known_faults --stop" take its faults, and waits until it has.
release() {
	local pid
	for pid; do
		kill -CONT "$pid" && await_stop "$pid"
	done
}

# perf_sum EVENT [PREFIX]: adds up that event's lines in what "perf stat report" printed.
perf_sum() {
	awk -v event="$1" -v prefix="${2:-}" '
		index($0, prefix) || !prefix {
			for (i = 2; i <= NF; i++)
				if ($i == event && $(i - 1) ~ /^[0-9]+$/) { sum += $(i - 1); found = 1 }
		}
		END { print found ? sum : "none" }'
}

export -f is_stopped await_stop release
export LC_ALL=C
