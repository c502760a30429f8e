#!/bin/bash
# report --by process,mapping,symbol, beside perf report with the same keys.
# shellcheck source=tests/bench/lib.sh
source "$(dirname "$0")/lib.sh"

# The answers are compared by process and symbol, since perf names mappings in another way.
ours_by_symbol() {
	"$MEMTYPE" report -i "$1" --by process,mapping,symbol --format json |
		jq -r '.events[0].rows[] | "\(.pid) \(.symbol) \(.samples)"'
}

digest() {
	awk '{ count[$1 " " $2] += $3 } END { for (key in count) print key, count[key] }' | sort | md5sum
}

compare() {
	local work=$1 file=$BENCH_DIR/attribution.data ours ours_peak ratio
	"$BUILD/tools/make_attribution_input" "$file" "$2" "$3"
	measure "$MEMTYPE" report -i "$file" --by process,mapping,symbol
	ours=$cpu ours_peak=$peak
	RUNS=1 measure perf report -i "$file" --stdio --mem-mode -F sample,pid,dso_daddr,sym -s pid,dso_daddr,sym -t '|'
	agree "$work" "$(ours_by_symbol "$file" | digest)" \
		"$(awk -F '|' '!/^#/ && NF >= 4 { sub(/^\[.\] */, "", $4); print $2 + 0, $4, $1 + 0 }' "$BENCH_DIR/stdout" | digest)"
	ratio=$(calc "$cpu / $ours")
	row "$work" "${ratio}x" "5x faster than perf" "$ratio >= 5" \
		"$ours s and $((ours_peak / 1024)) MiB; perf $cpu s and $((peak / 1024)) MiB"
	rm "$file"
}

compare "report --by process,mapping,symbol, 5 M" 5000000 16
compare "  with 10,000 processes" 5000000 10000
((BENCH_LARGE == 0)) || compare "  with 50 M samples" 50000000 16
