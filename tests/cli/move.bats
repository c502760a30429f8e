#!/usr/bin/env bats
# What move refuses before it looks at any process. tests/guest/move.bats moves pages.

load ../helpers

@test "a recording of another boot moves nothing" {
	need_root
	"$BUILD/tools/server_recording" server.data
	run -1 "$MEMTYPE" move -i server.data --apply
	[[ $output == *'not of this boot'* && ! -e memtype.journal ]]
}

@test "--undo refuses what is no journal, or one of another boot" {
	echo 'some notes' >notes
	run -1 "$MEMTYPE" move --undo notes
	[[ $output == *'notes: it is not a journal'* ]]
	printf '%s\n' 'memtype journal 1' 'boot another' end >journal
	run -1 "$MEMTYPE" move --undo journal
	[[ $output == *'another boot'* ]]
}

@test "wrong usage" {
	run -2 "$MEMTYPE" move --undo journal --fast 1G
	run -2 "$MEMTYPE" move --rate 100
	run -2 "$MEMTYPE" move --sysroot /
	run -2 "$MEMTYPE" move --apply --format csv --table nonsense
}
