# shellcheck shell=bash
# layer: long
# boots: page-idle/server
# systemd runs the shipped unit with --plan, beside two services of another user: a heap of 64 MiB of
# which 16 are used, and a file of 64 MiB of which 32 are.
# shellcheck source=tests/guest/services.bash
source "$TOP/tests/guest/services.bash"

metrics=/var/lib/prometheus/node-exporter/memtype.prom

# start_unit NAME SLICE ARGUMENT...
start_unit() {
	cat >"/run/systemd/system/$1.service" <<-END
		[Service]
		User=nobody
		Nice=10
		Slice=$2
		ExecStart=$BUILD/workloads/known_use ${*:3}
		StandardOutput=file:/tmp/$1.said
	END
	systemctl start "$1"
	await grep -qs ready "/tmp/$1.said"
}

has_window() {
	[[ -e $metrics || ! -e /sys/fs/cgroup/system.slice/memtype-export.service ]]
}

# Fails if a service was not sized in it.
take_window() {
	/tools/busybox rm -f $metrics
	await has_window
	/tools/busybox mv $metrics "$1.prom"
	[[ $(grep -c '^memtype_service_idle.*\.service"} 0$' "$1.prom") == 2 ]]
}

# The heap is used whole just once, and the third window begins after that.
sweep_heap() {
	: >/tmp/heap.said
	kill -USR1 "$(</sys/fs/cgroup/system.slice/heap.service/cgroup.procs)"
	await grep -q swept /tmp/heap.said
}

mount_disk
write_file shop.slice/loader /mnt/disk/table 64
chown nobody /mnt/disk/table
start_unit heap system.slice heap 64 16
start_unit store shop-db.slice file 64 32 /mnt/disk/table
hide_read_tracepoint

# A slow emulator needs longer windows.
for seconds in 3 10 30; do
	echo "ARGS=--plan --duration $seconds --interval $seconds --top 1 --slowdown 0.1 --slow-latency 20x -F 50" \
		>/etc/default/memtype-export
	systemctl start memtype-export
	take_window first && sweep_heap && take_window second && take_window third
	status=$?
	systemctl stop memtype-export
	((status)) || break
done
systemctl show --property Result,NRestarts memtype-export >unit.txt
journalctl --unit memtype-export >journal.txt

record all -a
