#!/bin/bash
# What "record --plan" costs a busy Redis, beside the same server left alone.
# shellcheck source=tests/bench/lib.sh
source "$(dirname "$0")/lib.sh"

KEYS=1000000
SECONDS_EACH=${SECONDS_EACH:-30}
PAIRS=${PAIRS:-5}
# Left to the scheduler, server and client share a core in some runs and not in others.
mapfile -t cpus < <(lscpu --online --parse=cpu | grep -v '^#')
folder=$(mktemp -d)
socket=$folder/socket
taskset -c "${cpus[0]}" redis-server --port 0 --unixsocket "$socket" --save '' --dir "$folder" >/dev/null &
server=$!
trap 'kill $server; wait; rm -r "$folder"' EXIT
until redis-cli -s "$socket" ping &>/dev/null; do
	kill -0 $server
	sleep 0.1
done
# The keys are named as redis-benchmark names them.
awk -v keys=$KEYS 'BEGIN { for (i = 0; i < keys; i++) printf "SETRANGE key:%012d 899 x\n", i }' |
	redis-cli -s "$socket" --pipe >/dev/null

# load REQUESTS [CLIENTS CPU]: sets $rate, and $tail to the 99.9th percentile in milliseconds.
load() {
	taskset -c "${3:-${cpus[-1]}}" redis-benchmark -s "$socket" -t get -r $KEYS -n "$1" -c "${2:-16}" --precision 3 |
		tr '\r' '\n' >"$folder/result"
	rate=$(awk '/throughput summary/ { print $3 }' "$folder/result")
	tail=$(awk '/% <= / && $1 + 0 >= 99.9 { print $3; exit }' "$folder/result")
}

part_plan() {
	local requests recorder alone alone_tails=() tails=() losses=() costs=() lost
	load 200000
	requests=$(awk "BEGIN { printf \"%d\", $rate * $SECONDS_EACH }")
	for _ in $(seq "$PAIRS"); do
		load "$requests"
		alone=$rate
		alone_tails+=("$tail")
		"$MEMTYPE" record --plan -p $server -o "$folder/data" 2>"$BENCH_DIR/stderr" &
		recorder=$!
		load "$requests"
		kill $recorder
		wait $recorder
		tails+=("$tail")
		losses+=("$(calc "100 * (1 - $rate / $alone)")")
		costs+=("$("$MEMTYPE" info -i "$folder/data" --format json | jq .recording.recorder_cpu_seconds)")
	done
	agree misses "$(redis-cli -s "$socket" info stats | tr -d '\r' | sed -n 's/^keyspace_misses://p')" 0
	lost=$(median "${losses[@]}")
	row "record --plan, Redis of 1 GiB, throughput lost" "$lost%" "under 3%" "$lost < 3" \
		"$PAIRS pairs of $SECONDS_EACH s: ${losses[*]}; the recorder's CPU $(median "${costs[@]}") s"
	row "  its 99.9th percentile" "$(median "${tails[@]}") ms" stated 1 "alone $(median "${alone_tails[@]}") ms"
}

# One client on the server's core makes two context switches for each request: the worst case.
bench_switches() {
	local alone recorder losses=()
	for _ in {1..9}; do
		load 30000 1 "${cpus[0]}"
		alone=$rate
		"$MEMTYPE" record -q "$@" -p $server -o "$folder/data" 2>"$BENCH_DIR/stderr" &
		recorder=$!
		sleep 1.5
		load 30000 1 "${cpus[0]}"
		kill $recorder
		wait $recorder
		losses+=("$(calc "100 * (1 - $rate / $alone)")")
	done
	row "record${*:+ $*}, Redis with one client, throughput lost" "$(median "${losses[@]}")%" stated 1 "${losses[*]}"
}

part_switches() {
	bench_switches --plan
	bench_switches
}

run_parts plan switches
