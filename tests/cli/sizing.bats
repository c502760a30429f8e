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
		near .memory_wait_share 0.6 0.02
		json_is '.lower_bound == false and .basis == ["waits", "working_set"] and .slowdown.limit == 0.05'
		json_is '.slowdown | .low < .estimate and .estimate <= 0.05 and .estimate < .high'
		json_is '.workload | .resident_bytes == 1073741824 and .dram_bytes + .slow_bytes == .resident_bytes'
		json_is '.fast.bytes == .workload.dram_bytes and .working_set[-1].bytes <= 1073741824'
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

@test "data in constant use stays in DRAM even where the mean slowdown would allow less" {
	workload skew=0 wait=0.12 huge=1
	plan
	needs 950 990
	near '.workload.least_dram_bytes / 1073741824' '(1 - 0.05 / 0.24)' 0.03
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

@test "a workload that is on slow memory now is judged against having all in DRAM" {
	# 60 of 100 s are waits that would take 20 s in DRAM, so it is 100 / 60 - 1 slower as it is.
	workload skew=0 huge=1 on_slow=1
	plan --fast 4K
	near .slowdown.estimate 0.667 0.03
	near .memory_wait_share 0.6 0.02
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
	workload seconds=0.3
	run -1 "$MEMTYPE" plan
	[[ $output == *"too little evidence"*"record for 5 s or more"* ]]
	run -1 "$MEMTYPE" plan -i "$FIXTURES/v1/timer.data" --slowdown 5
	[[ $output == *"record --plan"* ]]
	workload heap=60000 skew=0 wait=0.3 seconds=2
	plan
	json_is 'any(.notes[]; .code == "working_set_still_growing")'
}

@test "what to install is in real modules, with the saving at the given prices" {
	workload
	plan
	json_is '.purchase | .verdict == "buy_nothing" and .dram_bytes == 8 * 1073741824 and .slow_bytes == 0 and .saving == 0'
	json_is '.summary | contains("Buy nothing") and contains("A slow tier does not pay here")'
	# 500 GiB with 10% headroom take 12 modules of 48 GiB; beside a slow tier, 16 GiB will do.
	workload heap=512000 hot=1024 skew=0.999
	plan --dram-price 10 --slow-price 3
	json_is '.purchase | .verdict == "tiered" and .all_dram_cost == 5760 and .cost == 160 + 1536 and .saving == 4064'
	json_is '.summary | contains("saves 4,064 (71%)")'
	plan --dram-price 10 --slow-price 11
	json_is '.purchase | .verdict == "dram_only" and .modules == 12 and .module_bytes == 48 * 1073741824'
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
	json_is '[.what_if.tiers[].latency_from] == ["hmat", "file", "assumed"] and .purchase.slow_price == 4'
}

@test "streams and scattered hot pages get their warnings, and only they" {
	workload skew=0 stream=1
	plan
	json_is 'any(.notes[]; .code == "bandwidth_bound") and (.summary | contains("does not hold"))'
	workload scattered=1
	plan
	json_is 'any(.notes[]; .code == "hot_pages_not_located")'
	workload
	plan
	json_is 'all(.notes[].code; . != "bandwidth_bound" and . != "hot_pages_not_located")'
	json_is '.moves[0] | .action == "demote" and .bytes > 850 * 1048576 and .gain > -0.06'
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

@test "the text answers in the buyer's order, and the page draws the curve" {
	workload
	run -0 "$MEMTYPE" plan
	mapfile -t lines < <(grep -v "^Warning:" <<<"$output" | grep .)
	[[ ${lines[0]} == "This workload holds 1.00 GiB. With 1"??" MiB of DRAM and the rest on memory 3 times slower, it would run about "*"It was watched for 20.0 s." ]]
	[[ ${lines[1]} == "Buy nothing"* && $output == *"Slowdown by the size of DRAM"*"this plan"*"Bandwidth"*"nightly batch"* ]]
	run -0 "$MEMTYPE" plan --format html
	[[ $output == *"Percent slower"*"What this rests on"*"item by item"* && $output != *"no snapshot"* ]]
	run -0 --separate-stderr "$MEMTYPE" plan --format csv
	[[ ${lines[0]} == bytes,*,weight,slowdown,slowdown_low,slowdown_high ]]
}

@test "export gives the same answer where asked to" {
	workload
	plan
	bytes=$(jq .workload.dram_bytes <<<"$output")
	run -0 --separate-stderr "$MEMTYPE" export -i memtype.data --plan
	[[ $output == *'slowdown="0.05",factor="3.0"} '"$bytes"$'\n'* || $output == *'factor="3.0"} '"$bytes" ]]
	[[ $output == *'memtype_working_set_bytes{'*'span="16"} '* && $output == *"memtype_memory_wait_ratio{"* ]]
	run -0 --separate-stderr "$MEMTYPE" export -i memtype.data
	[[ $output != *dram_needed* ]]
}

@test "wrong usage is named before anything is recorded" {
	for options in '--slowdown 5 --fast 1G' '--slowdown x' '--slow-latency 250' '--slow-latency 0.5x' \
		'--dram-price 0' '--duration 5' '-p 1 -i memtype.data' '-p 1 -o -' '-p 1 --format csv --table none'; do
		# shellcheck disable=SC2086 # several words
		run -2 "$MEMTYPE" plan $options
	done
	run -2 "$MEMTYPE" record --plan --access misses -p 1
}
