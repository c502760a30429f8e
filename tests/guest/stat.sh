#!/bin/bash
# Counts by CPU, and scales sampled loads to the count.
# shellcheck disable=SC2016 # the inner shell expands it
set -x
# shellcheck source=tests/counters.bash
source "$TOP/tests/counters.bash"

# 30,000 faults on CPU 0 and 20,000 on CPU 1, alone in a cgroup, with three counts around them.
"$BUILD/workloads/known_faults" --stop 30000 20000 &
pid=$!
await_stop $pid
mkdir /sys/fs/cgroup/counted
echo $pid >/sys/fs/cgroup/counted/cgroup.procs
stat=("$MEMTYPE" stat -e "minor-faults,task-clock" -A --format json)
"${stat[@]}" -o once.json record -o once.data -G counted -- \
	"${stat[@]}" -o intervals.json record -o intervals.data -G counted -I 100 -- \
	"${stat[@]}" -o machine.json record -o machine.data -a -- \
	bash -c 'release "$0"' $pid
kill -CONT $pid
wait $pid
rmdir /sys/fs/cgroup/counted

"$MEMTYPE" stat -a --per-thread -e minor-faults,task-clock --format json -- \
	"$BUILD/workloads/known_faults" 2000 >threads.json

"$MEMTYPE" record -o loads.data -e mem:0x10000000040/8:rw:u -c 100 -- \
	"$BUILD/workloads/known_loads" 40030 30030 20030 10030
rm -f /mnt/pmem/table
