load ../helpers

address_of() {
	awk -v name="$1" '$1 == name { print $2 }' layout.txt
}

@test "an emulator's ticks are not trusted, and the plan rests on the working set" {
	json_is '.basis == ["loads", "working_set"] and .memory_wait_share == null and .lower_bound == false' default.json
	json_is 'any(.notes[]; .code == "waits_unavailable") and .working_set_method == "clear_refs"' default.json
	json_is '.working_set[-1].bytes >= 1048576' default.json
	json_is '.workload.dram_bytes - (.dram.items[] | select(.name == "code").bytes) >= 524288' default.json
}

@test "the top two moves are the table to DRAM and the buffer out of it" {
	json_is "[.moves[:2][] | [.action, .address, .type, .whole_bytes, .mechanism]] | sort == [
		[\"demote\", \"$(address_of buffer)\", \"System RAM\", 33554432, \"numactl\"],
		[\"promote\", \"$(address_of table)\", \"Persistent Memory\", 1048576, \"numactl\"]]" plan.json
	json_is 'first(.moves[] | select(.action == "promote")) | .gain > 0.8 and .whole_gain > 0.9' plan.json
	json_is 'first(.moves[] | select(.action == "demote")) | .gain > -0.02 and .bytes > 29000000' plan.json
}

@test "code, whose fetches are not sampled, stays in DRAM" {
	json_is 'all(.moves[]; .mapping | contains("libc") | not)' plan.json
	json_is '.dram.items[] | select(.name == "code") | .bytes > 500000 and .bytes < 4000000' plan.json
}

@test "the DRAM total adds up, and the buffer fits in the slow tier" {
	json_is '.dram | .total_bytes == ([.items[].bytes] | add) and .total_bytes < .installed_bytes' plan.json
	json_is ".dram | .fits and .slow_needed_bytes > 30000000 and .slow_needed_bytes < 40000000 and
		.slow_installed_bytes == $(awk '{ print $4 * 1024 }' slow.txt)" plan.json
}
