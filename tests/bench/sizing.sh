#!/bin/bash
# What a live plan costs: the longest pause of its target, and the recorder's CPU time.
# shellcheck source=tests/bench/lib.sh
source "${BASH_SOURCE%/*}/lib.sh"

file=$BENCH_DIR/sizing.data
trap 'rm -f "$file"*' EXIT

# bench_pause GIB: the target's CPU time is too little for a plan, so this only records.
bench_pause() {
	local pid alone watched
	coproc server { exec "$BUILD/workloads/mapping_calls" $(($1 * 1024)) 16 200; }
	read -r pid <&"${server[0]}"
	echo >&"${server[1]}"
	read -r _ _ _ alone <&"${server[0]}"
	echo >&"${server[1]}"
	"$MEMTYPE" record --plan -p "$pid" --duration 15 -o "$file" 2>"$BENCH_DIR/stderr"
	read -r _ _ _ watched <&"${server[0]}"
	kill "$pid"
	wait "$pid" || true
	row "longest pause under a plan, $1 GiB" "$watched ms" "under 150 ms" "$watched < 150" "$alone ms alone"
}

part_pause() {
	bench_pause 1
	bench_pause 14
}

# Prints the recorder's share of a core in percent, start-up included.
record_pool() {
	local ready pool
	exec {ready}< <(exec setsid nice -n 19 "$BUILD/workloads/known_use" pool 256 128 500)
	pool=$!
	read -r _ <&"$ready"
	"$MEMTYPE" record --plan -p $pool --duration 30 -o "$file" 2>"$BENCH_DIR/stderr"
	kill -- -$pool
	"$MEMTYPE" info -i "$file" --format json | jq '.recording | 1000 * .recorder_cpu_seconds / .duration | round / 10'
}

part_processes() {
	local percent shares=("$(record_pool)" "$(record_pool)" "$(record_pool)")
	percent=$(median "${shares[@]}")
	row "the recorder under a plan of 500 processes" "$percent%" "under 5% of a core" "$percent < 5" "${shares[*]}"
}

run_parts pause processes
