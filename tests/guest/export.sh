# shellcheck shell=bash
# kernels: 6.12
# Two windows of the whole machine, with only the capabilities that the systemd unit grants.

cgroups=/sys/fs/cgroup
controllers=$(<$cgroups/cgroup.subtree_control)
echo +memory >$cgroups/cgroup.subtree_control
mkdir -p $cgroups/shop/db/worker
echo +memory >$cgroups/shop/cgroup.subtree_control
sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' $cgroups/shop/db/worker \
	"$BUILD/workloads/hot_cold" misplaced 300 >places &
workload=$!
until grep -q buffer places; do sleep 0.1; done

granted=$(sed -n 's/^CapabilityBoundingSet=//p' "$TOP/data/memtype-export.service")
granted=${granted,,}
granted=${granted//cap_/+}
mkdir /tmp/textfiles
setpriv --no-new-privs --bounding-set="-all,${granted// /,}" \
	"$MEMTYPE" export -o /tmp/textfiles/memtype.prom --duration 2 --interval 2 2>messages &
exporter=$!
for window in first second; do
	until [[ -e /tmp/textfiles/memtype.prom || ! -d /proc/$exporter ]]; do sleep 0.5; done
	mv /tmp/textfiles/memtype.prom $window.prom
done
kill $exporter
wait $exporter
echo $? >status
"$MEMTYPE" export -G shop/db --duration 200ms >cgroup.prom

kill $workload
wait $workload
rm -r /tmp/textfiles
rmdir $cgroups/shop/db/worker $cgroups/shop/db $cgroups/shop
[[ $controllers == *memory* ]] || echo -memory >$cgroups/cgroup.subtree_control
