# Plans from recordings with a working set, for the workload in tests/tools/sized_recording.c.
# By default it has 1 GiB, waits 60% of its time, and makes 99 visits in 100 to 128 MiB.
load ../helpers

workload() {
	"$BUILD/tools/sized_recording" "${FILE:-memtype.data}" "$@"
}

plan() {
	run -0 --separate-stderr "$MEMTYPE" plan --format json "$@"
}

# needs LOW HIGH: in MiB.
needs() {
	json_is ".workload.dram_bytes / 1048576 | . >= $1 and . <= $2"
}

# near FILTER VALUE TOLERANCE
near() {
	json_is "($1) - $2 | fabs <= $3"
}

@test "the answer is the hot set, wherever its pages lie and however they were measured" {
	for how in seed=2 scattered=1 huge=1 stalls=1 processes=4; do
		workload $how
		plan
		needs 115 160
		[[ $how == stalls=1 ]] || near .memory_wait_share 0.6 0.02
		# A stall covers only a part of the time for which a miss is under way.
		[[ $how != stalls=1 ]] || near .memory_wait_share 0.75 0.05
		json_is '.lower_bound == false and .basis == ["waits", "working_set"] and .slowdown.limit == 0.05'
		json_is '.slowdown | .low < .estimate and .estimate <= 0.05 and .estimate < .high'
		json_is '.workload | .resident_bytes == 1073741824 and .dram_bytes + .slow_bytes == .resident_bytes'
		json_is '.workload | .dram_bytes_low < .dram_bytes and .dram_bytes < .dram_bytes_high and .unseen_bytes == 0'
	done
}

@test "an evenly used heap needs nearly all, and one that hardly waits next to nothing" {
	workload skew=0
	plan
	needs 960 1000
	workload skew=0 wait=0.02
	plan
	needs 0 10
}

@test "the limit is the only rule, and --capture adds a second" {
	workload skew=0 wait=0.12 huge=1
	plan
	near '.workload.dram_bytes / 1073741824' '(1 - 0.05 / 0.24)' 0.03
	plan --slowdown 5 --capture 95
	needs 950 990
	plan --capture 0.9
	json_is 'any(.notes[]; .code == "capture_is_percent" and (.text | contains("--capture 90")))'
}

@test "the limit holds in the worst stretch, which is named" {
	workload seconds=40 even_from=16.4 even_until=24.5
	plan
	needs 950 1000
	json_is '.stretches[] | select(.worst) | .start_seconds > 16 and .end_seconds < 25'
	json_is '.summary | test("The worst stretch was from (16|20)[.].* and the lightest needed 1.. MiB")'
}

@test "requests that cost more CPU time for a while, or come faster, do not make a stretch the worst" {
	local server=(hot=16 skew=0.8 busy=0.1 seconds=16.4) steady
	workload "${server[@]}"
	plan --fast 512M
	steady=$(jq .slowdown.estimate <<<"$output")
	for surges in 0 1; do
		for pace in 0.6 1.4; do
			workload "${server[@]}" pace=$pace surges=$surges
			plan --fast 512M
			near ".slowdown.estimate / $steady" 1 0.05
		done
	done
}

@test "memory that was not seen, and locked memory, stay in DRAM" {
	workload unseen=512
	plan
	needs 627 672
	json_is '.workload.unseen_bytes == 512 * 1048576 and any(.notes[]; .code == "unseen_memory" and .level == "warning")'
	workload locked=512
	plan
	needs 627 672
	# shellcheck disable=SC2016 # a variable of jq
	json_is '[.dram.items[] | select(.name == "locked" or .name == "hot_set").bytes] as $items |
		$items[1] == 512 * 1048576 and ($items | add) == .workload.dram_bytes'
	json_is '[.moves[].address] == ["0x10000000000"]'
}

@test "the slowdown is the waits on slow memory times its extra latency" {
	workload skew=0 huge=1
	plan --fast 512M
	json_is '.latency == {dram_ns: 100, dram_from: "hmat", slow_factor: 3, slow_from: "hmat"}'
	near .slowdown.estimate 0.6 0.03
	near .fast.share 0.5 0.02
	plan --fast 256M --slow-latency 1.5x
	near .slowdown.estimate 0.225 0.015
	plan --fast 256M --slow-latency 200ns
	near .slowdown.estimate 0.45 0.03
	plan --slowdown 150%
	needs 0 1
	plan --capture 75
	needs 750 790
	plan --fast 1T
	json_is '.slowdown.high == 0 and .workload.slow_bytes == 0 and .fast.bytes == 1073741824'
}

@test "counted stalls on loads and stores give the slowdown of docs/sources.md" {
	# 2.2 x / (1 + 1.2 x) for x = 0.3. The high end has 5 in the place of 2.2.
	workload skew=0 huge=1 stalls=1 wait=0.2 store_stalls=0.1
	plan --fast 4K --slow-latency 2x
	near .slowdown.estimate 0.485 0.02
	near .slowdown.high 0.68 0.05
}

