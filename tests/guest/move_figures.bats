# What move says of its placement is what the kernel and a second recording then show.
load ../helpers

# kib_on NODES NAME PATTERN: of the mappings whose lines in numa_maps match.
kib_on() {
	grep -E "$3" "$2.numa_maps" | grep -oE "N[$1]=[0-9]+" | awk -F= '{ pages += $2 } END { print 4 * pages }'
}

@test "it leaves in DRAM what it says, and that is what was asked for" {
	for name in down up; do
		json_is ".failed_bytes < 1048576 and (.plan_dram_bytes / 1024 - $(kib_on 01 $name .) | fabs) < 256" $name.json
		json_is '.plan_dram_bytes / 1048576 | . > 44 and . < 50' $name.json
		json_is 'any(.notes[]; .code == "move_exceeds_plan") | not' $name.json
	done
}

@test "diff finds the share that it promised" {
	for name in down up; do
		slow=$(jq '.events[0].slow' $name.diff.json)
		json_is "(1 - .plan_share - $slow.new_share | fabs) < 0.04 and .plan_share > 0.5 and .plan_share < 0.95" $name.json
		json_is "(.expected_gain - ($slow.old_share - $slow.new_share) | fabs) < 0.04" $name.json
	done
}

@test "granules that are finer than huge pages keep more in DRAM, and it says so" {
	json_is '.plan_dram_bytes > 69 * 1048576 and any(.notes[]; .code == "move_exceeds_plan")' up.fine.json
}

@test "cold mappings of 32 KiB are demoted" {
	(($(kib_on 2 down ' anon=8 ') > 1450 * 32))
	json_is 'any(.moves[]; .mapping == "[small mappings]" and .action == "demote" and .bytes > 1450 * 32768)' down.plan.json
}

@test "the stack, a hot heap and locked memory end up in DRAM, whatever their samples" {
	for name in down up; do
		read -r _ locked <$name.addresses
		for pattern in ' stack ' ' heap ' "^$locked "; do
			(($(kib_on 2 $name "$pattern") == 0 && $(kib_on 0 $name "$pattern") > 0))
		done
		json_is '.dram.items[] | select(.name == "locked") | .bytes >= 4194304 and .bytes < 6000000' $name.plan.json
		json_is "any(.moves[]; .action == \"demote\" and .address == \"0x$locked\") | not" $name.plan.json
	done
}
