# Each life of the cgroup ran a program of its own name, with 1,000 and then 2,000 faults.
load ../helpers
load ../metrics

START_UP=300 # more faults than the program takes to start
MIB=$((1 << 20))

has_both_lives() {
	perf script -f -i "$1.data" -F comm | tr -d ' ' >"$BATS_TEST_TMPDIR/names"
	between 1000 $((1000 + START_UP)) "$(grep -cx first "$BATS_TEST_TMPDIR/names")"
	between 2000 $((2000 + START_UP)) "$(grep -cx second "$BATS_TEST_TMPDIR/names")"
	run -1 grep -cx stranger "$BATS_TEST_TMPDIR/names"
	run -0 --separate-stderr "$MEMTYPE" report -i "$1.data" --format json
	json_is '.complete and (.notes | any(.code == "cgroup_recreated") and all(.code != "residency_stopped"))'
	json_is '.events[0] | .types | map(.estimate // .samples) | add >= 3000'
}

@test "version 2, by a unit's name" {
	has_both_lives v2
}

@test "version 1, in the perf_event hierarchy" {
	has_both_lives v1
}

@test "version 1, in systemd's own hierarchy" {
	has_both_lives unit
}

@test "export outlives the gap, says so, and measures the new cgroup" {
	[[ $(<export.status) == 0 ]]
	grep 'is gone' export.messages
	check_metrics db.prom
}

@test "pages shared by fork, by shared memory and by KSM count once" {
	# Three processes each map 8 + 2 * 4 + 1 MiB, of 8 + 4 MiB and a page or three.
	# KSM shares a page 256 times at most.
	json_is ".processes | length == 3 and all(.resident_bytes > 8 * $MIB)" shared.json
	json_is "[.mappings[] | select(.start // \"\" | test(\"^0x[48c]0000[0-9a-f]{6}\")) | .counted_bytes] | add |
		. >= 12 * $MIB + 4096 and . <= 12 * $MIB + 3 * 4096" shared.json
	json_is '.resident_bytes == ([.mappings[].counted_bytes] | add)' shared.json
}

@test "a recording names only the target's cgroups and processes" {
	grep -q /visited moved.data
	run -1 grep unrelated moved.data
	grep -q /db@main.service v2.data
	run -1 grep bystander v2.data
}