@test "a sound measurement of latency overrules the firmware, with a warning if they disagree" {
	while read -r firmware_dram firmware_slow measured_slow factor from warnings; do
		workload seconds=5 measured_dram=100 measured_slow="$measured_slow" \
			firmware_dram="$firmware_dram" firmware_slow="$firmware_slow"
		plan --fast 512M
		json_is ".latency | [.dram_ns, .slow_factor, .slow_from] == [100, $factor, \"$from\"]"
		json_is "[.notes[] | select(.code == \"latencies_disagree\" and .level == \"warning\")] | length == $warnings"
	done <<-END
		100 300 280 2.8 measured 0
		91 100 250 2.5 measured 1
		100 300 100 3 hmat 1
		7600 9000 250 2.5 measured 1
	END
}

@test "a node that the firmware calls as fast as DRAM, but that was measured slow, gets a warning" {
	workload seconds=5 plain=1 firmware_dram=91 firmware_slow=100 measured_dram=100 measured_slow=250
	plan --fast 512M
	json_is '.latency.dram_ns == 100'
	json_is 'any(.notes[]; .level == "warning" and (.text | contains("--override node1=slow")))'
	plan --fast 512M --slow-tier node1
	json_is '.latency.slow_factor == 2.5'
	plan --fast 512M --override node1=slow
	json_is '.latency.slow_factor == 2.5 and all(.notes[]; .text | contains("--override") | not)'
}

@test "a latency that no DRAM has is not believed" {
	workload seconds=5 firmware_dram=7600 firmware_slow=9000 measured_dram=100 measured_slow=250
	plan --fast 512M
	json_is '.latency == {dram_ns: 100, dram_from: "measured", slow_factor: 2.5, slow_from: "measured"}'
	workload seconds=5 firmware_dram=7600 firmware_slow=9000
	plan --fast 512M
	json_is '.latency | .dram_from == "assumed" and .slow_from == "assumed"'
}

@test "a workload that is on slow memory now is judged against having all in DRAM" {
	# 60 of 100 s are waits that would take 20 s in DRAM, so it is 100 / 60 - 1 slower as it is.
	workload skew=0 huge=1 on_slow=1
	plan --fast 4K
	near .slowdown.estimate 0.667 0.03
	near .memory_wait_share '(20 / 60)' 0.02
}

@test "a longer recording narrows the interval and leaves the answer" {
	workload seconds=4
	plan
	short=$output
	workload seconds=64
	plan
	near ".workload.dram_bytes / $(jq .workload.dram_bytes <<<"$short")" 1 0.05
	json_is ".slowdown.high - .slowdown.low < $(jq '.slowdown.high - .slowdown.low' <<<"$short")"
}

@test "thin evidence is refused with the time to record, and a slowdown needs a working set" {
	workload seconds=0.15
	run -1 "$MEMTYPE" plan
	[[ $output == *"too little evidence"*"record for 5 s or more"* ]]
	run -1 "$MEMTYPE" plan -i "$FIXTURES/v1/timer.data" --slowdown 5
	[[ $output == *"record --plan"* ]]
}

@test "a slow tier that is no slower than DRAM is refused, in a what-if file too" {
	workload
	run -1 "$MEMTYPE" plan --slow-latency 90ns
	[[ $output == *"must be slower than DRAM"* ]]
	printf '%s\n' '[tier CXL]' '[tier near]' 'latency = 100ns' >tiers.conf
	run -1 "$MEMTYPE" plan --what-if tiers.conf
	[[ $output == *"tier 'near'"*"must be slower than DRAM"* ]]
}

@test "each candidate of a what-if has a cost and a slowdown from the same curve" {
	workload heap=4096 skew=0 huge=1
	printf '%s\n' '[tier DRAM]' 'price = 8' '[tier near]' 'latency = 200ns' 'price = 4' '[tier far]' 'price = 1' \
		'[candidate half]' 'DRAM = 2114M' 'near = 2G' 'far = 64M' \
		'[candidate three]' 'DRAM = 1105M' 'near = 1G' 'far = 3G' \
		'[candidate all]' 'DRAM = 8G' '[candidate short]' 'DRAM = 1G' >tiers.conf
	plan --what-if tiers.conf --headroom 0
	near '.what_if.candidates[0].slowdown' '(0.6 * 0.5 * 1)' 0.02
	near '.what_if.candidates[1].slowdown' '(0.6 * (0.25 * 1 + 0.5 * 2))' 0.04
	json_is '.what_if.candidates[2] | .slowdown == 0 and .cost == 64'
	json_is '.what_if.candidates[3] | .slowdown == null and .fits == false'
	json_is '[.what_if.tiers[].latency_from] == ["hmat", "file", "hmat"] and .purchase.slow_price == 4'
}

