# shellcheck shell=bash disable=SC2016 # the recorded shells expand their own words
# Memory and CPUs that change during a recording, and a disk that fills up.
# Memory that is in use cannot always be taken offline again.
# order: last

watch=(-c 1 -e mem:0x10000000040/8:rw:u)
known=$BUILD/workloads/known_loads

# dax1.0 is a device for 100 loads, and then RAM. 500 MiB on node 1 do not fit in dax2.0 alone.
"$MEMTYPE" record "${watch[@]}" -e minor-faults -o reconfigured.data -- sh -ec '
	"$0" 0 0 0 100
	sleep 0.5
	daxctl reconfigure-device --force --mode system-ram dax1.0
	numactl --membind 1 dd if=/dev/zero of=/dev/null bs=500M count=1' "$known"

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
