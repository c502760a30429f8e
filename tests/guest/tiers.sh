# shellcheck shell=bash
# A heap on the node that only the HMAT and the kernel's tiers show to be slow.
# machines: tiered
# kernels: 6.12
# order: last

"$MEMTYPE" map --format json >map.json

exec 3< <(exec numactl --membind 2 --cpunodebind 0 "$BUILD/workloads/sized_heap" block 64 4 600)
workload=$!
read -r _ <&3
"$MEMTYPE" record --source timer -F 400 -p $workload --duration 2 -o slow.data
"$MEMTYPE" usage -p $workload --format json >usage.json
kill $workload
wait $workload

# The real SRAT, for a kernel with no memory blocks whose zones all overlap.
mkdir -p /tmp/root/{proc,sys/firmware/acpi/tables,sys/devices/system/node/node{0,1,2}}
cp /proc/{iomem,meminfo} /tmp/root/proc
cp /sys/firmware/acpi/tables/SRAT /tmp/root/sys/firmware/acpi/tables
sed 's/spanned .*/spanned 1000000/' /proc/zoneinfo >/tmp/root/proc/zoneinfo
"$MEMTYPE" map --sysroot /tmp/root --format json >overlapping.json

# Node 0 has less room than this, so reclaim demotes to node 2.
moves() {
	awk '/^pgdemote_/ { down += $2 } /^pgpromote_success/ { up = $2 } END { print "[" up "," down "]" }' /proc/vmstat
}
echo true >/sys/kernel/mm/numa/demotion_enabled
moves >before.json
"$MEMTYPE" record --source faults -c 50 -o demoting.data -- \
	numactl --membind 0 --cpunodebind 0 dd if=/dev/zero of=/dev/null bs=520M count=1 status=none
moves >after.json
echo false >/sys/kernel/mm/numa/demotion_enabled
