# Tiers in results, for the recordings of tests/tools/make_tiered.c.
load ../helpers

# json KIND COMMAND...: the command's result for a machine of that kind.
json() {
	[[ -e $1.data ]] || "$BUILD/tools/make_tiered" "$1.data" "$1"
	run -0 --separate-stderr "$MEMTYPE" "$2" -i "$1.data" --format json "${@:3}"
}

MIB='def mib: . / 1048576 | round;'

@test "a report has each type's tier, and one table of tier by socket" {
	json slow report
	json_is '[.events[0].types[] | [.type, .tier, .samples]] ==
		[["System RAM (slow)", "slow", 18000], ["System RAM", "dram", 2000]]'
	json_is '[.events[0].tiers[] | [.tier, .local_samples, .remote_samples, .unknown_samples, .share]] ==
		[["dram", 1000, 1000, 0, 0.1], ["slow", 12000, 6000, 0, 0.9]]'
	run -0 "$MEMTYPE" report -i slow.data
	grep -E '^slow +60.0% +30.0% +0.0% +90.0%$' <<<"$output"
	run -0 --separate-stderr "$MEMTYPE" report -i slow.data --format csv
	[[ ${lines[0]} == *,tier && ${lines[1]} == 'System RAM (slow),'*,slow ]]
	run -0 "$MEMTYPE" report -i slow.data --format html
	[[ $output == *'By tier'* ]]
	run -0 "$MEMTYPE" export -i slow.data
	grep -E '^memtype_type_info\{.*type="System RAM \(slow\)",tier="slow"\} 1$' <<<"$output"
}

@test "rows are grouped and filtered by tier" {
	json slow report --by tier,cpu --filter tier=slow
	json_is '[.events[0].rows[] | [.tier, .cpu, .samples]] == [["slow", 0, 12000], ["slow", 1, 6000]]'
	json slow report --by type,process
	json_is '[.events[0].rows[].tier] == ["slow", "dram"]'
	run -2 "$MEMTYPE" report -i slow.data --filter tier=sloow
}

@test "one name over two tiers keeps both" {
	json slow report --override node0-2=Ours
	json_is '[.events[0].types[] | [.type, .tier, .samples]] == [["Ours", "slow", 18000], ["Ours", "dram", 2000]]'
	run -0 "$MEMTYPE" export -i slow.data --override node0-2=Ours
	[[ $(grep -c '^memtype_type_info' <<<"$output") == 1 && $output == *'tier="mixed"'* ]]
}

@test "the kernel's promotions and demotions are those of the span" {
	json slow report
	json_is '.tiering | [.numa_balancing, .demotion_enabled, .promoted_pages, .demoted_pages, .demoted_bytes,
		.seconds, .since_boot.promoted_pages, .candidate_pages] == [2, true, 1000, 1500, 1500 * 4096, 10, 6000, null]'
	json_is 'any(.notes[]; .code == "kernel_moved_pages")'
	json slow report --time 102.5,105
	json_is '.tiering | [.promoted_pages, .seconds] == [300, 3]'
	run -0 "$MEMTYPE" report -i slow.data
	grep -E '^Demoted +1,500 +5.86 MiB +8,500$' <<<"$output"
	run -0 --separate-stderr "$MEMTYPE" report -i "$FIXTURES/v1/loads.data" --format json
	json_is '.tiering | .numa_balancing == 0 and .promoted_pages == null'
}

@test "a process's data is not shown in the kernel's image" {
	json slow report --by region
	json_is '[.events[0].regions[] | [.region, .own_samples]] ==
		[["System RAM", 1600], ["Kernel rodata", 400], ["System RAM", 18000]]'
	json slow report --by region,process
	json_is '[.events[0].rows[] | select(.region | contains("Kernel")) | .samples] == [400]'
}

@test "plan moves hot data from a slow node to DRAM, whatever the two are called" {
	for names in '' '--override node0-1=DDR5 --override node2=Far'; do
		# shellcheck disable=SC2086
		json slow plan --fast 20M $names
		json_is "$MIB"'[.moves[] | select(.action == "promote" and .tier == "slow") | .bytes | mib] | length == 1 and .[0] >= 15 and .[0] <= 20'
		json_is "$MIB"'.now.slow_share > 0.89 and .now.dram_share > 0.09 and (.dram.installed_bytes | mib) == 32768'
		json_is "$MIB"'.dram.slow_needed_bytes | mib | . >= 1255 and . <= 1265'
	done
}

@test "plan leaves data on a fast tier or a GPU, and buys nothing for it" {
	for machine in fast gpu 'unknown --override node2=HBM' 'slow --override node2=Card:device'; do
		read -r kind options <<<"$machine"
		# shellcheck disable=SC2086
		json "$kind" plan --capture 99 $options
		json_is '.now.fast_share + .now.device_share > 0.89 and .now.slow_share == 0'
		json_is '[.moves[] | select(.type != "System RAM")] == []'
		json_is "$MIB"'.dram | (.installed_bytes | mib) == 32768 and .slow_installed_bytes == 0'
		# Only the buffer is left to place: 256 MiB, of which two pages are hot.
		json_is "$MIB"'.dram | (.slow_needed_bytes | mib) <= 256 and (.no_slow_tier_bytes | mib) < 400'
		json_is "$MIB"'.dram.items[] | select(.name == "hot_set") | .bytes | mib < 8'
	done
}

@test "every reader warns of a node that nothing ranks, until an override does" {
	for command in report plan; do
		json unknown $command
		json_is 'any(.notes[]; .code == "node_tier_unknown" and (.text | contains("--override node2=CXL")))'
		json unknown $command --override node2=CXL
		json_is 'all(.notes[]; .code != "node_tier_unknown")'
	done
}

@test "diff's gate goes by the tier, and not by the name" {
	for kind in slow fast unknown; do "$BUILD/tools/make_tiered" $kind.data $kind; done
	run -4 "$MEMTYPE" diff unknown.data slow.data --fail-above 5
	run -0 "$MEMTYPE" diff unknown.data fast.data --fail-above 5
	run -0 --separate-stderr "$MEMTYPE" diff slow.data slow.data --override node0-1=DDR5 --format json
	json_is '.events[0].slow.new_share == 0.9 and ([.events[0].types[] | [.type, .tier]] | sort) ==
		[["DDR5", "dram"], ["System RAM (slow)", "slow"]]'
}

@test "advice on how to record fits the recorded machine" {
	for kind in intel amd arm; do "$BUILD/tools/make_tiered" $kind.data $kind; done
	for command in report plan; do
		run -1 "$MEMTYPE" $command -i intel.data
		[[ $output == *mem_inst_retired* ]]
		run -1 "$MEMTYPE" $command -i amd.data
		[[ $output == *ibs_op* && $output != *mem_inst_retired* ]]
		run -1 "$MEMTYPE" $command -i arm.data
		[[ $output == *SPE*'--source faults'* && $output != *mem_inst_retired* ]]
	done
}
