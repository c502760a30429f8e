# shellcheck shell=bash
# layer: long
# kernels: 6.12
# Each missing capability and each perf_event_paranoid level: the message, and then its remedy.

paranoid=/proc/sys/kernel/perf_event_paranoid
original=$(<$paranoid)
results=$PWD
mkdir -m 777 /tmp/permissions && cd /tmp/permissions && cp "$MEMTYPE" memtype || exit

as_nobody() {
	TMPDIR=$PWD setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

# attempt NAME COMMAND...: leaves its output, and its exit code on the last line.
attempt() {
	"${@:2}" >"$results/$1" 2>&1
	echo "exit $?" >>"$results/$1"
}

# with_remedies NAME ARGUMENT...: as nobody, following each printed remedy, which matches $remedy.
with_remedies() {
	local step command
	for step in 0 1 2 3; do
		attempt "$1.$step" as_nobody ./memtype "${@:2}"
		cp "$results/$1.$step" "$results/$1.last"
		command=$(grep -oE -m1 "sudo $remedy" "$results/$1.$step") || break
		${command#sudo }
	done
	setcap -r memtype 2>/dev/null
	rm -f memtype.data*
}

for level in -1 0 1 2 3; do
	echo $level >$paranoid
	remedy='setcap [a-z_,]+=ep [^ ]+'
	with_remedies "run$level" run --source faults -- grep Cap /proc/self/status
	with_remedies "stat$level" stat -a -e cs -- true
	remedy='sysctl [a-z_.]+=-?[0-9]'
	with_remedies "sysctl$level" stat -a -e cs -- true
done

echo 2 >$paranoid
remedy='setcap [a-z_,]+=ep [^ ]+'
with_remedies map map
with_remedies timer record --source timer -- bash -c 'for ((i = 0; i < 40000; i++)); do :; done'
with_remedies kmem kmem record -- true
with_remedies locked record --source faults -m 64M -- true
attempt check as_nobody ./memtype check

# Root in a container has some capabilities and not others.
for capability in sys_admin perfmon ipc_lock sys_ptrace dac_read_search syslog kill; do
	attempt "without-$capability" setpriv --bounding-set -$capability ./memtype run --source faults -- true
done
echo "$original" >$paranoid
