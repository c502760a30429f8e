#!/bin/bash
# "usage" beside a bare loop that reads the same pagemap ranges.
# shellcheck source=tests/bench/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=tests/resident.bash
source "$TOP/tests/resident.bash"
trap release EXIT
RUNS=${RUNS:-7}

# time_both ITEM: sets $limit and $cpu.
time_both() {
	local present
	hold "$1"
	measure "$BUILD/workloads/read_pagemap" "$held"
	limit=$cpu
	present=$(<"$BENCH_DIR/stdout")
	measure "$MEMTYPE" usage -p "$held" --format json
	agree "$1" "$(jq '[.mappings[].resident_bytes] | add' "$BENCH_DIR/stdout")" "$present"
	release
}

# The target is for 16 GiB. At an eighth of that, starting up weighs eight times as much, so the
# small run is judged on what each program takes beyond its time for a tiny process.
compare() {
	local whole ratio work="usage, 16 GiB in $2 pages"
	time_both "$1:$((BENCH_LARGE ? 16384 : 2048))"
	whole=$(calc "$cpu / $limit")
	ratio=$whole
	if ((!BENCH_LARGE)); then
		work="usage, 2 GiB in $2 pages, less start-up"
		ratio=$(calc "($cpu - $tiny_cpu) / ($limit - $tiny_limit)")
	fi
	row "$work" "${ratio}x" "<= 2x reading pagemap" "$ratio <= 2" \
		"in all ${whole}x: $cpu s and $limit s of CPU; $wall s of wall time, $peak KiB"
}

part_pages() {
	time_both anon:1
	tiny_cpu=$cpu tiny_limit=$limit
	compare anon small
	compare thp huge
}

part_reservation() {
	local plain added
	hold anon:16
	measure "$MEMTYPE" usage -p "$held"
	plain=$wall
	release
	hold anon:16 reserve:1048576
	measure "$MEMTYPE" usage -p "$held"
	added=$(calc "$wall - $plain")
	row "usage with an untouched 1 TiB reservation" "$added s" "adds < 1 s" "$added < 1"
	release
}

# Forked children share the memory, so this machine's few GiB make ten times the scan limit.
part_sampling() {
	local forks exact exact_cpu error stated
	mapfile -t forks < <(yes fork | head -n 159)
	hold patchy:8192 anon:4000 "${forks[@]}"
	RUNS=1 measure "$MEMTYPE" usage -p "$held" --scan-limit 1T --format json
	exact=$(jq .resident_bytes "$BENCH_DIR/stdout") exact_cpu=$cpu
	RUNS=1 measure "$MEMTYPE" usage -p "$held" --format json
	error=$(jq "(.resident_bytes / $exact - 1) * 100 | fabs" "$BENCH_DIR/stdout")
	stated=$(jq ".sampling_error_bytes / $exact * 100" "$BENCH_DIR/stdout")
	row "usage, 160 processes that share 4 GiB, error" "$(calc "$error")%" "at most its stated $(calc "$stated")%" "$error <= $stated" \
		"$cpu s of CPU in $wall s, $((peak / 1024)) MiB; read whole, $exact_cpu s"
	release
}

run_parts pages reservation sampling
