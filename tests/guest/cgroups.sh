# shellcheck shell=bash
# layer: long
# kernels: 6.12
# order: last
# A cgroup that is removed and made again in mid-recording, in each kind of hierarchy; and pages that
# its processes share. It comes last, since version 1 takes the perf_event controller for good.

cp "$BUILD/workloads/known_faults" /tmp/first
cp "$BUILD/workloads/known_faults" /tmp/second
cp "$BUILD/workloads/known_faults" /tmp/stranger

# The pause lets the recorder notice a process that was moved in.
run_in() {
	sh -c 'echo $$ >"$0/cgroup.procs" && sleep 1 && exec "$@"' "$@"
}

# record_two_lives NAME FOLDER RECORD-ARGUMENT...
record_two_lives() {
	local name=$1 folder=$2 recorder
	shift 2
	mkdir -p "$folder"
	"$MEMTYPE" record --source faults -o "$name.data" "$@" 2>"$name.messages" &
	recorder=$!
	until [[ -s $name.data || ! -d /proc/$recorder ]]; do sleep 0.1; done
	run_in "$folder" /tmp/first 1000
	rmdir "$folder"
	/tmp/stranger 500
	mkdir "$folder"
	run_in "$folder" /tmp/second 2000
	kill -INT $recorder
	wait $recorder
	rmdir "$folder"
}

cp "$(command -v sleep)" /tmp/bystander
/tmp/bystander 600 &
bystander=$!
unit=/sys/fs/cgroup/system.slice/system-db.slice/db@main.service
record_two_lives v2 $unit -G db@main
kill $bystander

# A command that is moved to another cgroup, while a stranger makes one more.
mkdir /sys/fs/cgroup/{visited,unrelated}
(until [[ -e begun ]]; do sleep 0.1; done && mkdir /sys/fs/cgroup/unrelated/late) &
# shellcheck disable=SC2016 # for the inner shell
"$MEMTYPE" record --source timer -F 20 -o moved.data -- \
	sh -c 'echo $$ >/sys/fs/cgroup/visited/cgroup.procs && : >begun &&
		for try in $(seq 60); do sleep 1 && grep -q /visited moved.data && break; done' 2>moved.messages
wait $!
rmdir /sys/fs/cgroup/{visited,unrelated/late,unrelated}

mkdir $unit
"$MEMTYPE" export -G db@main -o db.prom --source faults --duration 300ms --interval 300ms 2>export.messages &
exporter=$!
until [[ -e db.prom || ! -d /proc/$exporter ]]; do sleep 0.1; done
rmdir $unit
sleep 1
rm db.prom
mkdir $unit
echo 1 >/sys/kernel/mm/ksm/run
echo 10000 >/sys/kernel/mm/ksm/pages_to_scan
sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' $unit "$BUILD/workloads/resident" anon:8 twice:4 merged:1 fork fork >held &
holder=$!
until [[ -s held && $(</sys/kernel/mm/ksm/pages_sharing) -ge 255 ]]; do sleep 0.1; done
rm -f db.prom
until [[ -e db.prom || ! -d /proc/$exporter ]]; do sleep 0.1; done
kill $exporter
wait $exporter
echo $? >export.status
"$MEMTYPE" usage -G db@main --format json >shared.json
kill $holder
wait $holder
echo 2 >/sys/kernel/mm/ksm/run
until rmdir $unit 2>/dev/null; do sleep 0.1; done
rmdir ${unit%/*} ${unit%/*/*}

# As on RHEL 8: systemd's units are in a hierarchy that perf events know nothing of.
mount -t tmpfs none /sys/fs/cgroup
mkdir /sys/fs/cgroup/{systemd,perf_event}
mount -t cgroup -o none,name=systemd none /sys/fs/cgroup/systemd
record_two_lives unit /sys/fs/cgroup/systemd/system.slice/db.service -G db.service
mount -t cgroup -o perf_event none /sys/fs/cgroup/perf_event
record_two_lives v1 /sys/fs/cgroup/perf_event/db -G db
umount /sys/fs/cgroup/{systemd,perf_event} /sys/fs/cgroup
