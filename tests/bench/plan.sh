#!/bin/bash
# plan on 5 M and 50 M samples, beside perf report on the same file.
# shellcheck source=tests/bench/lib.sh
source "${BASH_SOURCE%/*}/lib.sh"

# bench_plan MILLIONS_OF_SAMPLES MILLIONS_OF_PAGES
bench_plan() {
	local file=$BENCH_DIR/plan-$1.data work="plan, $1 M samples over $2 M pages"
	local ours our_peak samples pages ratio bytes

	# Uniform is the worst case: every page is touched, and none stays in the CPU's cache.
	"$BUILD/tools/stream_recording" "$file" shape=uniform samples="${1}000000" pages="${2}000000"
	measure "$MEMTYPE" plan -i "$file" --format json
	ours=$cpu our_peak=$peak
	samples=$(jq .samples "$BENCH_DIR/stdout")
	agree "the size for 90%, in hundredths of all pages" \
		"$(jq ".fast.bytes / 4096 / ${2}0000 | round" "$BENCH_DIR/stdout")" 90
	pages=$("$MEMTYPE" plan -i "$file" --granule 4K --format json | jq '.sampled_bytes / 4096')
	RUNS=1 measure perf report -f -i "$file" --sort comm --stdio -n
	agree samples "$samples" "$(awk '$3 == "stream" { print $2 }' "$BENCH_DIR/stdout")"
	ratio=$(calc "$cpu / $ours")
	bytes=$(calc "$our_peak * 1024 / $pages")
	row "$work" "${ratio}x" "as fast as perf report" "$ratio >= 1" "$ours s against $cpu s"
	row "  its peak memory, for each page" "$bytes B" "less than perf in all" "$our_peak < $peak" \
		"$our_peak KiB against $peak KiB"
	rm "$file"
}

part_small() {
	bench_plan 5 1
}

part_large() {
	RUNS=1 bench_plan 50 10
}

run_parts small large
