# For the guest's first process.

# become_server USR COMMAND: lays the files in the folder USR over /usr, and starts systemd, which
# runs the command in /work and then ends the guest. Linux 5.10 gets cgroup v1, as RHEL 8 has it.
become_server() {
	local root=/mnt/root folder unit
	mkdir $root
	mount -t tmpfs -o mode=755 none $root
	mkdir -p $root/{usr,var/tmp,run,root,home,proc,sys,dev,tmp,memtype,build,work,job,mnt/pmem}
	mkdir -p /etc/systemd/system /etc/default
	cp -a /etc /bin /sbin /lib /lib64 /tools $root
	mount -t overlay -o "lowerdir=$1:/usr" none $root/usr
	for folder in memtype build work job mnt/pmem; do
		! mountpoint -q /$folder || mount --no-mtab --move /$folder $root/$folder
	done

	cd $root/etc/systemd/system || exit
	# Of the usual start-up, which takes minutes under emulation, only the journal and tracefs are wanted.
	for unit in /usr/lib/systemd/system/sysinit.target.wants/*; do
		[[ $unit == */@(systemd-journald.service|sys-kernel-tracing.mount) ]] ||
			/tools/busybox ln -s /dev/null "${unit##*/}"
	done
	cat >job.service <<-END
		[Service]
		Environment=TOP=$TOP BUILD=$BUILD MEMTYPE=/usr/bin/memtype MACHINE=$MACHINE
		WorkingDirectory=/work
		ExecStart=/bin/bash -c '$2 >job.log 2>&1; echo \$\$? >/job/status'
		ExecStopPost=/bin/sh -c 'sync; /tools/busybox poweroff -f'
	END
	tr -d - </proc/sys/kernel/random/boot_id >$root/etc/machine-id

	echo -memory >/sys/fs/cgroup/cgroup.subtree_control
	umount /sys/fs/cgroup
	export SYSTEMD_PROC_CMDLINE='systemd.unit=job.service systemd.show_status=error' SYSTEMD_GENERATOR_PATH=/none
	[[ $(uname -r) != 5.10.* ]] ||
		SYSTEMD_PROC_CMDLINE+=' systemd.unified_cgroup_hierarchy=0 systemd.legacy_systemd_cgroup_controller=1'
	cd / && exec /tools/busybox switch_root $root /usr/lib/systemd/systemd
}

# The same, with the built program and its unit where a package would put them.
become_built_server() {
	install -D "$MEMTYPE" /tmp/usr/bin/memtype
	install -D -m 644 -t /tmp/usr/lib/systemd/system "$TOP/data/memtype-export.service"
	become_server /tmp/usr "$1"
}
