# shellcheck shell=bash
# layer: long
# machines: tiered
# kernels: 6.12
# Moves tests/workloads/mixed_memory.c down from DRAM and up from the slow node, and records it again.

# record NAME [--plan]: a guest that gets little CPU time needs longer to gather enough samples.
record() {
	for seconds in 25 60; do
		"$MEMTYPE" record "${@:2}" -p "$pid" --duration $seconds -o "/tmp/$1.data"
		"$MEMTYPE" info -i "/tmp/$1.data" --format json | grep -qE '^  "samples": [0-9]{5}' &&
			{ (($# == 1)) || "$MEMTYPE" move -i "/tmp/$1.data" --fast 48M >/dev/null; } && break
	done 2>>record.log
}

# try NAME NODE PAGES
try() {
	exec 3< <(exec numactl --membind="$2" --cpunodebind=0 "$BUILD/workloads/mixed_memory" "$3")
	pid=$!
	head -n 1 <&3 >"$1.addresses"
	record before --plan
	"$MEMTYPE" plan -i /tmp/before.data --fast 48M --format json >"$1.plan.json"
	"$MEMTYPE" move -i /tmp/before.data --fast 48M --granule 4K --format json >"$1.fine.json"
	"$MEMTYPE" move -i /tmp/before.data --fast 48M --apply --journal /tmp/mixed.journal --format json >"$1.json"
	cat "/proc/$pid/numa_maps" >"$1.numa_maps"
	record after --no-residency
	"$MEMTYPE" diff /tmp/before.data /tmp/after.data --format json >"$1.diff.json"
	kill "$pid"
	wait "$pid"
	rm /tmp/{before,after}.data* /tmp/mixed.journal
}

try down 0 small
try up 2 huge
