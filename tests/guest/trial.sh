# shellcheck shell=bash
# layer: long
# order: last
# Limits the cgroup of a reader of 32 MiB, and ends the trial in every way. Debian's 6.1 does so
# under cgroup v1, which its 6.12 lacks. It comes last, since it takes /mnt/pmem out of fsdax mode.

umount /mnt/pmem && mount /dev/pmem0 /mnt/pmem
dd if=/dev/zero of=/mnt/pmem/data bs=1M count=32 oflag=direct status=none

if [[ $(uname -r) == 6.1.* ]]; then
	echo -memory >/sys/fs/cgroup/cgroup.subtree_control
	mount -t tmpfs none /sys/fs/cgroup
	mkdir /sys/fs/cgroup/memory
	# Pages of removed cgroups keep the controller in version 2.
	until mount -t cgroup -o memory none /sys/fs/cgroup/memory; do echo 3 >/proc/sys/vm/drop_caches; done
	group=/sys/fs/cgroup/memory/db limit=memory.limit_in_bytes
else
	group=/sys/fs/cgroup/db limit=memory.high
fi
echo $limit >limit_file
mkdir $group
echo 500M >$group/$limit

start_reader() {
	rm -f /tmp/count
	sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' $group "$BUILD/workloads/counted_reader" /mnt/pmem/data /tmp/count &
	reader=$!
	until (($(od -An -tu8 /tmp/count 2>/dev/null) + 0)); do sleep 0.1; done
}

note_settings() {
	cat $group/$limit $group/memory.oom_control $group/*/memory.oom_control >"$1.settings" 2>/dev/null
}

# trial NAME ARGUMENT...
trial() {
	"$MEMTYPE" trial -G db -i /tmp/db.data --slow-tier disk --fast 16M --step-time 100ms --format json "${@:2}" >"$1.json" 2>"$1.err"
	echo $? >"$1.status"
	note_settings "$1"
}

# hold NAME: starts a long trial in a process group of its own, and waits for its first limit.
hold() {
	setsid "$MEMTYPE" trial -G db -i /tmp/db.data --slow-tier disk --fast 16M --steps 10 --step-time 400ms \
		--progress "$clock" --stop-above 1000 --apply --format json >"$1.json" 2>"$1.err" &
	held=$!
	while [[ $(<$group/$limit) == 524288000 && -d /proc/$held ]]; do sleep 0.1; done
	note_settings "$1.during"
}

finish() {
	wait $held
	echo $? >"$1.status"
	flock -w 60 $group true # until the guardian has gone
	note_settings "$1"
}

start_reader
for seconds in 2 10 40; do
	"$MEMTYPE" trial -G db --slow-tier disk --fast 16M --duration $seconds -o /tmp/db.data --format json >preview.json && break
done
note_settings preview
trial slow --progress 'exec od -An -tu8 /tmp/count' --stop-above 10 --steps 1 --apply

# A reader that stands still leaves the emulator to memtype. The clock then stands in for its counter.
kill -STOP $reader
# shellcheck disable=SC2016
clock='read -r seconds _ </proc/uptime && echo $seconds'

hold killed
trial second --stop-above 1000
mkdir $group/child
kill -KILL -- -$held
finish killed
rmdir $group/child

hold changed
echo 400M >$group/$limit
finish changed
echo 500M >$group/$limit

# With memtype suspended, only the guardian can answer.
hold grew
kill -STOP $held
kill -USR1 $reader
kill -CONT $reader
until [[ $(<$group/$limit) == 524288000 || ! -d /proc/$reader ]]; do sleep 0.1; done
kill -CONT $held
finish grew
while awk '/^RssAnon/ { is_growing = $2 < 65536 } END { exit !is_growing }' /proc/$reader/status; do sleep 0.1; done
grep -q RssAnon /proc/$reader/status && kill -STOP $reader && touch reader.survived
trial no_swap --apply

if [[ $limit == memory.high ]]; then
	trial zswap_off --slow-tier zswap --apply
	fallocate -l 128M /mnt/pmem/swap && chmod 600 /mnt/pmem/swap && mkswap -q /mnt/pmem/swap && swapon /mnt/pmem/swap
	echo 0 >$group/memory.swap.max
	trial swap_forbidden --apply
	echo max >$group/memory.swap.max
	trial swap --progress "$clock" --steps 1 --stop-above 1000 --apply
	cp $group/memory.swap.current swap.bytes
fi
kill -KILL $reader
wait $reader

# A command of its own: beside another process, and alone in its cgroup.
if [[ $limit == memory.high ]]; then
	swapoff /mnt/pmem/swap
	dd if=/mnt/pmem/data iflag=nocache count=0 status=none
	command=("$MEMTYPE" trial -i /tmp/db.data --slow-tier disk --fast 16M --step-time 100ms --steps 1 --stop-above 10 --format json
		-- "$BUILD/workloads/counted_reader" /mnt/pmem/data /tmp/count 100)
	sh -c 'echo $$ >"$0/cgroup.procs" && "$@"; echo $? >crowded.status' $group "${command[@]}" 2>crowded.err
	sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' $group "${command[@]}" >alone.json 2>alone.err
	echo $? >alone.status
	{ find $group -mindepth 1 -type d && cat $group/cgroup.subtree_control; } >command.left
fi
rmdir $group
rm /tmp/db.data* /tmp/count
[[ $limit == memory.high ]] || umount /sys/fs/cgroup/memory /sys/fs/cgroup
