# shellcheck shell=bash
# Records workloads with known loads on each kind of memory; attribution.bats has the right counts.

watch=mem:0x10000000040/8:rw:u
steps=$BUILD/workloads/steps

"$MEMTYPE" record -e $watch -o known.data -- "$BUILD/workloads/known_loads" 400 300 200 100
"$MEMTYPE" record --remaps -e $watch -o moved.data -- "$steps" file=/mnt/pmem/old first=10 unmap move-anon first=20
"$MEMTYPE" record --source faults -o grown.data -- "$BUILD/workloads/moved_buffer" moves /tmp/old

# One process is there before the recording; the other, and its cgroup, begin during it.
mkdir /sys/fs/cgroup/near
sh -c 'echo $$ >/sys/fs/cgroup/near/cgroup.procs && exec "$@"' - \
	"$steps" name=near node=0 wait=/tmp/attribution first=300 &
until [[ -e /tmp/attribution.ready || ! -e /proc/$! ]]; do sleep 0.1; done
# shellcheck disable=SC2016 # the inner shell expands these
"$MEMTYPE" record -a -e $watch -o two.data -- sh -c '
	mkdir /sys/fs/cgroup/far && echo $$ >/sys/fs/cgroup/far/cgroup.procs
	"$1" name=far node=1 second=700
	touch /tmp/attribution
	while grep -q . /sys/fs/cgroup/near/cgroup.procs; do sleep 0.1; done' - "$steps"
wait
rmdir /sys/fs/cgroup/near /sys/fs/cgroup/far
rm -f /mnt/pmem/old /mnt/pmem/table /tmp/attribution /tmp/attribution.ready
