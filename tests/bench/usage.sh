#!/bin/bash
# "usage" beside a bare loop that reads the same pagemap ranges.
# shellcheck source=tests/bench/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=tests/resident.bash
source "$TOP/tests/resident.bash"
trap release EXIT
RUNS=${RUNS:-7}

# compare WORK ITEM
compare() {
	local limit ratio present
	hold "$2"
	measure "$BUILD/workloads/read_pagemap" "$held"
	limit=$cpu
	present=$(<"$BENCH_DIR/stdout")
	measure "$MEMTYPE" usage -p "$held" --format json
	agree "$1" "$(jq '[.mappings[].resident_bytes] | add' "$BENCH_DIR/stdout")" "$present"
	release
	ratio=$(calc "$cpu / $limit")
	row "$1" "${ratio}x" "<= 2x reading pagemap" "$ratio <= 2" "$cpu s and $limit s of CPU; $peak KiB"
}

gib=$((BENCH_LARGE ? 16 : 2))
compare "usage on a $gib GiB process" "anon:$((gib * 1024))"
compare "usage on a $gib GiB process, in huge pages" "thp:$((gib * 1024))"

hold anon:16
measure "$MEMTYPE" usage -p "$held"
plain=$wall
release
hold anon:16 reserve:1048576
measure "$MEMTYPE" usage -p "$held"
added=$(calc "$wall - $plain")
row "usage with an untouched 1 TiB reservation" "$added s" "adds < 1 s" "$added < 1"
