# shellcheck shell=bash
# layer: long
# boots: page-idle/plain
# Memory of many kinds, whose use is known, on a kernel with page_idle.
# shellcheck source=tests/guest/services.bash
source "$TOP/tests/guest/services.bash"

"$BUILD/tools/watch_waits" >waits.txt

declare -A workers=([pool]=200 [inherited]=40)
for kind in pool inherited; do
	start $kind $kind 24 16 "${workers[$kind]}"
	record $kind -G $kind
	/tools/busybox cp /sys/fs/cgroup/$kind/memory.stat $kind.stat
	stop_services
done

huge_pages=/sys/kernel/mm/transparent_hugepage
echo 16 >/proc/sys/vm/nr_hugepages
start heap heap 64 16
start slices slices 64 32 8
start lazy lazy 64 16
start leaderless leaderless 64 16
start hugetlb hugetlb 32 16
start huge huge 64 16
echo never >$huge_pages/hugepages-2048kB/enabled
echo madvise >$huge_pages/hugepages-64kB/enabled
start folios huge 64 16
grep -h . $huge_pages/hugepages-{2048,64}kB/stats/nr_anon >folios.txt
echo never >$huge_pages/hugepages-64kB/enabled
echo inherit >$huge_pages/hugepages-2048kB/enabled
record kinds -G heap -G slices -G lazy -G leaderless -G hugetlb -G huge -G folios
stop_services
echo 0 >/proc/sys/vm/nr_hugepages

# The heap and the workers come after the first frames were drawn.
start late heap 2 1
MEANWHILE='start late inherited 64 16 8' record late -G late
stop_services
