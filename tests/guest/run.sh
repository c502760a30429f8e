#!/bin/bash
# Runs the guest tests that are named, or all, and prints TAP. NAME.sh runs in the guest and leaves
# files; NAME.bats checks them on the host. Each pair of a kernel and a machine is booted once.
#
# A script may have these comment lines; all but the third show the defaults.
#
#   # machines: nvdimm       any of those that tests/guest/boot describes
#   # kernels: 6.1 6.12
#   # boots: 6.1/legacy ...  in place of those two, to name each pair
#   # order: any             "last" for a script that leaves the machine changed
#   # layer: guest           "long" for one that tests/run leaves out unless that layer is named
#
# $KERNELS and $MACHINES keep only those boots; $KERNELS also replaces the default kernels.
#
# usage: run.sh [--boots] [NAME...]        --boots lists "KERNEL MACHINE" for each boot
set -uo pipefail

cd "$(dirname "$0")/../.." || exit
export BUILD=${BUILD:-build}

# declared NAME KEY DEFAULT
declared() {
	sed -n "s/^# $2: *//p" "tests/guest/$1.sh" | grep . || echo "$3"
}

# Prints "KERNEL/MACHINE" for each boot that a script asks for.
boots_of() {
	local kernel machine
	for kernel in $(declared "$1" kernels "${KERNELS:-6.1 6.12}"); do
		for machine in $(declared "$1" machines nvdimm); do
			echo "$kernel/$machine"
		done
	done
}

# Prints "KERNEL MACHINE ORDER NAME" for each run of these scripts, in the order to run them.
list_runs() {
	local name boot kernel machine
	for name; do
		for boot in $(declared "$name" boots "$(boots_of "$name")"); do
			kernel=${boot%/*} machine=${boot#*/}
			[[ " ${KERNELS:-$kernel} " == *" $kernel "* ]] || continue
			[[ " ${MACHINES:-$machine} " == *" $machine "* ]] || continue
			echo "$kernel $machine $(declared "$name" order any) $name"
		done
	done | LC_ALL=C sort
}

# boot_scripts KERNEL MACHINE RESULTS NAME...
boot_scripts() {
	local name
	rm -rf "$3" && mkdir -p "$3"
	for name in "${@:4}"; do
		echo "mkdir $name && (cd $name && timeout 600 bash \$TOP/tests/guest/$name.sh >script.log 2>&1)"
		echo "echo \$SECONDS $name >>seconds.log"
	done >"$3/all.sh"
	tests/guest/boot -k "$1" -m "$2" -d "$3" "$3/all.sh"
}

# boot_and_check KERNEL MACHINE NAME...
boot_and_check() {
	local results name status=0
	results=$(realpath "$BUILD")/guest/$1-$2
	if [[ $1 == page-idle ]] && ! tests/guest/page-idle-kernel.sh --if-built >/dev/null; then
		printf "ok 1 $1 $2/%s # skip the kernel with page_idle is not built: sudo make setup guest-kernel\n" "${@:3}"
		return
	fi
	# The second try is for a guest that died, as emulated ones rarely do; never for a failed test.
	boot_scripts "$1" "$2" "$results" "${@:3}" || boot_scripts "$1" "$2" "$results" "${@:3}" ||
		echo "not ok 0 $1 $2: boot"
	for name in "${@:3}"; do
		KERNEL=$1 MACHINE=$2 GUEST_RESULTS=$results \
			bats --tap --print-output-on-failure "tests/guest/$name.bats" 2>&1 |
			sed -E "s,^(not )?ok [0-9]+ ,&$1 $2/$name: ," || status=1
	done
	return $status
}

only_list=false
[[ ${1:-} != --boots ]] || { only_list=true; shift; }
names=("$@")
(($#)) || mapfile -t names < <(basename -s .bats tests/guest/*.bats)
for name in "${names[@]}"; do
	[[ -f tests/guest/$name.bats ]] || { echo "there is no guest test '$name'" >&2; exit 2; }
done
runs=$(list_runs "${names[@]}")
[[ -n $runs ]] || { echo "none of these tests runs on the chosen kernels and machines" >&2; exit 2; }
mapfile -t boots < <(cut -d ' ' -f 1,2 <<<"$runs" | uniq)
if $only_list; then
	printf '%s\n' "${boots[@]}"
	exit
fi
if ! command -v qemu-system-x86_64 >/dev/null || [[ $(uname -m) != x86_64 ]]; then
	echo "ok 1 boot # skip needs QEMU on x86-64"
	exit
fi

status=0
for boot in "${boots[@]}"; do
	mapfile -t names < <(awk -v boot="$boot" '$1 " " $2 == boot { print $4 }' <<<"$runs")
	boot_and_check "${boot% *}" "${boot#* }" "${names[@]}" || status=1
done
exit $status
