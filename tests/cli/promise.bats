# Earlier releases' commands, options, exit codes, keys, columns and metrics keep working.
load ../helpers

COMPARE=$TOP/tests/promise/compare.py

# is_noticed COMMAND SED_SCRIPT MESSAGE: the comparison fails if memtype's output is edited so.
is_noticed() {
	printf '#!/bin/bash\nset -o pipefail\n%q "$@" | sed -E %q\n' "$PLAIN_MEMTYPE" "$2" >edited
	chmod +x edited
	run -1 "$COMPARE" check edited "$1"
	[[ $output == *"$3"* ]]
}

@test "every reading command gives the results of earlier releases on every fixture" {
	"$COMPARE" check "$MEMTYPE"
}

@test "the comparison notices a lost key, column, metric or option, and a changed value" {
	is_noticed map 's/"depth"/"level"/' 'regions.depth: the key is gone'
	is_noticed map 's/"depth": 1/"depth": 2/' 'regions.depth: was 1, is 2'
	is_noticed map '1s/^region,/new,region,/' 'does not begin with'
	is_noticed map 's/--iomem/--map/' '--iomem: the option is gone'
	is_noticed export 's/memtype_throttles/memtype_pauses/' 'memtype_throttles is gone'
	is_noticed kmem 's/"code": "/&new_/' 'is gone'
	sed 's/"moved_bytes"/"moved"/' "$FIXTURES/release2/live/move-apply.json" >today.json
	run -1 "$COMPARE" shape "$FIXTURES/release2/live/move-apply.json" today.json
	[[ $output == *'moved_bytes: the key is gone'* ]]
}

@test "every kind of payload that release 2 wrote is in some fixture" {
	for file in "$FIXTURES"/{v1,release2}/*.data; do
		"$MEMTYPE" info -i "$file" --format json
	done | jq --slurp '[.[].payloads[].kind]' >kinds.json
	json_is '["machine", "session", "end", "note", "tracing_data", "kernel_symbols", "kernel_layout",
		"kernel_counters", "counters", "mappings", "residency", "timer", "cpu_time", "tiering",
		"working_set", "memory_speed", "allocations", "page_cache"] - . == []' kinds.json
}

@test "move --undo reads release 2's journal to its end" {
	run -1 "$MEMTYPE" move --undo "$FIXTURES/release2/heap.journal"
	[[ $output == *'of another boot'* ]]
	sed "s/^boot .*/boot $(</proc/sys/kernel/random/boot_id)/" "$FIXTURES/release2/heap.journal" >journal
	run -1 "$MEMTYPE" move --undo journal
	[[ $output == *'process 180 (checked_heap) has ended'* ]]
	sed -i '$d' journal
	run -1 "$MEMTYPE" move --undo journal
	[[ $output == *'cut short or damaged'* ]]
}
