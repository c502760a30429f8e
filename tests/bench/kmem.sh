#!/bin/bash
# kmem stat beside perf kmem, on recordings of about 5 M slab events and 5 M page events.
# shellcheck source=tests/bench/lib.sh
source "$(dirname "$0")/lib.sh"

file=$BENCH_DIR/kmem.data
trap 'rm -f "$file"' EXIT

# record ALLOCATOR MODE ROUNDS
record() {
	rm -f "$file"
	"$MEMTYPE" kmem record "--$1" --no-all-cpus -o "$file" -- \
		"$BUILD/workloads/kernel_memory" "$2" "$3" 2>"$BENCH_DIR/stderr"
}

# compare ALLOCATOR MODE ROUNDS TIMES_FASTER OUR_FIGURE PERF_LABEL
compare() {
	local allocator=$1 target=$4 ours theirs our_cpu our_peak ratio
	record "$allocator" "$2" "$3"
	measure "$MEMTYPE" kmem stat "--$allocator" --caller -i "$file" --format json
	ours=$(jq ".$allocator.$5" "$BENCH_DIR/stdout")
	our_cpu=$cpu our_peak=$peak
	LC_ALL=C measure perf kmem "--$allocator" --caller -i "$file" stat
	theirs=$(sed -n "s/^$6 *: *\([0-9]*\).*/\1/p" "$BENCH_DIR/stdout")
	agree "$6" "$ours" "$theirs"
	ratio=$(calc "$cpu / $our_cpu")
	row "kmem stat --$allocator --caller, times faster" "$ratio" "at least $target" \
		"$ratio >= $target" "$our_cpu s against $cpu s"
	ratio=$(calc "$our_peak / $peak")
	row "  its share of perf's memory" "$ratio" "at most 0.1" "$ratio <= 0.1" \
		"$((our_peak / 1024)) MiB against $((peak / 1024)) MiB"
	[[ $BENCH_LARGE == 1 ]] || return 0

	record "$allocator" "$2" $(($3 * 10))
	# The first runs pay the kernel for filling the page cache, two of them at 6 GiB.
	RUNS=5 measure "$MEMTYPE" kmem stat "--$allocator" --caller -i "$file" --format json
	ratio=$(calc "$cpu / $our_cpu")
	row "  at ten times the size, its time" "$ratio" "at most 12" "$ratio <= 12" "$cpu s"
	ratio=$(calc "$peak / $our_peak")
	row "  and its memory" "$ratio" "at most 2" "$ratio <= 2" "$((peak / 1024)) MiB"
}

compare slab storm 115000 5 bytes.allocated "Total bytes allocated"
compare page refill 600 10 counts.allocations "Total allocation requests"
