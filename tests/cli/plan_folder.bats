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
	echo 'not a recording' >series/notes
	"$MEMTYPE" plan -i series --format json | cmp - by-name
}

@test "a folder with no recording is refused" {
	mkdir empty
	run -1 "$MEMTYPE" plan -i empty
	[[ $output == *'the folder empty holds no recording'* ]]
}
