# shellcheck shell=bash
# layer: long
# boots: 6.1/legacy page-idle/legacy
# Three heaps of 32 MiB, of which 8 are used: one in a cgroup at its limit, one of another user whom
# memtype may not read, and one in a process whose main thread has exited.
# shellcheck source=tests/guest/services.bash
source "$TOP/tests/guest/services.bash"

referenced_kib() {
	local files=(/proc/"$1"/task/*/smaps_rollup)
	awk '$1 == "Referenced:" { print $2 }' "${files[-1]}"
}

# Without CAP_SYS_PTRACE, root may read only processes of its own that have no capabilities.
AS='setpriv --bounding-set -all'
start full heap 32 8
AS='setpriv --reuid nobody' start foreign heap 32 8
start free leaderless 32 8
full=/sys/fs/cgroup/memory/full
echo $(($(<$full/memory.usage_in_bytes) + (512 << 10))) >$full/memory.limit_in_bytes
AS='setpriv --bounding-set -sys_ptrace' record guards -G full -G foreign -G free
referenced_kib "${started[0]}" >full.kib
referenced_kib "${started[2]}" >free.kib
stop_services
