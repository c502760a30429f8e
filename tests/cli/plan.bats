load ../helpers

stream() {
	"$BUILD/tools/stream_recording" "$@"
}

plan() {
	run -0 --separate-stderr "$MEMTYPE" plan --format json "$@"
}

# server OPTION...: the plan for the server in tests/tools/server_recording.c.
server() {
	[[ -f server.data ]] || "$BUILD/tools/server_recording" server.data
	plan -i server.data --fast 128M --granule 2M "$@"
}

# refused STATUS TEXT OPTION...
refused() {
	run "-$1" --separate-stderr "$MEMTYPE" plan "${@:3}"
	# shellcheck disable=SC2154 # run sets it
	[[ -z $output && $stderr == *"$2"* ]]
}

@test "the headline is within two points of what its placement achieves" {
	for shape in uniform bursty 80-10 zipf; do
		stream s.data shape=$shape scattered=1
		plan -i s.data --fast 4000K
		achieved=$(stream s.data shape=$shape scattered=1 fast=4000K granule="$(jq .granule_bytes <<<"$output")")
		json_is "(.fast.share - $achieved | fabs) < 0.02 and .fast.bytes == 4096000 and .drifting == false"
		json_is '.fast | .share_low < .share and .share < .share_high'
	done
}

@test "--capture gives the size, and 90% is the default" {
	stream memtype.data
	plan --capture 72
	json_is '(.fast.bytes / 4096 - 900 | fabs) < 20 and .fast.bytes_low <= .fast.bytes and .fast.bytes <= .fast.bytes_high'
	plan
	json_is '(.fast.bytes / 4096 - 5500 | fabs) < 200 and (.fast.share - 0.9 | fabs) < 0.005'
	json_is '.dram == null and .resident_bytes == null and .stores == null and .what_if == null'
	json_is '.lower_bound and (.summary | startswith("This is a lower bound") and contains("watched for 1.00 min"))'
	json_is '.basis == ["misses"] and .slowdown.estimate == null and .working_set == null and .purchase == null'
}

@test "a size for a share is in whole granules" {
	stream s.data shape=uniform pages=20000 samples=40000
	plan -i s.data --granule 2M
	# 90% of 39.06 granules.
	json_is '.fast.bytes == 36 * 2097152 and .fast.share > 0.91'
	# These samples are too few to tell 90% within two points, but tell a higher share.
	plan -i "$FIXTURES/release2/page-cache.data"
	json_is '.fast.bytes % .granule_bytes == 0 and .fast.share > 0.95'
}

@test "the table of a lower bound has the size of its opening sentence" {
	for share in 50 80 90 95; do
		plan -i "$FIXTURES/v1/timer.data" --capture $share
		json_is ".fast.bytes == (.targets[] | select(.share == $share / 100).bytes)"
	done
	stream s.data shape=uniform pages=20000 samples=40000
	plan -i s.data --granule 16M
	json_is '.fast.bytes == .targets[2].bytes and .targets[3].bytes >= .fast.bytes'
	json_is '.targets[2] | .bytes_low <= .bytes and .bytes <= .bytes_high'
}

@test "a shifting hot set is flagged, with its rate" {
	stream s.data shape=shifting
	plan -i s.data --fast 4000K
	json_is '.drifting and (.summary | contains("drifts")) and .fast.share < 0.5'
	json_is '.drift | .fresh_share > 0.7 and .stale_share < 0.1 and (.bytes_per_second * 30 / 4096000 - 1 | fabs) < 0.15'
	stream s.data shape=shifting phases=10 pages=400000 samples=10000
	refused 1 "the hot set drifts" -i s.data --capture 95
	plan -i s.data
	json_is .drifting
}

@test "what the samples cannot support is refused, with the remedy" {
	stream few.data samples=300
	refused 1 "needs up to about 9,000. Record for longer" -i few.data
	# That many are enough where the noise is greatest, at a share of a half.
	stream enough.data shape=uniform pages=100 samples=9300
	plan -i enough.data --granule 4K --fast 200K
	json_is '.fast.share - 0.5 | fabs < 0.02'
	stream thin.data shape=uniform pages=1000000 samples=5000
	refused 1 "too few samples to tell what captures 90.0%" -i thin.data --granule 4K
	refused 1 "too few samples to tell what 1.00 GiB would capture" -i thin.data --granule 4K --fast 1G
	refused 1 "100%" -i thin.data --capture 100
	stream faults.data source=faults access=faults samples=5000
	refused 1 "cannot make a curve" -i faults.data
}

