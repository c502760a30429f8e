# shellcheck shell=bash
# kernels: 6.1
# Promotes a heap on the slow node after NUMA balancing has marked its pages.

exec 3< <(exec "$BUILD/workloads/checked_heap" 16 1)
pid=$!
read -r heap <&3

marked_pages() {
	awk '$1 == "numa_pte_updates" { print $2 }' /proc/vmstat
}

balancing=$(</proc/sys/kernel/numa_balancing)
echo 0 >/proc/sys/kernel/numa_balancing
migratepages $pid 0 1
"$MEMTYPE" record --source timer -F 300 -p $pid --duration 2 -o /tmp/marked.data
enough=$(($(marked_pages) + 4096))
echo 1 >/proc/sys/kernel/numa_balancing
until (($(marked_pages) >= enough)); do sleep 0.2; done
echo 0 >/proc/sys/kernel/numa_balancing
"$MEMTYPE" move -i /tmp/marked.data --fast 64M --apply --journal /tmp/marked.journal --format json >move.json
grep "^${heap#0x} " /proc/$pid/numa_maps >placement
kill -USR1 $pid
cat <&3 >contents
echo "$balancing" >/proc/sys/kernel/numa_balancing
rm /tmp/marked.*
