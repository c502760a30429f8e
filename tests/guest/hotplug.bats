load ../helpers

@test "samples after memory is reconfigured are binned by the new map" {
	run -0 "$MEMTYPE" report -i reconfigured.data --format json
	json_is '[.events[0].regions[] | select(.own_samples > 0) | [.region, .mode, .samples]] == [["dax1.0", "devdax", 100]]'
	json_is '[.events[1].regions[] | select(.mode == "kmem" and .start >= "0x120000000") | .page_bytes] | add >= 100 * 1048576'
	json_is '.notes | any(.text | contains("map changed"))'
}

@test "a CPU that goes offline keeps its samples, and is named" {
	run -0 "$MEMTYPE" report -i offline.data --format json
	json_is '.complete and .events[0].samples == 30 and (.notes | any(.text | contains("CPU 1 went offline")))'
}

@test "the recorder stops before the disk is full, and leaves a whole file that says why" {
	[[ $(<full.status) == 0 ]]
	grep 'The recording ended after .* of its file system free' full.log
	run -0 "$MEMTYPE" report -i full.data --format json
	json_is '.complete and (.notes | any(.text | contains("of its file system free")))'
	json_is '.events[0].samples > 4000'
}
