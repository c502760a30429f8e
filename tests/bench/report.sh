#!/bin/bash
# report by type, against the bare walk over the record headers and against perf.
# shellcheck source=tests/bench/lib.sh
source "$(dirname "$0")/lib.sh"

file=$BENCH_DIR/loads.data
trap 'rm -f "$file"' EXIT

# against_walk WORK SAMPLES RANGES CPUS: leaves our figures in $cpu and $peak.
against_walk() {
	local walk ratio
	persistent=$("$BUILD/tools/make_loads" "$file" "${@:2}")
	RUNS=7 measure "$BUILD/workloads/header_walk" "$file"
	walk=$cpu
	agree samples "$(<"$BENCH_DIR/stdout")" "$2"
	RUNS=7 measure "$MEMTYPE" report -i "$file"
	agree "persistent memory" "$(awk '/^Persistent Memory/ { print $3 }' "$BENCH_DIR/stdout")" "$persistent"
	ratio=$(calc "$cpu / $walk")
	row "report, $1" "${ratio}x" "at most ${MOST:-1.7}x header walk" "$ratio <= ${MOST:-1.7}" "$cpu s, $walk s"
	row "  its peak memory" "$(calc "$peak / 1024") MiB" "at most 32 MiB" "$peak <= 32 * 1024"
}

part_types() {
	local ours
	against_walk "5 M samples" 5000000 8 2
	ours=$cpu
	RUNS=1 measure perf report -i "$file" --stdio --sort comm
	row "  against perf report --sort comm" "$(calc "$cpu / $ours")x" faster "$cpu > $ours" "$cpu s, $((peak / 1024)) MiB"
	# Persistent memory is every other 16 GiB, so the ninth hex digit from the right tells.
	agree "perf's addresses" "$(perf script -i "$file" -F phys_addr | grep -cE '[0-38-b][0-9a-f]{8} *$')" "$persistent"
	((BENCH_LARGE == 0)) || against_walk "50 M samples" 50000000 8 2
}

part_cpus() {
	against_walk "5 M samples, 512 CPUs" 5000000 8 512
}

part_ranges() {
	MOST=3 against_walk "5 M samples on all of 10,000 ranges" 5000000 10000 2
}

run_parts types cpus ranges