@test "a stream's traffic follows from its laps, and random visits get none of a stream's" {
	# 20 MiB in 2 ms, round a heap that it laps in ten ticks; it may write all of that back.
	workload skew=0 heap=200 stream=20 cached=0 wait=1
	plan
	json_is '.memory_bytes_per_second / (20 * 1048576 / 0.002) | . >= 1 and . <= 2'
	for seed in 1 2 3 4 5; do
		workload skew=0 seed=$seed
		plan
		# A line for each visit of 200 ns, or for each miss of 100.
		json_is '.memory_bytes_per_second / (0.6 * 64 / 200e-9) | . >= 1 and . <= 3'
	done
}

@test "a stream is told to interleave, and scattered hot pages that tiering must find them" {
	workload skew=0 stream=7
	plan --slowdown 30
	json_is '.slow_tier.dram_weight / .slow_tier.slow_weight >= .workload.dram_bytes / .workload.slow_bytes'
	json_is '.summary | contains("weighted interleave")'
	workload scattered=1
	plan
	json_is 'any(.notes[]; .code == "hot_pages_not_located")'
	workload
	plan
	json_is '.slow_tier.dram_weight == null and .notes == []'
	json_is '.moves[0] | .action == "demote" and .bytes > 850 * 1048576 and .gain > -0.06'
}

@test "beside readings, a kernel that could not be read is only a note, and page cache is not said to be left out" {
	workload wait=0.3 kernel=0.4
	plan
	json_is '[.notes[] | select(.code == "timer_kernel_unread").level] == ["note"]'
	json_is 'all(.notes[].code; . != "resident_means_mapped")'
	workload wait=0.3 kernel=0.4 readings=0 seconds=60
	plan --capture 50
	json_is '[.notes[] | select(.code == "timer_kernel_unread").level] == ["warning"]'
	json_is 'any(.notes[].code; . == "resident_means_mapped")'
}

@test "several recordings are sized on the one that needs most" {
	FILE=day.data workload
	FILE=night.data workload hot=512 seed=2
	plan day.data night.data
	needs 480 580
	json_is '[.windows[].peak] == [false, true] and .lower_bound == false'
	plan day.data night.data --fast 256M
	json_is '.windows[1].peak and .slowdown.estimate > 0.4 and .windows[0].slowdown < 0.05'
}

@test "release 2's recordings of a heap of 32 MiB with 8 MiB or 4 MiB in use still plan" {
	plan -i "$FIXTURES/release2/plan-command.data"
	needs 7 10
	plan -i "$FIXTURES/release2/plan-tiered.data"
	needs 3 6
	# It did not watch the page cache of a cgroup, which is therefore unseen.
	plan -i "$FIXTURES/release2/plan-cgroup.data"
	json_is '.workload | .unseen_bytes == 8388608 and .dram_bytes > 15 * 1048576'
}

@test "CSV has the slowdown in its last columns" {
	workload
	run -0 --separate-stderr "$MEMTYPE" plan --format csv
	[[ ${lines[0]} == bytes,*,weight,slowdown,slowdown_low,slowdown_high ]]
	for table in $("$MEMTYPE" plan --format csv --table none 2>&1 | sed 's/.*takes: //; s/,//g; q'); do
		run -0 --separate-stderr "$MEMTYPE" plan --what-if "$TOP/tests/promise/what-if.conf" --format csv --table "$table"
	done
}

@test "export gives the same answer where asked to" {
	workload
	plan
	bytes=$(jq .workload.dram_bytes <<<"$output")
	run -0 --separate-stderr "$MEMTYPE" export -i memtype.data --plan
	[[ $output == *'slowdown="0.05",factor="3.0"} '"$bytes"$'\n'* || $output == *'factor="3.0"} '"$bytes" ]]
	[[ $output == *'memtype_working_set_bytes{'*'span="4"} '* && $output == *"memtype_memory_wait_ratio{"* ]]
	run -0 --separate-stderr "$MEMTYPE" export -i memtype.data
	[[ $output != *dram_needed* ]]
}

@test "wrong usage is named before anything is recorded" {
	for options in '--slow-tier tape' '--slow-bandwidth 36' '--max-pause 1s' \
		'--slowdown 5 --fast 1G' '--slowdown x' '--slow-latency 250' '--slow-latency 0.5x' \
		'--dram-price 0' '--duration 5' '-p 1 -i memtype.data' '-p 1 -o -' '-p 1 --format csv --table none'; do
		# shellcheck disable=SC2086 # several words
		run -2 "$MEMTYPE" plan $options
	done
	run -2 "$MEMTYPE" record --plan --access misses -p 1
}

# From tests/guest/plan.sh on a busy host: few ticks, so granules of 2 MiB, one across both mappings.
@test "a busy table that stays in DRAM has all of its gain, whatever cold mapping lies beside it" {
	plan -i "$BATS_TEST_DIRNAME/../fixtures/guest/busy-beside-cold.data" --fast 4M
	json_is 'first(.moves[] | select(.action == "promote")) | .bytes == 1048576 and .gain > 0.99'
}
