# shellcheck shell=bash
# Starts the packaged unit, and measures a service whose hot table is on an NVDIMM.
PS4='$SECONDS: ' && set -x

stat --file-system --format %T /sys/fs/cgroup /sys/fs/cgroup/memory >cgroups.txt
systemctl start shop
until grep -q buffer /tmp/places; do sleep 1; done

metrics=/var/lib/prometheus/node-exporter/memtype.prom
systemctl start memtype-export
timeout 120 sh -c "until test -e $metrics; do sleep 2; done"
setpriv --reuid nobody --regid nogroup --clear-groups cat $metrics >metrics.prom
systemctl stop memtype-export
systemctl show --property Result,NRestarts memtype-export >unit.txt
journalctl --unit memtype-export >journal.txt

memtype run -G shop.service -F 200 --duration 3 --format json >service.json
memtype usage -G shop.service --format json >usage.json
memtype plan -G shop.service --duration 6 --format json >plan.json
systemctl stop shop

memtype run --format json -c 1 -e mem:0x10000000040/8:rw:u -- \
	"$BUILD/workloads/known_loads" 400 300 200 100 >run.json
memtype kmem record -o /tmp/kmem.data -- "$BUILD/workloads/kernel_memory" hold 3000 1 200 >held.time
memtype kmem stat -i /tmp/kmem.data --live --time ",$(<held.time)" --format json >kmem.json
