# The heap is 16 MiB, or 4,096 pages, of which all but the first MiB are idle.
load ../helpers

@test "pages that NUMA balancing has marked move like any others" {
	grep -w N1=4096 out.placement
	grep -w N0=4096 back.placement
	json_is '.moved_bytes >= 15 * 1048576 and .failed_bytes == 0' back.json
	[[ $(<contents) == intact ]]
}
