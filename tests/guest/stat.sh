#!/bin/bash
# Counts by CPU, and scales sampled loads to the count.
# shellcheck disable=SC2016 # the inner shell expands it
set -x
# shellcheck source=tests/counters.bash
source "$TOP/tests/counters.bash"

# 30,000 faults on CPU 0 and 20,000 on CPU 1, alone in a cgroup.
count_faults() {
	local name=$1 pid
	shift
	"$BUILD/workloads/known_faults" --stop 30000 20000 &
	pid=$!
	await_stop $pid
	echo $pid >/sys/fs/cgroup/counted/cgroup.procs
	"$MEMTYPE" stat record -o "$name.data" -e minor-faults,task-clock -A --format json "$@" -- \
		bash -c 'release "$0"' $pid >"$name.json"
	kill -CONT $pid
	wait $pid
}

mkdir /sys/fs/cgroup/counted
count_faults once -G counted
count_faults intervals -G counted -I 100
count_faults machine -a
rmdir /sys/fs/cgroup/counted

"$MEMTYPE" stat -a --per-thread -e minor-faults,task-clock --format json -- \
	"$BUILD/workloads/known_faults" 2000 >threads.json

"$MEMTYPE" record -o loads.data -e mem:0x10000000040/8:rw:u -c 100 -- \
	"$BUILD/workloads/known_loads" 40030 30030 20030 10030
rm -f /mnt/pmem/table
