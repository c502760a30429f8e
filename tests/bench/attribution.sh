#!/bin/bash
# report --by process,mapping,symbol, beside perf report with the same keys; and very large tables.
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

part_symbols() {
	compare "report --by process,mapping,symbol, 5 M" 5000000 16
	((BENCH_LARGE == 0)) || compare "  with 50 M samples" 50000000 16
}

part_processes() {
	compare "the same with 10,000 processes" 5000000 10000
}

# Three samples a page reach 95% of them.
part_pages() {
	local file=$BENCH_DIR/pages.data pages bytes
	"$BUILD/tools/stream_recording" "$file" shape=uniform samples=30000000 pages=10530000
	RUNS=1 measure "$MEMTYPE" report -i "$file" --by page --limit 30 --format json
	agree samples "$(jq '.events[0] | [.rows[], .omitted | .samples] | add' "$BENCH_DIR/stdout")" 30000000
	pages=$(jq '.events[0].omitted_rows + 30' "$BENCH_DIR/stdout")
	bytes=$(calc "$peak * 1024 / $pages")
	row "report --by page, 10 M pages, memory for each" "$bytes B" "under 64 B" "$bytes < 64" \
		"$pages pages, $((peak / 1024)) MiB, $cpu s"
	rm "$file"
}

part_table() {
	local file=$BENCH_DIR/table.data csv half ratio
	local report=("$MEMTYPE" report -i "$file" --by page --limit)
	"$BUILD/tools/stream_recording" "$file" shape=uniform samples=200000 pages=50000
	measure "${report[@]}" 40000 --format csv
	csv=$cpu
	measure "${report[@]}" 20000
	half=$cpu
	measure "${report[@]}" 40000
	agree rows "$(grep -c 0x "$BENCH_DIR/stdout")" 40000
	ratio=$(calc "$cpu / $csv")
	row "a text table of 40,000 rows" "${ratio}x" "at most 5x its CSV" "$ratio <= 5" "$cpu s, $csv s"
	ratio=$(calc "$cpu / $half")
	row "  against 20,000 rows" "${ratio}x" "linear: at most 2.2x" "$ratio <= 2.2" "$cpu s, $half s"
	rm "$file"
}

run_parts symbols processes pages table
