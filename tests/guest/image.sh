#!/bin/bash
# Prints the folder that holds "vmlinuz" and "initramfs" for a series of Debian's kernels, making
# them first if need be. The kernel package is only unpacked; nothing is installed.
# For page-idle there is only an initramfs, without drivers.
#
# usage: image.sh 5.10|6.1|6.12|page-idle
set -euo pipefail

series=$1
here=$(dirname "$(realpath "$0")")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/memtype-guest/$series
image=$cache/$(cat "$0" "$here/init.sh" | sha256sum | cut -c1-12)
drivers=(virtio_pci virtio_blk 9pnet_virtio 9p nfit nd_pmem dax_pmem device_dax kmem crc32c_generic ext4 overlay)

# Debian 12 has 6.1 and 6.12, and Debian 11 has 5.10. A series that this machine's release lacks comes
# from Debian's archive, checked against its keys.
apt_options=()
use_debian_archive() {
	local state=$cache/apt keys=/usr/share/keyrings/debian-archive-keyring.gpg
	local suite suites=('debian bookworm' 'debian-security bookworm-security')
	[[ $series != 5.10 ]] || suites=('debian bullseye')
	mkdir -p "$state/lists/partial"
	for suite in "${suites[@]}"; do
		echo "deb [arch=amd64 signed-by=$keys] ${DEBIAN_MIRROR:-http://deb.debian.org}/$suite main"
	done >"$state/sources.list"
	apt_options=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
		-o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state")
	apt-get "${apt_options[@]}" -qq update
}

newest_package() {
	apt-cache "${apt_options[@]}" pkgnames "linux-image-$series." |
		grep -E '^linux-image-[0-9.]+(-[0-9]+|\+deb[0-9.+]+)-amd64$' | sort -V | tail -n 1
}

unpack_kernel() {
	local package draft=$cache/kernel.part
	package=$(newest_package) || { use_debian_archive && package=$(newest_package); }
	echo "Fetching $package for the guest" >&2
	rm -rf "$draft" && mkdir -p "$draft"
	(cd "$draft" && apt-get "${apt_options[@]}" -o APT::Sandbox::User=root -qq download "$package")
	dpkg-deb --extract "$draft"/*.deb "$draft"
	rm "$draft"/*.deb
	[[ -e $draft/lib ]] || ln -s usr/lib "$draft/lib"
	depmod --basedir "$draft" "$(ls "$draft/lib/modules")"
	mv "$draft" "$cache/kernel"
}

# Numbered, so that the guest can load them in order without modprobe.
copy_drivers() {
	local into=$1 number=100 verb path name
	while read -r verb path _; do
		name=$(basename "${path%.xz}")
		if [[ $verb == insmod ]] && ! compgen -G "$into/???-$name" >/dev/null; then
			number=$((number + 1))
			xz --decompress --stdout --force "$path" >"$into/$number-$name"
		fi
	done < <(modprobe --config /dev/null --dirname "$cache/kernel" --show-depends --all \
		--set-version "$(ls "$cache/kernel/lib/modules")" "${drivers[@]}")
}

make_image() {
	local root=$image.part/root name
	rm -rf "$image.part"
	mkdir -p "$root"/{tools/modules,proc,sys,dev,tmp,etc,usr,memtype,build,work,job,mnt/pmem}
	for name in bin sbin lib lib64; do
		ln -s "usr/$name" "$root/$name"
	done
	install "$(command -v busybox)" "$root/tools/busybox"
	install "$here/init.sh" "$root/init"
	cp -R /etc/alternatives /etc/mke2fs.conf "$root/etc"
	printf '%s\n' root:x:0:0::/tmp:/bin/sh nobody:x:65534:65534::/:/bin/sh >"$root/etc/passwd"
	printf '%s\n' root:x:0: nogroup:x:65534: >"$root/etc/group"
	if [[ $series != page-idle ]]; then
		copy_drivers "$root/tools/modules"
		cp "$cache"/kernel/boot/vmlinuz-* "$image.part/vmlinuz"
	fi
	(cd "$root" && find . | cpio --create --quiet --format newc --owner 0:0) >"$image.part/initramfs"
	rm -rf "$root"
	mv "$image.part" "$image"
}

PATH=$PATH:/usr/sbin:/sbin
mkdir -p "$cache"
exec 9>"$cache/lock"
flock 9
[[ $series == page-idle || -d $cache/kernel ]] || unpack_kernel >&2
[[ -d $image ]] || make_image >&2
echo "$image"
