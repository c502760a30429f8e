# For scripts in the guest: services of known use, in cgroups of either version.

cgroup_folders() {
	if [[ $MACHINE == legacy ]]; then
		echo /sys/fs/cgroup/{memory,perf_event,cpuacct}/"$1"
	else
		echo "/sys/fs/cgroup/$1"
	fi
}

# in_service NAME COMMAND...: becomes that command, so it needs a subshell.
in_service() {
	local folder
	for folder in $(cgroup_folders "$1"); do
		[[ -d $folder ]] || /tools/busybox mkdir -p "$folder"
		echo $BASHPID >"$folder/cgroup.procs"
	done
	exec "${@:2}"
}

# start NAME ARGUMENT...: runs known_use as that service. What it says next is on descriptor $said.
start() {
	# shellcheck disable=SC2086 # $AS is a command with its arguments, or nothing
	exec {said}< <(in_service "$1" ${AS:-} nice -n 10 "$BUILD/workloads/known_use" "${@:2}")
	started+=($!)
	read -r _ <&"$said"
}

stop_services() {
	kill "${started[@]}"
	wait "${started[@]}"
	started=()
}

await() {
	until "$@"; do /tools/busybox sleep 0.5; done
}

# Counts the first chunks of TOUCHES payloads. A recorder that has failed ends the wait too.
has_two_readings() {
	[[ ! -d /proc/$2 ]] || (($(tr '\n' . 2>/dev/null <"$1" |
		LC_ALL=C grep -aoP 'memtype\x00..\x1e\x00.{16}\x00{4}' | /tools/busybox wc -l) >= 2))
}

# record NAME OPTION...: after the second reading, however slow the emulator is, it runs $MEANWHILE
# and goes on for 3 s.
record() {
	# shellcheck disable=SC2086 # as in start
	${AS:-} "$MEMTYPE" record --plan -F 50 -o "/tmp/$1.data" "${@:2}" &
	local recorder=$!
	await has_two_readings "/tmp/$1.data" $recorder
	${MEANWHILE:-}
	/tools/busybox sleep 3
	kill $recorder
	wait $recorder
	/tools/busybox mv "/tmp/$1.data" .
}

# XFS where the kernel has it built in, since its page cache has large folios.
mount_disk() {
	if [[ $(</proc/filesystems) == *xfs* ]]; then
		mkfs.xfs -qfK /dev/vda
	else
		mkfs.ext4 -qF -E nodiscard -O ^has_journal /dev/vda
	fi
	/tools/busybox mkdir -p /mnt/disk
	/tools/busybox mount /dev/vda /mnt/disk
}

# write_file SERVICE PATH MIB: leaves it all in the page cache, charged to that service.
write_file() {
	(in_service "$1" dd if=/dev/zero of="$2" bs=256K count=$(($3 * 4)) conv=fsync status=none)
}

hide_read_tracepoint() {
	/tools/busybox mount -t tmpfs none /sys/kernel/tracing/events/filemap
}

show_read_tracepoint() {
	/tools/busybox umount /sys/kernel/tracing/events/filemap
}