@test "pages that migrate, into frames that others had, count once" {
	stream s.data migrations=6
	plan -i s.data --fast 4000K
	json_is '(.fast.share - 0.8 | fabs) < 0.01 and .drifting == false'
	stream s.data migrations=6 no_addresses=1
	plan -i s.data --fast 4000K
	json_is '.fast.share < 0.4 and any(.notes[]; .text | contains("go by their frames"))'
}

@test "shared pages count once, and private ones for each process" {
	stream shared.data processes=4 file=1
	plan -i shared.data --capture 72
	json_is '(.fast.bytes / 4096 - 900 | fabs) < 20'
	stream private.data processes=4
	plan -i private.data --capture 72
	json_is '(.fast.bytes / 4096 - 3600 | fabs) < 80'
}

@test "the headline says what it rests on, and when it is a lower bound" {
	stream loads.data access=loads samples=20000
	plan -i loads.data
	json_is '.summary | contains("cache hits make the hot set look small")'
	stream lost.data samples=20000 lost=20000
	plan -i lost.data
	json_is '.lower_bound and .unseen_share == 0.5 and (.summary | contains("lower bound") and contains("lost samples"))'
	stream timer.data source=timer access=loads samples=20000 kernel_ticks=60000
	plan -i timer.data
	json_is '.weight == "time" and .unseen_share == 0.75 and (.summary | contains("of time") and contains("time in the kernel"))'
}

@test "many recordings are sized on the peak, and their time adds up once" {
	stream day.data pages=2000 samples=30000
	stream night.data start=1000 seconds=120
	plan -i day.data -i night.data day.data --capture 72
	json_is '(.fast.bytes / 4096 - 900 | fabs) < 20 and [.windows[].peak] == [false, true, false]'
	json_is '.observed_seconds == 180 and (.summary | contains("watched for 3.00 min") and contains("Of 3 recordings, the peak is in night.data"))'
	plan day.data night.data --fast 800K
	json_is '(.fast.share - 0.16 | fabs) < 0.01 and .windows[1].peak'
}

@test "a recording that cannot be used makes the rest a lower bound, and an unlike one is refused" {
	stream day.data samples=20000
	stream idle.data samples=10
	plan idle.data day.data
	json_is '.lower_bound and .windows[0].bytes == null and any(.notes[]; .text | contains("idle.data"))'
	stream loads.data samples=20000 access=loads
	refused 1 "unlike the recordings before it" day.data loads.data
}

@test "a file of perf's is planned with --iomem" {
	stream perf.data as_perf=1 access=loads shape=uniform
	printf '%s\n' '100000000-10ffffffff : System RAM' '4000000000-4fffffffff : CXL Window 0' \
		'  4000000000-4fffffffff : System RAM (kmem)' >iomem.txt
	refused 1 "--iomem"
	plan --iomem iomem.txt --capture 80
	json_is '.dram == null and (.now.dram_share - 0.5 | fabs) < 0.01'
	json_is '.moves[0] | .action == "promote" and .type == "CXL" and .whole_bytes == null and (.gain - 0.4 | fabs) < 0.02'
}

@test "a recording that is cut short gives its plan and exit code 3" {
	stream whole.data
	head -c 4000000 whole.data >cut.data
	run -3 "$MEMTYPE" plan -i cut.data --fast 4000K --format json
	json_is '.complete == false and (.fast.share - 0.8 | fabs) < 0.02'
}

@test "the DRAM total is itemised, and counts nothing twice" {
	server
	json_is '.dram.items | map({(.name): (.bytes / 1048576 | round)}) | add == {
		hot_set: 128, code: 0, kernel: 512, boot_reserved: 512, page_tables: 128, slow_struct_pages: 1024,
		dram_struct_pages: 184, hugetlb: 1024, locked: 1024, other_processes: 6144, headroom: 1068}'
	json_is '.dram.outside_need[] | select(.name == "reclaimable_slab") | .bytes == 256 * 1048576'
	json_is '.workload | .dram_bytes == 96 * 1048576 and .slow_bytes == (8192 + 992) * 1048576'
	json_is '.dram | .total_bytes == ([.items[].bytes] | add) and .total_bytes == ([.sockets[].total_bytes] | add)'
	json_is '[.dram.sockets[] | [.socket, .hot_set_bytes / 1048576, .kernel_bytes / 1048576]] == [[0, 96, 512], [1, 32, 0]]'
	# The cold 8 GiB, the cold part of its hugetlb pages, and 1 GiB of others that is there now.
	json_is '.dram | .fits and .slow_needed_bytes == (8192 + 992 + 1024) * 1048576 and (.no_slow_tier_bytes / 1048576 | round) == 22027'
	server --headroom 0
	json_is '(.dram.total_bytes / 1048576 | round) == 10663'
}

