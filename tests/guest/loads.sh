# shellcheck shell=bash
# Known loads on each kind of memory, on every kind of target.

watch=(-c 1 -e mem:0x10000000040/8:rw:u)
known=("$BUILD/workloads/known_loads" 400 300 200 100)

"$MEMTYPE" run "${watch[@]}" -o loads.data -- "${known[@]}" >run.txt
"$MEMTYPE" report -i loads.data --format json >report.json
"$MEMTYPE" map --format json >map.json
"$MEMTYPE" record "${watch[@]}" -a -z -o machine.data -- "${known[@]}"
"$MEMTYPE" record "${watch[@]}" -C 1 -o cpu1.data -- taskset -c 1 "${known[@]}"
"$MEMTYPE" record "${watch[@]}" -C 0 -o cpu0.data -- taskset -c 1 "${known[@]}"
echo $? >cpu0.status

# The workload runs once outside the cgroup and once inside.
mkdir /sys/fs/cgroup/known
"$MEMTYPE" record "${watch[@]}" -G known -o cgroup.data -- \
	sh -c '"$@" && echo $$ >/sys/fs/cgroup/known/cgroup.procs && exec "$@"' sh "${known[@]}"
rmdir /sys/fs/cgroup/known

rm /mnt/pmem/table
"$MEMTYPE" record --source faults -o faults.data -- "${known[@]}"
rm /mnt/pmem/table
