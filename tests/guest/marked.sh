# shellcheck shell=bash
# kernels: 6.1
# Brings a heap back from the slow node after NUMA balancing has marked its pages.

exec 3< <(exec "$BUILD/workloads/checked_heap" 16 1)
pid=$!
read -r heap <&3

# undo NAME ACTION FROM TO: takes back a move of the whole heap, which needs no recording.
undo() {
	local range stat
	printf -v range '%s %#x' "$heap" $((heap + (16 << 20)))
	read -ra stat </proc/$pid/stat
	printf 'memtype journal 1\nboot %s\nprocess %d %d %#x checked_heap\nmapping %s 0 0 [anon]\n%s\nend\n' \
		"$(</proc/sys/kernel/random/boot_id)" $pid "${stat[21]}" "${stat[27]}" "$range" "$2 $range $3 $4" >"$1.journal"
	kill -STOP $pid # it would take half of the emulator's time
	"$MEMTYPE" move --undo "$1.journal" --format json >"$1.json"
	grep "^${heap#0x} " /proc/$pid/numa_maps >"$1.placement"
	kill -CONT $pid
}

marked_pages() {
	local vmstat
	vmstat=$(</proc/vmstat)
	[[ $vmstat =~ numa_pte_updates\ ([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

balancing=$(</proc/sys/kernel/numa_balancing)
echo 0 >/proc/sys/kernel/numa_balancing
undo out promote 1 0
enough=$(($(marked_pages) + 4096))
echo 1 >/proc/sys/kernel/numa_balancing
while [[ $(<out.placement) == *N1=4096* ]] && (($(marked_pages) < enough)); do sleep 0.2; done
echo 0 >/proc/sys/kernel/numa_balancing
undo back demote 0 1
kill -USR1 $pid
cat <&3 >contents
echo "$balancing" >/proc/sys/kernel/numa_balancing