@test "a slow tier that is too small does not fit" {
	"$BUILD/tools/server_recording" server.data 4
	server
	json_is '.dram.fits == false and .dram.shortfall_bytes == (10208 - 4096) * 1048576 and (.summary | contains("slow tier that is installed is too small"))'
}

@test "misses are preferred, with stores beside them" {
	server
	json_is '.access == "misses" and .samples == 20000 and .stores.samples == 2000 and .stores.share_in_dram == 0'
	json_is '.moves[] | select(.action == "promote") | .store_share == 1'
}

@test "moves are ranked, storage is only ever cached, and samples call nothing cold" {
	server
	json_is '[.moves[] | [.action, .mapping, .bytes / 1048576, (.gain * 100 | round), .whole_bytes / 1048576, .mechanism]] == [
		["promote", "[anon]", 64, 50, 64, "numactl"],
		["cache", "/mnt/pmem/index", 32, 20, 1024, "application"]]'
	json_is '.tiering == {numa_balancing: 1, demotion_enabled: true}'
	server --limit 1
	json_is '(.moves | length) == 1 and .moves_left_out == 1'
}

@test "the what-if gives cost, fit and mean latency, from HMAT unless the file has one" {
	printf '%s\n' '[tier DRAM]' 'price = 4' '[tier CXL]' 'latency = 250ns' 'price = 2' \
		'[candidate tight]' 'DRAM = 10078M' 'CXL = 32G' '[candidate small]' 'DRAM = 16G' >tiers.conf
	server --headroom 0 --what-if tiers.conf
	json_is '[.what_if.tiers[] | [.latency_ns, .latency_from]] == [[100, "hmat"], [250, "file"]]'
	json_is '.what_if.candidates[0] | .fits and (.cost - 103.37 | fabs) < 0.01 and
		(.dram_share - 0.55 | fabs) < 0.01 and (.mean_latency_ns - 167.5 | fabs) < 1.5'
	json_is '.what_if.candidates[1] | .fits == false and .shortfall_bytes == 3520 * 1048576 and .mean_latency_ns == null'
	json_is '.what_if.assumptions | contains("not a slowdown")'
}

@test "growth scales the workload, and shares of time give no latency" {
	server --what-if "$TOP/tests/fuzz/seeds/what_if/example"
	json_is '.what_if | .fast_bytes == 384 * 1048576 and .slow_needed_bytes == (3 * 9184 + 1024) * 1048576 and
		[.candidates[] | [.cost, .fits]] == [[288, true], [172, true]]'
	stream timer.data source=timer access=loads samples=20000
	plan -i timer.data --what-if "$TOP/tests/fuzz/seeds/what_if/example"
	json_is '[.what_if.candidates[] | [.mean_latency_ns, .fits]] == [[null, null], [null, null]]'
}

@test "text opens with the answer, CSV holds any table, and the page holds the curve" {
	server
	run -0 "$MEMTYPE" plan -i server.data --fast 128M --verbose
	mapfile -t lines < <(grep -v "^Warning:" <<<"$output" | grep .)
	[[ ${lines[0]} == "This is a lower bound"* && ${lines[1]} == "128 MiB of DRAM would have served"* ]]
	[[ ${lines[2]} == "Install at least 11.5 GiB of DRAM"* ]]
	[[ $output == *"Promotion was off"* && $output == *"not proven cold"* ]]
	run -0 --separate-stderr "$MEMTYPE" plan -i server.data --format csv
	[[ ${lines[0]} == bytes,share_of_resident,share,share_low,share_high,in_sample_share,* ]]
	run -0 --separate-stderr "$MEMTYPE" plan -i server.data --fast 128M --format csv --table items
	[[ ${lines[1]} == hot_set,134217728,* ]]
	run -0 "$MEMTYPE" plan -i server.data --format html
	[[ $output == *"Likely range"* && $output == *"script&#62;db"* && $output != *"<script"* ]]
}

@test "wrong usage is named before any recording is read" {
	refused 2 "not both" --fast 1G --capture 90
	refused 2 "give it a unit" --fast 64
	refused 2 "power of two" --granule 12K
	refused 2 "above 0" --capture 0
	printf '[candidate a]\nDRAM = 64\n' >tiers.conf
	refused 1 "tiers.conf: line 2" --what-if tiers.conf
}
