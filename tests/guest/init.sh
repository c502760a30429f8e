#!/tools/busybox sh
# shellcheck shell=sh
# The guest's first process: mounts, sets any NVDIMMs up, runs the job, and ends the guest.

box() {
	/tools/busybox "$@"
}

attach() {
	box mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000$3" "$1" "$2"
}

set_up_nvdimms() {
	[ -e /sys/firmware/acpi/tables/NFIT ] || return 0
	ndctl create-namespace --force --reconfig namespace0.0 --mode fsdax &&
		mkfs.ext4 -q -b 4096 -E nodiscard /dev/pmem0 &&
		box mount -o dax /dev/pmem0 /mnt/pmem &&
		ndctl create-namespace --force --reconfig namespace1.0 --mode devdax &&
		ndctl create-namespace --force --reconfig namespace2.0 --mode devdax &&
		daxctl reconfigure-device --force --mode system-ram dax2.0
}

set_up_cgroups() {
	if [ "$MACHINE" != legacy ]; then
		box mount -t cgroup2 none /sys/fs/cgroup
		# As systemd would. Until some controller is enabled, cgroups lack even the perf_event one.
		echo +memory >/sys/fs/cgroup/cgroup.subtree_control
		return
	fi
	box mount -t tmpfs none /sys/fs/cgroup
	for controller in memory perf_event cpuacct; do
		box mkdir /sys/fs/cgroup/$controller
		box mount -t cgroup -o $controller none /sys/fs/cgroup/$controller
	done
}

for mount in proc:/proc sysfs:/sys devtmpfs:/dev tmpfs:/tmp tracefs:/sys/kernel/tracing; do
	box mount -t "${mount%%:*}" none "${mount#*:}"
done
box ln -s /proc/self/fd /dev/fd
box ln -s fd/0 /dev/stdin
box ln -s fd/1 /dev/stdout
box ln -s fd/2 /dev/stderr
box hostname guest
for module in /tools/modules/*; do
	[ ! -e "$module" ] || box insmod "$module"
done
attach usr /usr ,ro,cache=loose
attach top /memtype ,ro,cache=loose
attach build /build ,ro,cache=loose
# No write cache: with one, a stat() in 6.12 resets the size of a file that is being written, and
# bytes are lost or become zeros.
attach work /work
attach job /job

MACHINE=$(box cat /job/machine)
export MACHINE PATH=/usr/sbin:/usr/bin HOME=/tmp TOP=/memtype BUILD=/build MEMTYPE=/build/memtype
set_up_cgroups
if set_up_nvdimms >/tmp/nvdimms.log 2>&1 && cd /work; then
	[ ! -e /job/is-first ] || exec bash /job/script
	[ "$MACHINE" != server ] ||
		exec bash -c ". $TOP/tests/guest/systemd.bash && become_built_server 'bash /job/script'"
	bash /job/script
	echo $? >/job/status
else
	box cat /tmp/nvdimms.log
fi
box sync
box poweroff -f
