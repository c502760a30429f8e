# The decision that opens a plan, for the workloads of tests/tools/sized_recording.c.
# shellcheck disable=SC2016,SC2053 # prices are in dollars, and openings are patterns
load ../helpers

RANGE='[0-9.]+ [KMGT]iB \([0-9.]+ [KMGT]iB to [0-9.]+ [KMGT]iB\) needs DRAM\.'
LARGE=(slow=0 heap=512000 hot=1024 skew=0.999)

record() {
	"$BUILD/tools/sized_recording" "${FILE:-memtype.data}" "$@"
}

# opens PATTERN OPTION...: the first sentence, of a result that fits a screen and has no warning.
# It leaves the text in $text, the page in $page and the JSON in $output.
opens() {
	text=$("$MEMTYPE" plan "${@:2}")
	page=$("$MEMTYPE" plan "${@:2}" --format html)
	echo "$text"
	[[ $text =~ ^$1 ]]
	[[ $text != *Warning:* && ! $text =~ [Ff]ast\ memory|[Hh]ot\ set ]]
	(($(fold -s -w 100 <<<"$text" | wc -l) <= 35))
	run -0 --separate-stderr "$MEMTYPE" plan "${@:2}" --format json
}

# marks LABEL: the chart has this mark alone; with "", none.
marks() {
	[[ $(grep -oE '>[0-9.]+ [KMGT]iB: [0-9.]+% slower<' <<<"$page" | sort -u) == ${1:+>$1<} ]]
}

growth() {
	printf '%s\n' '[growth]' "data = $1" '[tier DDR5]' 'price = $25' '[tier CXL]' 'latency = 2.5x' 'price = 10' \
		'[candidate Plain]' 'DDR5 = 16 x 64GB' '[candidate Tiered]' 'DDR5 = 64GB' 'CXL = 1,024 GB' >growth.conf
}

@test "with a slow tier in the machine, it leads with the saving and lists the moves" {
	record
	opens "[89].. MiB of DRAM can be saved: app holds 1.00 GiB, of which $RANGE With the rest on"
	marks '1?? MiB: 5.0% slower'
	[[ $text == *demote*"memtype move"* && $text != *MemoryHigh* ]]
}

@test "where no slow tier pays, all stays in DRAM, and nothing is to move" {
	record slow=0
	opens "Buy nothing, as there is room for 57.2 GiB more: app holds 1.00 GiB, of which $RANGE Keep the rest in DRAM"
	marks '1.00 GiB: 0.0% slower'
	json_is '.purchase | .verdict == "buy_nothing" and .dram_bytes == 8 * 1073741824 and .slow_bytes == 0 and .saving_bytes == 0'
	json_is '.moves == [] and .services[0].memory_high_bytes == null'
	[[ $text == *"CXL memory, at 2.4 times"* && $text == *"fill 1 of a socket's"* && $text != *"memtype move"* ]]
}

@test "with no prices, it gives the saving and the price at which the slow tier pays" {
	record "${LARGE[@]}"
	opens "Install 16 GiB of DRAM \(2 x 8 GiB\) and 512 GiB of CXL memory: app holds 500 GiB, of which $RANGE"
	marks '9?? MiB: 5.0% slower'
	# 500 GiB with 10% headroom take 12 modules of 48 GiB.
	json_is '.purchase | .verdict == "tiered" and .cost == null and .dram_price == null and .saving_bytes == 560 * 1073741824 and .break_even_price_share == 560 / 512'
	[[ $text == *"560 GiB less DRAM"*"less than 109%"* && $text != *costs\ [0-9]* ]]
}

@test "with prices, it shows the sums in their currency" {
	record "${LARGE[@]}"
	opens 'Install 16 GiB' --dram-price '$10' --slow-price 3
	json_is '.purchase | .all_dram_cost == 5760 and .cost == 160 + 1536 and .saving == 4064 and .currency == "$"'
	[[ $text == *'16 GiB x 10 + 512 GiB x 3 = $1,696, against 576 GiB x 10 = $5,760 for DRAM alone'* ]]
	opens "Install 576 GiB of DRAM \(12 x 48 GiB\) and no slow tier: .*$RANGE Keep the rest in DRAM" --dram-price '10,00 EUR' --slow-price 11
	marks '500 GiB: 0.0% slower'
	json_is '.purchase | .verdict == "dram_only" and .modules == 12 and .module_bytes == 48 * 1073741824'
	[[ $text == *'5,760 EUR, against'*'5,792 EUR with a slow tier'* && $text != *channels* ]]
}

