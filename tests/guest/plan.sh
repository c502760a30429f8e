# shellcheck shell=bash
# kernels: 6.12
# A hot table on persistent memory beside a cold buffer in DRAM, recorded while it runs.

exec 3< <(exec "$BUILD/workloads/hot_cold" misplaced 600)
workload=$!
head -n 2 <&3 >layout.txt
"$MEMTYPE" record --plan -F 400 -p $workload --duration 4 -o misplaced.data
kill $workload
wait $workload
"$MEMTYPE" plan -i misplaced.data --fast 4M --format json >plan.json
"$MEMTYPE" plan -i misplaced.data --format json >default.json
grep MemTotal /sys/devices/system/node/node1/meminfo >slow.txt
