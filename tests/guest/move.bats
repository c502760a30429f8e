# The heap is 64 MiB, or 16,384 pages, and its first 8 MiB are hot. The plan gives it 16 MiB.
load ../helpers

# pages_on NODE NAME: by the kernel's numa_maps, just after that step.
pages_on() {
	local pages
	pages=$(grep -oE "N$1=[0-9]+" "$2.placement" | cut -d= -f2)
	echo "${pages:-0}"
}

status_is() {
	[[ $(<"$1.status") == "$2" ]] || { cat "$1.err" && false; }
}

@test "without --apply it lists the promotion and changes nothing" {
	status_is preview 0
	json_is '(.applied | not) and .moved_bytes == 0 and .promote_bytes > 7000000 and .expected_gain > 0.9' preview.json
	json_is '.moves[0] | .action == "promote" and .from_node == 2 and .to_node == 0' preview.json
	json_is '.next_start[0] | .command == "numactl --preferred=2" and .dram_node == 0' preview.json
	json_is '[.notes[].code] | contains(["move_process_policy"])' preview.json
	(($(pages_on 2 preview) == 16384))
	[[ ! -e preview.wrote ]]
}

@test "--apply brings the hot part to DRAM, and reports what the kernel shows" {
	status_is apply 0
	(($(pages_on 0 apply) >= 1900 && $(pages_on 0 apply) <= 4096))
	json_is ".applied and (.moves[] | select(.end != null and .bytes > 4000000) | .moved_bytes) == $(pages_on 0 apply) * 4096" apply.json
	json_is '.moved_bytes + .failed_bytes == .planned_bytes' apply.json
}

@test "top then sees the loads in DRAM, and the rest resident on the slow tier" {
	json_is '.processes[0].types[] | select(.tier == "dram") | .share >= 0.9' top.json
	json_is ".processes[0].types[] | select(.tier == \"slow\") | .resident_bytes / 4096 - $(pages_on 2 apply) | . >= 0 and . < 1000" top.json
	json_is '.promoted_bytes_per_second == 0 and .demoted_bytes_per_second == 0' top.json
}

@test "--undo puts it back, with its contents intact" {
	status_is undo 0
	(($(pages_on 2 undo) == 16384))
	json_is ".undo and .moved_bytes + .in_place_bytes >= $(pages_on 0 apply) * 4096" undo.json
	[[ $(<promoted.contents) == intact ]]
}

@test "after a kill in mid-move, --undo puts back what had moved" {
	grep -F 'memtype move --undo /tmp/killed.journal' killed.err
	(($(pages_on 0 killed) > 0 && $(pages_on 0 killed) < $(pages_on 0 apply)))
	status_is undo_killed 0
	(($(pages_on 2 undo_killed) == 16384))
	json_is '.in_place_bytes > 0 and .moved_bytes > 0' undo_killed.json
}

@test "a node without room refuses the whole move" {
	status_is full 1
	grep 'nothing was moved: node 0 is too full' full.err
	(($(pages_on 2 full) == 16384))
}

@test "a cpuset without DRAM keeps the pages where they are" {
	json_is '.moved_bytes == 0 and (.held[] | select(.cause == "cpuset").bytes > 7000000)' cpuset.json
	(($(pages_on 2 cpuset) == 16384))
}

@test "a process that has ended, or another with its pid, is refused" {
	status_is ended 1
	grep 'has ended, so nothing was moved' ended.err
	[[ -e pid.reused ]]
	status_is reused 1
	grep 'its pid has been reused' reused.err
	status_is undo_reused 1
	grep 'nothing to put back' undo_reused.err
	(($(pages_on 2 undo_reused) == 16384))
}

@test "a mapping with its own policy is demoted only with --force" {
	json_is '.held[] | select(.cause == "policy").bytes >= 48 * 1048576' bound.json
	(($(pages_on 0 bound) == 16384))
	(($(pages_on 2 forced) >= 12288 && $(pages_on 0 forced) >= 1900))
}

@test "a mapping that has been replaced is left alone" {
	json_is '.failures[] | select(.cause == "mapping_changed").bytes >= 48 * 1048576' undo_replaced.json
	(($(pages_on 2 undo_replaced) == 0))
	json_is '.held[] | select(.cause == "mapping_changed").bytes >= 64 * 1048576' replaced.json
}

@test "move and top keep the keys and columns of release 2" {
	keeps_shape move-preview.json preview.json
	keeps_shape move-preview.csv preview.csv
	keeps_shape move-apply.json apply.json
	keeps_shape move-undo.json undo.json
	keeps_shape top.json top.json
}
