#!/bin/bash
# Watches the idle guest, and then one where a program in its own cgroup keeps filling pipes.
# layer: long
# machines: tiered
# kernels: 6.12
cgroup=/sys/fs/cgroup/test.slice/leaky.service

"$MEMTYPE" usage -I 1s --duration 30s --format json >idle.json

mkdir -p $cgroup
# shellcheck disable=SC2016 # the inner shell expands its own words
sh -c 'echo $$ >"$0"/cgroup.procs && exec "$@"' $cgroup "$BUILD/workloads/kernel_memory" pipes 256 >/tmp/held &
filler=$!
echo $filler >filler.pid
"$MEMTYPE" usage -I 1s --duration 30s >growing.txt
"$MEMTYPE" kmem record -g --duration 5s -o pipes.data
kill $filler
wait $filler
rmdir $cgroup ${cgroup%/*}
mv /tmp/held .
chmod a+r pipes.data
