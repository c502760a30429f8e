# shellcheck shell=bash
# As the guest's first process, turns it into a server: /usr with the files of a package, from
# /work/root, and systemd, which then runs server_job.sh.
# Linux 5.10 gets cgroup v1, as RHEL 8 has it.

root=/mnt/root
mkdir $root /tmp/usr
mount -t tmpfs -o mode=755 none $root
mkdir -p $root/{usr,var/tmp,run,root,home,proc,sys,dev,tmp,memtype,build,work,job,mnt/pmem}
cp -a /etc /bin /sbin /lib /lib64 /tools $root
cp -r /work/root/usr/{bin,lib} /tmp/usr
mount -t overlay -o lowerdir=/tmp/usr:/usr none $root/usr
for folder in memtype build work job mnt/pmem; do
	mount --no-mtab --move /$folder $root/$folder
done

mkdir -p $root/etc/systemd/system && cd $root/etc/systemd/system || exit
# Of the usual start-up, which takes minutes under emulation, only the journal is wanted.
for unit in /usr/lib/systemd/system/sysinit.target.wants/*; do
	[[ $unit == */systemd-journald.service ]] || /tools/busybox ln -s /dev/null "${unit##*/}"
done
cat >job.service <<-END
	[Service]
	Environment=TOP=$TOP BUILD=$BUILD
	WorkingDirectory=/work
	ExecStart=/bin/bash -c 'bash $TOP/tests/release/server_job.sh >job.log 2>&1; echo \$\$? >/job/status'
	ExecStopPost=/bin/sh -c 'sync; /tools/busybox poweroff -f'
END
cat >shop.service <<-END
	[Service]
	ExecStart=$BUILD/workloads/hot_cold misplaced 600
	StandardOutput=file:/tmp/places
END
mkdir -p $root/etc/default
echo 'ARGS="--duration 2 --interval 30"' >$root/etc/default/memtype-export
tr -d - </proc/sys/kernel/random/boot_id >$root/etc/machine-id

echo -memory >/sys/fs/cgroup/cgroup.subtree_control
umount /sys/fs/cgroup
export SYSTEMD_PROC_CMDLINE='systemd.unit=job.service systemd.show_status=yes' SYSTEMD_GENERATOR_PATH=/none
[[ $(uname -r) != 5.10.* ]] ||
	SYSTEMD_PROC_CMDLINE+=' systemd.unified_cgroup_hierarchy=0 systemd.legacy_systemd_cgroup_controller=1'
cd / && exec /tools/busybox switch_root $root /usr/lib/systemd/systemd
