#!/bin/bash
# What recording costs, against perf record.
# shellcheck source=tests/bench/lib.sh
source "$(dirname "$0")/lib.sh"

file=$BENCH_DIR/record.data
perf_record=(perf record -q -B --no-bpf-event -o "$file")
trap 'rm -f "$file" "$file.old"' EXIT

RUNS=9 measure "${perf_record[@]}" -- true
theirs=$wall
RUNS=9 measure "$MEMTYPE" record -o "$file" -- true
ratio=$(calc "$theirs / $wall")
row "record -- true" "${ratio}x" "5x faster than perf" "$ratio >= 5" "$wall s, $theirs s"

# during_storm FAULTS RECORDER...: attaches, so that $cpu is the recorder's own. Sets $samples and
# $lost, and $cost to the CPU seconds for each million samples.
during_storm() {
	rm -f "$file"
	sh -c 'sleep 2; exec "$@"' sh "$BUILD/workloads/fault_storm" "$1" >/dev/null &
	RUNS=1 measure "${@:2}" -p $!
	wait
	read -r samples lost < <("$MEMTYPE" info -i "$file" --format json | jq -r '"\(.samples) \(.lost)"')
	cost=$(calc "$cpu / $samples * 1e6")
}

# One storm's cost varies by half from run to run, so the least of three is taken.
least_of_three() {
	local least=1000 all_lost=0
	for _ in 1 2 3; do
		during_storm "$@"
		least=$(calc "$cost < $least ? $cost : $least") all_lost=$((all_lost + lost))
	done
	cost=$least events=$((samples + lost)) lost=$all_lost
}

fault_storm() {
	least_of_three "$1" "${perf_record[@]}" -d --phys-data -c 1 -e minor-faults,major-faults
	local theirs=$cost their_events=$events their_lost=$lost ratio
	least_of_three "$1" "$MEMTYPE" record --source faults -o "$file"
	agree "thousands of faults" $((events / 1000)) $((their_events / 1000))
	ratio=$(calc "$cost / $theirs")
	row "recorder CPU a sample, $(($1 / 1000000)) M faults" "${ratio}x" "half of perf's" "$ratio <= 0.5" \
		"$cost s, $theirs s a million"
	row "  lost" "$lost" none "$lost == 0" "perf lost $their_lost"
}

fault_storm 2000000
during_storm 1000000 "$MEMTYPE" record --source faults --kmem -o "$file"
row "  lost in a kmem storm" "$lost" none "$lost == 0" "$samples samples, $cost s a million"
if ((BENCH_LARGE)); then
	fault_storm 20000000
fi
