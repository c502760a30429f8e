#!/bin/bash
# kmem stat beside perf kmem, on recordings of about 5 M slab events and 5 M page events,
# and on a short one.
# shellcheck source=tests/bench/lib.sh
source "$(dirname "$0")/lib.sh"

file=$BENCH_DIR/kmem.data
trap 'rm -f "$file"' EXIT
one_core=(taskset -c "$(awk '$1 == "Cpus_allowed_list:" { print $2 + 0 }' /proc/self/status)")

# record ALLOCATOR MODE ROUNDS
record() {
	rm -f "$file"
	"$MEMTYPE" kmem record "--$1" --no-all-cpus -o "$file" -- \
		"$BUILD/workloads/kernel_memory" "$2" "$3" 2>"$BENCH_DIR/stderr"
}

lowest() {
	printf '%s\n' "$@" | sort -g | head -1
}

# compare ALLOCATOR MODE ROUNDS TIMES_FASTER OUR_FIGURE PERF_LABEL
compare() {
	local allocator=$1 target=$4 ours theirs our_cpu our_wall our_peak two_wall ratio one=() two=()
	local stat=("$MEMTYPE" kmem stat "--$allocator" --caller -i "$file" --format json)
	record "$allocator" "$2" "$3"
	# The recorder bypasses the page cache, so these runs fill it.
	measure "${stat[@]}"
	ours=$(jq ".$allocator.$5" "$BENCH_DIR/stdout")
	our_peak=$peak

	# The target holds for every run, so single runs are paired and none is dropped.
	for _ in $(seq "${PAIRS:-5}"); do
		RUNS=1 measure "${stat[@]}"
		two_wall=$wall
		RUNS=1 measure "${one_core[@]}" "${stat[@]}"
		our_cpu=$cpu our_wall=$wall
		RUNS=1 LC_ALL=C measure "${one_core[@]}" perf kmem "--$allocator" --caller -i "$file" stat
		one+=("$(calc "$cpu / $our_cpu")") two+=("$(calc "$wall / $two_wall")")
	done
	theirs=$(sed -n "s/^$6 *: *\([0-9]*\).*/\1/p" "$BENCH_DIR/stdout")
	agree "$6" "$ours" "$theirs"
	ratio=$(lowest "${one[@]}")
	row "kmem stat --$allocator --caller, one core, times faster" "$ratio" "at least $target" \
		"$ratio >= $target" "the worst of ${one[*]}; last $our_cpu s against $cpu s"
	ratio=$(median "${two[@]}")
	row "  on two cores, by the clock" "$ratio" "more than on one" "$ratio > $(median "${one[@]}")" \
		"the median of ${two[*]}; last $two_wall s against $our_wall s on one"
	ratio=$(calc "$our_peak / $peak")
	row "  its share of perf's memory" "$ratio" "at most 0.1" "$ratio <= 0.1" \
		"$((our_peak / 1024)) MiB against $((peak / 1024)) MiB"
	[[ $BENCH_LARGE == 1 ]] || return 0

	record "$allocator" "$2" $(($3 * 10))
	# The first runs pay the kernel for filling the page cache, two of them at 6 GiB.
	RUNS=5 measure "${one_core[@]}" "${stat[@]}"
	ratio=$(calc "$cpu / $our_cpu")
	row "  at ten times the size, its time" "$ratio" "at most 12" "$ratio <= 12" "$cpu s"
	ratio=$(calc "$peak / $our_peak")
	row "  and its memory" "$ratio" "at most 2" "$ratio <= 2" "$((peak / 1024)) MiB"
}

part_slab() {
	compare slab storm 115000 5 bytes.allocated "Total bytes allocated"
}

# Reading the kernel's symbols, which both programs do, is most of the time for a short recording.
part_short() {
	local ratios=() our_cpu ours
	perf record -q -R -c 1 -o "$file" -e kmem:kmalloc,kmem:kfree,kmem:kmem_cache_alloc,kmem:kmem_cache_free -- \
		bash -c 'for _ in {1..100}; do sleep 0.03; done'
	for _ in $(seq "${PAIRS:-5}"); do
		RUNS=1 measure "${one_core[@]}" "$MEMTYPE" kmem stat --slab --caller -i "$file" --format json
		our_cpu=$cpu ours=$(jq .slab.bytes.allocated "$BENCH_DIR/stdout")
		RUNS=1 LC_ALL=C measure "${one_core[@]}" perf kmem --slab --caller -i "$file" stat
		ratios+=("$(calc "$cpu / $our_cpu")")
	done
	agree "Total bytes allocated" "$ours" "$(sed -n 's/^Total bytes allocated *: *//p' "$BENCH_DIR/stdout")"
	row "kmem stat --slab --caller, 3 s by perf, times faster" "$(lowest "${ratios[@]}")" "more than 1" \
		"$(lowest "${ratios[@]}") > 1" "the worst of ${ratios[*]}; last $our_cpu s against $cpu s"
}

part_page() {
	compare page refill 600 10 counts.allocations "Total allocation requests"
}

run_parts slab short page
