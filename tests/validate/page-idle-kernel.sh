#!/bin/bash
# Prints the path of a small guest kernel with page_idle, which Debian's kernels lack. The first
# call builds it from Debian's source package, or from the tree in $LINUX_SOURCE, in some minutes.
set -euo pipefail

cache=${XDG_CACHE_HOME:-$HOME/.cache}/memtype-guest/page-idle
options=(64BIT PRINTK TTY SERIAL_8250 SERIAL_8250_CONSOLE BLK_DEV_INITRD BINFMT_ELF BINFMT_SCRIPT
	MULTIUSER FUTEX EPOLL SIGNALFD EVENTFD TIMERFD POSIX_TIMERS HIGH_RES_TIMERS FILE_LOCKING SHMEM
	ADVISE_SYSCALLS PROC_FS PROC_SYSCTL PROC_PAGE_MONITOR SYSFS TMPFS DEVTMPFS PCI VIRTIO_MENU
	VIRTIO_PCI NET NET_9P NET_9P_VIRTIO NETWORK_FILESYSTEMS 9P_FS TRANSPARENT_HUGEPAGE
	TRANSPARENT_HUGEPAGE_MADVISE IDLE_PAGE_TRACKING ACPI)

fetch_source() {
	(cd "$cache/build" && apt-get -o APT::Sandbox::User=root -qq download linux-source-6.12)
	dpkg-deb --fsys-tarfile "$cache"/build/*.deb | tar -xO --wildcards '*/linux-source-6.12.tar.xz' |
		tar -xJ -C "$cache/build"
}

build() {
	local source=${LINUX_SOURCE:-$cache/build/linux-source-6.12} objects=$cache/build/objects
	mkdir -p "$objects"
	[[ -d $source ]] || fetch_source
	make -s -C "$source" O="$objects" tinyconfig
	for option in "${options[@]}"; do
		"$source/scripts/config" --file "$objects/.config" --enable "$option"
	done
	make -s -C "$source" O="$objects" olddefconfig
	make -s -C "$source" O="$objects" -j"$(nproc)" bzImage
	cp "$objects/arch/x86/boot/bzImage" "$cache/vmlinuz"
	rm -rf "$cache/build"
}

[[ -f $cache/vmlinuz ]] || build >&2
echo "$cache/vmlinuz"
