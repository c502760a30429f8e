# shellcheck shell=bash
# machines: tiered
# kernels: 6.12
# Moves a heap between the tiers and back, and tries each way in which a move must not go through.

# start_heap NODE ARGUMENT...: sets $pid and $heap. Its later lines are read from descriptor 3.
start_heap() {
	exec 3< <(exec numactl --membind="$1" --cpunodebind=0 "$BUILD/workloads/checked_heap" "${@:2}")
	pid=$!
	read -r heap <&3
}

# A guest that gets little CPU time needs longer to gather enough for a plan.
record() {
	for seconds in 6 20 60; do
		"$MEMTYPE" record --plan -p "$pid" --duration $seconds -o /tmp/heap.data
		"$MEMTYPE" move -i /tmp/heap.data --fast 16M >/dev/null && break
	done 2>>record.log
}

# The kernel's own word on where the heap is.
placement() {
	grep "^${heap#0x} " "/proc/$pid/numa_maps" >"$1.placement"
}

# move NAME ARGUMENT...
move() {
	"$MEMTYPE" move --format json "${@:2}" >"$1.json" 2>"$1.err"
	echo $? >"$1.status"
	[[ ! -e /proc/$pid ]] || placement "$1"
}

move_by_plan() {
	move "$1" -i /tmp/heap.data --fast 16M "${@:2}"
}

has_begun_to_move() {
	placement moving
	grep -q N0= moving.placement
}

# Huge pages fill a node at once, and leave only its scattered pages free.
reserve_dram() {
	echo "$1" | tee /sys/devices/system/node/node[01]/hugepages/hugepages-2048kB/nr_hugepages >/dev/null
}

finish_heap() {
	kill -USR1 "$pid"
	cat <&3 >"$1.contents"
	wait "$pid"
}

start_heap 2 64 8
record
move_by_plan preview --journal /tmp/preview.journal
"$MEMTYPE" move -i /tmp/heap.data --fast 16M --format csv >preview.csv
[[ ! -e /tmp/preview.journal ]] || touch preview.wrote
reserve_dram 1000
grep MemFree /sys/devices/system/node/node[01]/meminfo >full.free
move_by_plan full --apply --journal /tmp/full.journal --keep-free 100M
reserve_dram 0
move_by_plan apply --apply --journal /tmp/heap.journal
"$MEMTYPE" top -b -n 1 -d 2 -p "$pid" --format json >top.json
move undo --undo /tmp/heap.journal

"$MEMTYPE" move -i /tmp/heap.data --fast 16M --apply --rate 1M --journal /tmp/killed.journal 2>killed.err &
mover=$!
until has_begun_to_move || ! kill -0 $mover; do sleep 0.1; done
kill -KILL $mover
wait $mover
placement killed
move undo_killed --undo /tmp/killed.journal

echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/slow && echo 2 >/sys/fs/cgroup/slow/cpuset.mems && echo "$pid" >/sys/fs/cgroup/slow/cgroup.procs
move_by_plan cpuset --apply --journal /tmp/cpuset.journal
finish_heap promoted
rmdir /sys/fs/cgroup/slow && echo -cpuset >/sys/fs/cgroup/cgroup.subtree_control
move_by_plan ended --apply --journal /tmp/ended.journal

# The same program under the same pid.
old_pid=$pid
echo $((old_pid - 1)) >/proc/sys/kernel/ns_last_pid
start_heap 2 64 8
[[ $pid == "$old_pid" ]] && touch pid.reused
move_by_plan reused --apply --journal /tmp/reused.journal
move undo_reused --undo /tmp/heap.journal
finish_heap reused

# All in DRAM, where the program has bound it.
start_heap 1 64 8 0
record
move_by_plan bound --apply --journal /tmp/bound.journal
move_by_plan forced --apply --force --journal /tmp/bound.journal
kill -USR2 "$pid"
read -r _ <&3
move undo_replaced --undo /tmp/bound.journal
move_by_plan replaced
kill "$pid"
wait "$pid"
rm /tmp/heap.data* /tmp/*.journal
