# The sums of a plan, for the host in tests/tools/host_recording.c.
load ../helpers

host() {
	"$BUILD/tools/host_recording" "$@"
}

plan() {
	run -0 --separate-stderr "$MEMTYPE" plan --format json --granule 2M --headroom 0 "$@"
}

# sums_are FILTER: "mib" rounds bytes, and "held" is the MiB that DRAM holds beside its struct pages.
sums_are() {
	json_is "def mib: . / 1048576 | round; def held: . * 63 / 64 | mib;
		def item(name): .dram.items[] | select(.name == name) | .bytes | mib; $1"
}

@test "hot page cache comes on top of what the target has resident" {
	host h.data anonymous=1G hot=64M read=512M
	plan h.data --fast 576M
	sums_are '.dram | (.slow_needed_bytes | mib) == 1024 - 64 and (.no_slow_tier_bytes | held) == 1024 + 512'
	sums_are '(.dram.page_cache_bytes | mib) == 8192 - 512'
}

@test "a cgroup's hot page cache is resident, and counts once" {
	host h.data anonymous=1G hot=64M read=512M charged=2G
	plan h.data --fast 576M
	sums_are '.dram | (.slow_needed_bytes | mib) == 3072 - 576 and (.no_slow_tier_bytes | held) == 3072'
}

@test "a --fast that is larger than the workload adds nothing to the totals" {
	host h.data anonymous=1G hot=64M
	printf '[growth]\ndata = 2x\n' >tiers.conf
	plan h.data --fast 32G --what-if tiers.conf
	sums_are 'item("hot_set") == 1024 and (.dram.total_bytes | held) == 1024 and (.dram.no_slow_tier_bytes | held) == 1024'
	sums_are '(.what_if.no_slow_tier_bytes | held) == 2048 and any(.notes[]; .text | contains("--fast"))'
	json_is '.summary | contains("For the growth, install at least 2.03 GiB of DRAM in all; no slow tier is needed.")'
}

@test "the total of several recordings has struct pages for the largest slow tier" {
	host busy.data anonymous=1G hot=1G
	host large.data anonymous=32G hot=64M
	printf '[growth]\ndata = 1x\n' >tiers.conf
	for order in 'busy.data large.data' 'large.data busy.data'; do
		# shellcheck disable=SC2086 # two files
		plan $order --capture 99.9 --what-if tiers.conf
		# The DRAM that the busy one needs is there for the large one too.
		sums_are '(.dram.slow_needed_bytes | mib) + item("hot_set") == 32768 and item("slow_struct_pages") == 496'
		# 99.9% may leave out a granule of the hot set.
		sums_are '[.dram.total_bytes, .what_if.dram_bytes | held - 496] | . == [1024, 1024] or . == [1022, 1022]'
	done
}

@test "a candidate serves only the part of a file that it can cache" {
	printf '%s\n' '[tier DRAM]' 'latency = 100ns' '[candidate small]' 'DRAM = 585M' \
		'[candidate large]' 'DRAM = 2G' >tiers.conf
	for kind in stored read; do
		host h.data anonymous=64M hot=64M $kind=1G
		plan h.data --capture 60 --what-if tiers.conf
		# It has room for 576 MiB: the half of the misses that is anonymous, and half of the rest.
		json_is '.what_if.candidates[0] | .fits and (.dram_share - 0.75 | fabs) < 0.02 and .mean_latency_ns == null'
		json_is '.what_if.candidates[1] | .dram_share == 1 and .mean_latency_ns == 100'
		json_is '[.what_if.shares[] | select(.candidate == "small").share] | add < 0.77'
	done
}

@test "a tier of unknown latency does not upset the order of the others" {
	host h.data anonymous=1G hot=1G
	printf '%s\n' '[tier far]' 'latency = 900ns' '[tier unknown]' '[tier near]' 'latency = 200ns' \
		'[candidate a]' 'DRAM = 512M' 'far = 1G' 'near = 1G' >tiers.conf
	plan h.data --capture 25 --what-if tiers.conf
	json_is '.what_if.shares | map({(.tier): .share}) | add | .far == 0 and .near > 0.5'
}

@test "slow memory that shares a node with DRAM is installed" {
	host h.data anonymous=1G hot=64M cxl=16G
	plan h.data --fast 64M
	sums_are '.dram.fits and (.dram.slow_installed_bytes | mib) == 16384 and item("slow_struct_pages") == 256 and item("kernel") == 0'
	json_is 'any(.notes[]; .text | contains("Node 0"))'
	plan h.data --fast 1G
	json_is '.summary | contains("Install at least 1.27 GiB of DRAM in all; no slow tier is needed, and without it 1.02 GiB will do.")'
}

@test "memory in swap is told, as it is in no total" {
	host h.data anonymous=1G hot=64M swapped=3G
	plan h.data --fast 64M
	json_is 'any(.notes[]; .level == "warning" and (.text | contains("3.00 GiB") and contains("swap")))'
}

@test "a setting above the first heading is no title" {
	printf 'Data: 50%%\n[candidate a]\nDRAM: 1G\n' >tiers.conf
	run -1 "$MEMTYPE" plan --what-if tiers.conf
	[[ $output == *"line 1"* ]]
}
