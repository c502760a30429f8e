# The heap is 16 MiB, or 4,096 pages, of which all but the first MiB are idle.
load ../helpers

@test "pages that NUMA balancing has marked move like any others" {
	grep -w N0=4096 placement
	json_is '.moved_bytes >= 15 * 1048576 and .failed_bytes == 0' move.json
	[[ $(<contents) == intact ]]
}
