#!/bin/bash
# The timer source, on a loop that makes a quarter of its loads from persistent memory, and on
# SQLite with its database there.

profile() {
	"$MEMTYPE" run --source timer -F 199 --format json "${@:2}" >"$1.json" 2>"$1.log"
}

# By attaching, so that the program's start, which is slow under emulation, is left out.
profile_loop() {
	local loop
	read -r _ < <(exec "$BUILD/workloads/split" "$2" 3:1 300 "$3")
	loop=$!
	profile "$1" -p "$loop" --duration 1.5s
	kill "$loop"
	wait "$loop"
}

profile_loop fsdax random /mnt/pmem/timer
profile_loop devdax stream /dev/dax1.0
profile_loop kmem mixed 1

sqlite3 /mnt/pmem/timer.db 'CREATE TABLE t AS SELECT zeroblob(3900) b FROM generate_series(1, 2000)'
scan=$(printf "SELECT count(*) FROM t WHERE b > x'01';%.0s" {1..12})
profile read -- sqlite3 /mnt/pmem/timer.db "$scan"
profile mmap -- sqlite3 /mnt/pmem/timer.db 'PRAGMA mmap_size = 100000000' "$scan" "$scan" "$scan" "$scan"
rm /mnt/pmem/timer /mnt/pmem/timer.db
