#!/bin/bash
# What recording costs, against perf record.
# shellcheck source=tests/bench/lib.sh
source "$(dirname "$0")/lib.sh"

file=$BENCH_DIR/record.data
perf_record=(perf record -q -B --no-bpf-event -o "$file")
trap 'rm -f "$file" "$file.old"' EXIT

part_start() {
	local theirs ratio
	RUNS=5 measure "${perf_record[@]}" -- true
	theirs=$wall
	RUNS=9 measure "$MEMTYPE" record -o "$file" -- true
	ratio=$(calc "$theirs / $wall")
	row "record -- true" "${ratio}x" "5x faster than perf" "$ratio >= 5" "$wall s, $theirs s"
}

# during_storm FAULTS RECORDER...: attaches, so that $cpu is the recorder's own. Sets $samples and
# $lost, and $cost to the CPU seconds for each million samples.
during_storm() {
	rm -f "$file"
	sh -c 'sleep 1; exec "$@"' sh "$BUILD/workloads/fault_storm" "$1" >/dev/null &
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

part_faults() {
	fault_storm 2000000
	((BENCH_LARGE == 0)) || fault_storm 20000000
}

part_kmem() {
	during_storm 1000000 "$MEMTYPE" record --source faults --kmem -o "$file"
	row "lost in a kmem storm" "$lost" none "$lost == 0" "$samples samples, $cost s a million"
}

# The loop runs for 2 s, so the start of the storm, which is followed in full, weighs in.
part_mmap() {
	local loop=("$BUILD/workloads/mapping_calls" 0 2 0) alone recorded slowdowns=() slower hourly
	for _ in {1..9}; do
		read -r alone _ < <("${loop[@]}")
		read -r recorded _ <<<"$("$MEMTYPE" record -o "$file" -- "${loop[@]}" 2>/dev/null)"
		slowdowns+=("$(calc "100 * ($alone / $recorded - 1)")")
	done
	slower=$(median "${slowdowns[@]}")
	row "a loop of mmap and munmap, slowdown" "$slower%" "under 5%" "$slower < 5" "median of 9 pairs: ${slowdowns[*]}"
	hourly=$(calc "$(stat -c %s "$file") / 2 * 3600 / 2^30")
	row "  its file, at the rate of those 2 s" "$hourly GiB/h" "under 1 GiB an hour" "$hourly < 1"
}

# beside RECORD_OPTION...: prints the times of cheap_calls while another process is recorded.
beside() {
	rm -f "$file"
	"$MEMTYPE" record -q -o "$file" -p "$target" "$@" -- "$BUILD/workloads/cheap_calls"
	sleep 0.5 # memtype-closing holds the tracepoints for a moment
}

part_bystander() {
	local target call map page alone_call alone_map alone_page slower
	local calls=() maps=() pages=() traced=() by_perf=() plan_maps=() plan_pages=()
	"$BUILD/workloads/sized_heap" even 64 0 900 >/dev/null &
	target=$!
	for _ in {1..7}; do
		read -r alone_call alone_map alone_page < <("$BUILD/workloads/cheap_calls")
		read -r call map page <<<"$(beside)"
		calls+=("$(calc "100 * ($call / $alone_call - 1)")") maps+=("$(calc "100 * ($map / $alone_map - 1)")")
		pages+=("$(calc "100 * ($page / $alone_page - 1)")")
		read -r _ map page <<<"$(beside --plan)"
		plan_maps+=("$(calc "100 * ($map / $alone_map - 1)")") plan_pages+=("$(calc "100 * ($page / $alone_page - 1)")")
		read -r _ map _ < <(perf record -q -d -F 41 -o "$file" -p $target -- "$BUILD/workloads/cheap_calls")
		by_perf+=("$(calc "100 * ($map / $alone_map - 1)")")
		read -r call _ <<<"$(beside --remaps)"
		traced+=("$(calc "100 * ($call / $alone_call - 1)")")
	done
	kill $target
	slower=$(median "${calls[@]}")
	row "a bystander's getppid beside record -p, slowdown" "$slower%" "under 5%" "$slower < 5" "median of 7 pairs: ${calls[*]}"
	slower=$(median "${maps[@]}")
	row "  its mmap and munmap" "$slower%" "under 5%" "$slower < 5" "${maps[*]}; $(median "${by_perf[@]}")% beside perf record -d"
	slower=$(median "${pages[@]}")
	row "  its read of a cached page" "$slower%" "under 5%" "$slower < 5" "${pages[*]}"
	row "  its mmap and munmap under --plan" "$(median "${plan_maps[@]}")%" stated 1 "${plan_maps[*]}"
	row "  its read under --plan" "$(median "${plan_pages[@]}")%" stated 1 "${plan_pages[*]}"
	slower=$(median "${traced[@]}")
	row "  its getppid under --remaps, as a control" "$slower%" "over 5%" "$slower > 5" "${traced[*]}"
}

run_parts start faults kmem mmap bystander
