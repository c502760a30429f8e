#!/usr/bin/env bats
# A folder as plan's input.

load ../helpers

@test "a folder stands for its finished recordings, idle ones included" {
	mkdir series
	"$BUILD/tools/stream_recording" series/data.2026010100000000 samples=20000 pages=500
	"$BUILD/tools/stream_recording" series/data.2026010101000000 samples=40000 pages=2000 start=100
	"$BUILD/tools/stream_recording" series/data.2026010102000000 samples=0 start=200
	"$MEMTYPE" plan series/* --format json >by-name
	json_is '.windows | length == 3' by-name
	head -c 5000 series/data.2026010100000000 | tee series/data >series/data.old
	# The recorder writes the size of the data last.
	dd if=/dev/zero of=series/data bs=8 seek=6 count=1 conv=notrunc status=none
	echo 'not a recording' >series/notes
	"$MEMTYPE" plan -i series --format json | cmp - by-name
}

@test "a whole file beside dated ones counts" {
	mkdir series
	"$BUILD/tools/sized_recording" series/memtype.data.2026010100000000
	"$BUILD/tools/sized_recording" series/memtype.data skew=0 start=100
	run -0 --separate-stderr "$MEMTYPE" plan -i series --format json
	json_is '.workload.dram_bytes > 950 * 1048576 and (.summary | contains("the peak is in series/memtype.data."))'
}

@test "a short last file does not make the plan a lower bound, but a long one with no readings does" {
	mkdir series
	"$BUILD/tools/sized_recording" series/data.2026010100000000
	"$MEMTYPE" plan -i series --format json >alone.json
	for last in seconds=0.05 'seconds=5 readings=0'; do
		# shellcheck disable=SC2086 # several words
		"$BUILD/tools/sized_recording" series/data.2026010101000000 start=100 $last
		run -0 --separate-stderr "$MEMTYPE" plan -i series --format json
		json_is ".lower_bound == false and .workload == $(jq .workload alone.json) and .dram == $(jq .dram alone.json)"
		json_is '[.windows[].bytes | type] == ["number", "null"] and any(.notes[]; .code == "window_left_out" and .level == "note")'
	done
	"$BUILD/tools/sized_recording" series/data.2026010101000000 start=100 readings=0
	run -0 --separate-stderr "$MEMTYPE" plan -i series --slowdown 5 --format json
	json_is '.lower_bound and .purchase == null and any(.notes[]; .code == "window_left_out" and .level == "warning")'
}

@test "a folder with no recording is refused" {
	mkdir empty
	run -1 "$MEMTYPE" plan -i empty
	[[ $output == *'the folder empty holds no recording'* ]]
}
