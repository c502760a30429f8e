# shellcheck disable=SC2154 # hold sets $held
load ../helpers
load ../resident

teardown() {
	release
}

usage() {
	need_root
	run -0 --separate-stderr "$MEMTYPE" usage --format json "$@"
}

@test "mappings get exactly what was written, and nothing for what was only read or reserved" {
	hold anon:8 thp:8 zero:8 hugezero:8 reserve:1048576 sparse:1048576 file:3:data
	usage -p "$held"
	json_is "$ITEMS [sizes(1, 2, 7) | add] == ([8, 8, 3] | map(mib))"
	json_is "$ITEMS [sizes(3, 4, 5)] == [[], [], []]"
	json_is "$ITEMS (sizes(6) | add) == 3 * $(getconf PAGESIZE)"
	json_is "$ITEMS item(7)[0] | .shared and (.mapping | endswith(\"/data\"))"
}

@test "past the scan limit, a sample gives the total within its stated error, and shared pages once" {
	hold patchy:8192 anon:260 fork
	usage -p "$held"
	json_is '.sampling_error_bytes == 0 and all(.notes[]; .code != "residency_sampled")'
	exact=$(jq .resident_bytes <<<"$output")
	patchy=$(jq "$ITEMS sizes(1)[0]" <<<"$output")
	usage -p "$held" --scan-limit 100M
	json_is 'any(.notes[]; .code == "residency_sampled")'
	json_is ".sampling_error_bytes as \$error | (.resident_bytes - $exact | fabs) <= \$error and \$error < $exact / 5"
	json_is "$ITEMS sizes(1) | .[0] == .[1] and .[0] != $patchy and (.[0] / $patchy - 1 | fabs) < 0.1"
	json_is "$ITEMS sizes(2) == ([260, 260] | map(mib))"
}

@test "a process's mappings add up to the Rss of smaps" {
	hold anon:8
	wait_until grep -q sleeping "/proc/$held/status"
	usage -p "$held"
	rss=$(awk '$1 == "Rss:" { print $2 }' "/proc/$held/smaps_rollup")
	# smaps leaves out the few pages that the kernel shares with the vDSO.
	json_is "([.mappings[].resident_bytes] | add) / 1024 - $rss | . >= 0 and . <= 32"
}

@test "a frame counts once in a process, and once in the total" {
	hold anon:16 twice:8 fork
	usage -p "$held"
	json_is "$ITEMS [item(1)[] | [.resident_bytes, .counted_bytes]] | transpose | map(add) ==
		[(32 | mib), (16 | mib)]"
	json_is "$ITEMS [.mappings[] | select(.mapping | test(\"memfd:twice\"))] |
		[map(.resident_bytes), map(.counted_bytes)] | map(add) == [(16 | mib), (8 | mib)]"
	json_is "$ITEMS .processes[0].resident_bytes | . > (24 | mib) and . < (28 | mib)"
	json_is '.resident_bytes == ([.mappings[].counted_bytes] | add) and
		.resident_bytes == ([.types[].resident_bytes] | add)'
}

@test "a process whose first thread has exited is found, by any of its numbers" {
	hold anon:8 headless
	wait_until grep -q zombie "/proc/$held/status"
	threads=("/proc/$held/task/"*)
	usage -p "${threads[0]##*/},${threads[1]##*/}"
	json_is "$ITEMS (sizes(1) | add) == (8 | mib) and [.processes[].pid] == [$held]"
}

@test "a process that keeps remapping and execing causes no error" {
	need_root
	hold anon:1
	steady=$held
	hold churn
	for _ in {1..30}; do
		"$MEMTYPE" usage -p "$steady,$held" --format json >>scans.json || failed=yes
	done
	kill "$steady"
	[[ -z ${failed:-} ]]
	jq -es 'length == 30 and all(.resident_bytes == ([.mappings[].counted_bytes] | add))' scans.json
}

@test "a process that is not there is an error, and not zero bytes" {
	need_root
	run -1 "$MEMTYPE" usage -p 99999999
	[[ $output == *"there is no process 99999999"* ]]
}

@test "without CAP_SYS_ADMIN it names the capability" {
	need_root
	run -1 setpriv --bounding-set=-sys_admin "$MEMTYPE" usage -p $$
	[[ $output == *CAP_SYS_ADMIN* ]]
}

@test "a signal ends a watch with its verdict" {
	need_root
	"$MEMTYPE" usage -I 50ms >watch.txt 3>&- &
	wait_until grep -q Seconds watch.txt
	kill -TERM $!
	wait $!
	grep 'Kernel memory' watch.txt
}

has_snapshot_of_both() {
	"$MEMTYPE" report -i memtype.data --format json >report.json 2>/dev/null || true
	json_is "$ITEMS .snapshot | (sizes(1) | add) == (48 | mib)" report.json >/dev/null
}

@test "a recording has snapshots of a command's children, even of one that left its parent" {
	need_root
	# shellcheck disable=SC2016 # for the inner shell
	"$MEMTYPE" record --source faults -- sh -c '("$0" anon:32 >orphan &); "$0" anon:16 >child' \
		"$BUILD/workloads/resident" 3>&- &
	wait_until has_snapshot_of_both || missed=yes
	wait_until test -s orphan -a -s child
	kill "$(<orphan)" "$(<child)"
	wait $! || true
	[[ -z ${missed:-} ]]
	run -0 "$MEMTYPE" report
	[[ $output == *"Installed, resident and accessed"*"before the end"* ]]
}

@test "--no-residency leaves the resident bytes unknown" {
	need_root
	run -0 --separate-stderr "$MEMTYPE" run --source faults --no-residency --format json -- \
		"$BUILD/workloads/resident" anon:1 exit:100
	json_is '.snapshot.count == 0 and .snapshot.resident_bytes == null and .events[0].residency == []'
}

@test "many processes fit one screen" {
	local pids=()
	for _ in {1..25}; do
		sleep 30 3>&- &
		pids+=($!)
	done
	run "$MEMTYPE" usage -p "$(IFS=,; echo "${pids[*]}")"
	kill "${pids[@]}"
	[[ $output == *'the largest of 25 processes'* ]]
	(($(wc -l <<<"$output") <= 35))
}