@test "reclaimable and borrowed memory is an item outside the need" {
	record slow=0
	plain=$("$MEMTYPE" plan --format json | jq '[.dram.total_bytes, .purchase]')
	for kind in slab:reclaimable_slab zfs:zfs_cache balloon:balloon; do
		record slow=0 "${kind%:*}=16384"
		opens 'Buy nothing'
		json_is "[.dram.total_bytes, .purchase] == $plain"
		json_is "[.dram.outside_need[] | select(.bytes > 0) | [.name, .bytes]] == [[\"${kind#*:}\", 16 * 1073741824]]"
	done
}

@test "a what-if file's growth and candidates decide the first sentence" {
	record slow=0 skew=0
	growth 300x
	opens "Choose 'Plain', the cheapest candidate within the limit: at 300 times today's size, app holds 300 GiB, of which $RANGE" --what-if growth.conf
	marks '300 GiB: 0.0% slower'
	json_is '.what_if | .chosen == "Plain" and [.candidates[] | [.cost, .within_limit]] == [[25600, true], [11840, false]]'
	[[ $text == *'costs $25,600'*'Cost in $'*Tiered*'over the limit'* && $text != *'Buy nothing'* ]]
	opens "Choose 'Tiered', .* it would run about 7.\..% slower" --what-if growth.conf --slowdown 80
	marks '4?.? GiB: 7?.?% slower'
	growth 1000x
	opens "No candidate is within the limit: .*$RANGE" --what-if growth.conf
	marks ''
	json_is '.what_if | .chosen == null and [.candidates[].fits] == [false, true]'
	printf '[growth]\ndata = 300x\n' >growth.conf
	opens "Install 384 GiB of DRAM .*: at 300 times today's size" --what-if growth.conf
}

@test "an option replaces the what-if file's price and latency, in the candidates too" {
	record slow=0 skew=0
	growth 300x
	opens Choose --what-if growth.conf --dram-price 20 --slow-latency 1.05x
	json_is '.what_if | .chosen == "Tiered" and .candidates[0].cost == 20480 and .tiers[1].latency_ns == 105'
}

@test "only a tier with faults gives a cgroup's setting" {
	record slow=0 swap=8192
	for tier in zswap disk; do
		opens ".*$RANGE With the rest on $tier" --slow-tier $tier
		mib=$(jq '.services[0].memory_high_bytes / 1048576' <<<"$output")
		json_is ".workload.dram_bytes / 1048576 | . <= $mib and . > 0.9 * $mib"
		[[ $text == *"MemoryHigh=${mib}M"*"memory: ${mib}Mi"* ]]
	done
	record slow=0
	opens 'Buy nothing.* nothing goes to disk' --slow-tier disk
	[[ $text == *"no swap"* ]]
	run -1 "$MEMTYPE" plan --slow-tier disk --fast 100M
	[[ $output == *"no swap"* ]]
}

@test "--fast opens with what that size gives" {
	record
	opens 'app holds 1.00 GiB, of which 100 MiB would be in DRAM. With the rest on .* slower' --fast 100M
	marks '100 MiB: *% slower'
}

@test "many services, and a fleet, fit a screen" {
	local services=() name
	for name in {1..14}; do services+=("service=/system.slice/unit$name.service" "heap=$((name * 256))" busy=0.2); done
	record seconds=9 swap=8192 target=/ "${services[@]}"
	opens ".* of DRAM can be saved: 14 services hold 26.2 GiB, of which $RANGE With the rest on zswap, the worst service" --slow-tier zswap
	[[ $text == *unit14.service*MemoryHigh=*unit13.service* ]]
	for name in {1..7}; do FILE=host$name.data record seconds=9 "host=host$name" "${LARGE[@]}"; done
	opens ".* TiB of DRAM can be saved: 7 services on 7 hosts hold 3.42 TiB, of which $RANGE" host?.data --dram-price 10 --slow-price 3
	json_is '.purchase.cost == 7 * 1696'
	[[ $text == *"7 of them have too little of one or the other"* ]]
	opens 'Add DRAM to 7 of the hosts: ' host?.data --dram-price 10 --slow-price 11
}
