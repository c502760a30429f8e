#!/bin/bash
# Prints the path of a small Linux 6.12 with page_idle, which Debian's kernels lack. The first call
# builds it from Debian's source package, in some minutes; an interrupted build goes on where it was.
#
# usage: page-idle-kernel.sh [--if-built]        --if-built fails rather than build it
set -euo pipefail

# All else is off. The guest has one CPU, and no NUMA, which keeps the build short.
options=(
	# to boot, and to run ordinary programs
	EXPERT 64BIT CC_OPTIMIZE_FOR_SIZE UNWINDER_GUESS PRINTK BUG TTY SERIAL_8250 SERIAL_8250_CONSOLE
	BLK_DEV_INITRD BINFMT_ELF BINFMT_SCRIPT MULTIUSER FUTEX POSIX_TIMERS HIGH_RES_TIMERS ACPI
	FILE_LOCKING SHMEM ADVISE_SYSCALLS PROC_FS PROC_SYSCTL SYSFS TMPFS DEVTMPFS
	# the host's folders (NET does not link without INET), and a disk whose cache has large folios
	PCI VIRTIO_MENU VIRTIO_PCI NET INET NET_9P NET_9P_VIRTIO NETWORK_FILESYSTEMS 9P_FS
	BLOCK BLK_DEV VIRTIO_BLK XFS_FS
	# what memtype reads
	IDLE_PAGE_TRACKING PROC_PAGE_MONITOR PROC_KCORE KALLSYMS CROSS_MEMORY_ATTACH VM_EVENT_COUNTERS PSI
	PERF_EVENTS FTRACE ENABLE_DEFAULT_TRACERS
	CGROUPS MEMCG MEMCG_V1 CGROUP_PERF CGROUP_CPUACCT
	# kinds of memory
	TRANSPARENT_HUGEPAGE TRANSPARENT_HUGEPAGE_MADVISE HUGETLBFS LRU_GEN SWAP ZRAM ZRAM_BACKEND_LZO
	# systemd, and the sandbox of the packaged unit
	EPOLL SIGNALFD EVENTFD TIMERFD INOTIFY_USER FHANDLE UNIX OVERLAY_FS TMPFS_XATTR SYSVIPC
	POSIX_MQUEUE NAMESPACES UTS_NS IPC_NS NET_NS SECCOMP
	# none of the drivers of hardware counters
	PROCESSOR_SELECT
)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/memtype-guest/page-idle
kernel=$cache/vmlinuz-$(sha256sum <<<"${options[*]}" | cut -c1-12)
draft=$cache/build

fetch_source() {
	rm -rf "$draft" && mkdir -p "$draft/part"
	(cd "$draft" && apt-get -o APT::Sandbox::User=root -qq download linux-source-6.12)
	dpkg-deb --fsys-tarfile "$draft"/*.deb | tar -xO --wildcards '*/linux-source-6.12.tar.xz' |
		tar -xJ -C "$draft/part" --strip-components 1
	mv "$draft/part" "$draft/linux"
}

build() {
	local option
	echo "Building a guest kernel with page_idle"
	[[ -d $draft/linux ]] || fetch_source
	cd "$draft/linux"
	# Its objects would only crowd the project's own out of ccache.
	export CCACHE_DISABLE=1 MAKEFLAGS=
	printf 'CONFIG_%s=y\n' "${options[@]}" >wanted.config
	make -s KCONFIG_ALLCONFIG=wanted.config allnoconfig
	for option in "${options[@]}"; do
		grep -qx "CONFIG_$option=y" .config || { echo "This kernel does not take $option."; exit 1; }
	done
	make -s -j"$(nproc)" bzImage
	mv arch/x86/boot/bzImage "$kernel"
	rm -rf "$draft"
}

if [[ ! -f $kernel ]]; then
	[[ ${1:-} != --if-built ]] || exit 1
	mkdir -p "$cache"
	exec 9>"$cache/lock"
	flock 9
	[[ -f $kernel ]] || build >&2
fi
echo "$kernel"
