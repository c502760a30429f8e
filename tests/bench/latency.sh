#!/bin/bash
# What scanning a large process does to its mmap calls, beside the same process left alone.
# shellcheck source=tests/bench/lib.sh
source "$(dirname "$0")/lib.sh"

gib=$((BENCH_LARGE ? 16 : 2))
coproc server { exec "$BUILD/workloads/mapping_calls" $((gib * 1024)) 1 100; }
server_pid=$!
trap 'kill $server_pid; rm -f "$BENCH_DIR"/latency.*' EXIT
read -r pid <&"${server[0]}"

# tail_during COMMAND...: sets $tail, in microseconds, for a second in which the command runs.
tail_during() {
	echo >&"${server[1]}"
	"$@" >/dev/null 2>"$BENCH_DIR/stderr" || { cat "$BENCH_DIR/stderr" >&2; exit 1; }
	read -r _ _ tail _ <&"${server[0]}"
}

# Each command scans several times in that second, far more often than in a long run.
compare() {
	local work=$1 alone=() watched=() ratio
	shift
	for _ in 1 2 3 4 5; do
		tail_during true
		alone+=("$tail")
		tail_during "$@"
		watched+=("$tail")
	done
	ratio=$(calc "$(median "${watched[@]}") / $(median "${alone[@]}")")
	row "mmap's 99.9th percentile, $gib GiB, $work" "${ratio}x" "at most 3x alone" "$ratio <= 3" \
		"$(median "${watched[@]}") us, $(median "${alone[@]}") us"
}

repeat_for_a_second() {
	local end=$((${EPOCHREALTIME/./} + 1000000))
	while ((${EPOCHREALTIME/./} < end)); do
		"$@"
	done
}

part_record() {
	compare record "$MEMTYPE" record -p "$pid" --duration 1s -o "$BENCH_DIR/latency.data"
}

part_usage() {
	compare usage repeat_for_a_second "$MEMTYPE" usage -p "$pid"
}

part_export() {
	compare export "$MEMTYPE" export -p "$pid" --once --duration 1s
}

part_top() {
	compare top "$MEMTYPE" top -p "$pid" -b -d 500ms -n 2
}

run_parts record usage top export
