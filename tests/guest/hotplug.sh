# shellcheck shell=bash disable=SC2016 # the recorded shells expand their own words
# Memory and CPUs that change during a recording, and a disk that fills up.

watch=(-c 1 -e mem:0x10000000040/8:rw:u)
known=$BUILD/workloads/known_loads

# dax1.0 is a device for the first 100 loads. For the next 300 it is RAM, and all of node 1.
"$MEMTYPE" record "${watch[@]}" -o reconfigured.data -- sh -ec '
	"$0" 0 0 0 100
	sleep 0.5
	daxctl offline-memory dax2.0
	daxctl reconfigure-device --force --mode system-ram dax1.0
	"$0" 0 300' "$known"
daxctl reconfigure-device --force --mode devdax dax1.0
daxctl online-memory dax2.0
rm /mnt/pmem/table

online=/sys/devices/system/cpu/cpu1/online
"$MEMTYPE" record "${watch[@]}" -a -o offline.data -- sh -ec '
	taskset -c 1 "$0" 10
	echo 0 >"$1"
	"$0" 20' "$known" $online
echo 1 >$online

mkdir /tmp/small && mount -t tmpfs -o size=512k none /tmp/small
"$MEMTYPE" record --source faults -o /tmp/small/full.data -- "$BUILD/workloads/fault_storm" 10000 2>full.log
echo $? >full.status
cp /tmp/small/full.data . && umount /tmp/small
