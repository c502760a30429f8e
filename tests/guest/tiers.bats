load ../helpers

@test "the HMAT makes the node without CPUs slow, and leaves the other socket DRAM" {
	json_is '[.nodes[] | [.node, .type, .tier, .socket, .latency_ns, .evidence]] == [[0, "System RAM", "dram", 0, 90, "cpus"],
		[1, "System RAM", "dram", 1, 90, "cpus"], [2, "System RAM (slow)", "slow", 0, 250, "hmat"]]' map.json
	json_is '[.ranges[] | select(.node == 2) | .start] == ["0x40000000"]' map.json
}

@test "the SRAT gives the same nodes as the memory blocks" {
	json_is "[.ranges[] | [.start, .end, .node]] == $(jq '[.ranges[] | [.start, .end, .node]]' map.json)" overlapping.json
}

@test "a heap on that node is slow memory, also when read on another machine" {
	json_is '.types[] | select(.tier == "slow") | .resident_bytes >= 64 * 1048576' usage.json
	run -0 --separate-stderr "$MEMTYPE" report -i slow.data --format json
	json_is '.events[0].types[0] | .type == "System RAM (slow)" and .tier == "slow" and .share > 0.95'
	json_is '.events[0].tiers[] | select(.tier == "slow") | .local_share > 0.95 and .remote_samples == 0'
}

@test "plan advises moving its hot part to DRAM" {
	run -0 --separate-stderr "$MEMTYPE" plan -i slow.data --fast 8M --format json
	json_is '.moves[0] | .action == "promote" and .type == "System RAM (slow)" and .bytes <= 8 * 1048576 and .gain > 0.5'
}

@test "a report has the demotions that /proc/vmstat counted" {
	run -0 --separate-stderr "$MEMTYPE" report -i demoting.data --format json
	json_is "$(<before.json) as \$before | $(<after.json) as \$after | (\$after[1] - \$before[1]) as \$demoted | .tiering |
		.demotion_enabled and \$demoted > 1000 and .demoted_pages <= \$demoted and .demoted_pages >= 0.9 * \$demoted and
		.promoted_pages == \$after[0] - \$before[0]"
}
