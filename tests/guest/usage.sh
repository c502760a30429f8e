#!/bin/bash
# Known amounts of every kind of memory, seen by process, by cgroup, and in a recording.
# shellcheck source=tests/resident.bash
source "$TOP/tests/resident.bash"

pool=/sys/devices/system/node/node0/hugepages/hugepages-2048kB/nr_hugepages
group=/sys/fs/cgroup/usage-test

echo 4 >$pool
hold node0:8 node1:12 file:6:/mnt/pmem/usage-mapped file:32:/dev/dax1.0 hugetlb:4 thp:4 \
	hugezero:8 holes:4:/mnt/pmem/usage-holes reserve:1048576 sparse:4096 \
	write:3:/mnt/pmem/usage-open
"$MEMTYPE" usage -p "$held" --format json >process.json
"$MEMTYPE" usage -p "$held" >process.txt
# The workload is idle, so the faults are this shell's, while it waits for a snapshot to be saved.
"$MEMTYPE" record --source faults -p "$held,$$" -o /tmp/held.data &
until "$MEMTYPE" report -i /tmp/held.data --format json 2>/dev/null | grep -q /dev/dax; do
	kill -0 $! || break
	sleep 0.2
done
kill $!
wait $!
mv /tmp/held.data .
"$MEMTYPE" usage >machine.txt
df -B1 --output=size,used,avail /mnt/pmem | tail -n 1 >df.txt
release
echo 0 >$pool

# The shell joins the cgroup only to start the workload there, which is then in a child of it.
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir -p $group/child
home=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)
echo $$ >$group/child/cgroup.procs
hold node1:12 write:16:/tmp/usage-cache write:0:/dev/dax1.0 fork
echo $$ >"$home/cgroup.procs"
"$MEMTYPE" usage -G usage-test --format json >cgroup.json
"$MEMTYPE" usage -G usage-test >cgroup.txt
"$MEMTYPE" usage -a --format json >all.json
release
until rmdir $group/child 2>/dev/null; do sleep 0.1; done
rmdir $group
rm /tmp/usage-cache /mnt/pmem/usage-*
