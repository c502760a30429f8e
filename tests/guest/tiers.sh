# shellcheck shell=bash
# A heap on the node that only the HMAT and the kernel's tiers show to be slow.
# machines: tiered
# kernels: 6.12
# order: last

"$MEMTYPE" map --format json >map.json

exec 3< <(exec numactl --membind 2 --cpunodebind 0 "$BUILD/workloads/sized_heap" block 64 4 600)
workload=$!
read -r _ <&3
# A guest that gets little CPU time needs longer to gather enough for a plan.
for seconds in 2 8 20; do
	"$MEMTYPE" record --source timer -F 400 -p $workload --duration $seconds -o slow.data
	"$MEMTYPE" plan -i slow.data --fast 8M >/dev/null && break
done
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
