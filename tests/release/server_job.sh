# shellcheck shell=bash
# Installs a package, starts its unit, and measures a service whose hot table is on an NVDIMM.
PS4='$SECONDS: ' && set -x

if [[ $(uname -r) == 5.10.* ]]; then
	rpm --install --nodeps "$BUILD"/release/*.rpm
else
	mkdir -p /var/lib/dpkg/{info,updates} && touch /var/lib/dpkg/status
	dpkg --install --force-depends "$BUILD"/release/*.deb
fi
stat --file-system --format %T /sys/fs/cgroup /sys/fs/cgroup/memory >cgroups.txt

known=(-c 1 -e mem:0x10000000040/8:rw:u -- "$BUILD/workloads/known_loads" 400 300 200 100)
memtype run --format json "${known[@]}" >run.json
memtype kmem record -o /tmp/kmem.data -- "$BUILD/workloads/kernel_memory" hold 3000 1 200 >held.time
memtype kmem stat -i /tmp/kmem.data --live --time ",$(<held.time)" --format json >kmem.json

cat >/etc/systemd/system/shop.service <<-END
	[Service]
	ExecStart=$BUILD/workloads/hot_cold misplaced 600
	StandardOutput=file:/tmp/places
END
mkdir -p /etc/default
echo 'ARGS="--duration 2 --interval 4"' >/etc/default/memtype-export
systemctl daemon-reload
systemctl start shop
timeout 60 sh -c 'until grep -q buffer /tmp/places; do sleep 0.5; done'
memtype run -G shop.service -F 200 --duration 3 --format json >service.json
memtype usage -G shop.service --format json >usage.json
memtype plan -G shop.service --duration 6 --format json >plan.json

metrics=/var/lib/prometheus/node-exporter/memtype.prom
systemctl start memtype-export
timeout 90 sh -c "until test -e $metrics; do sleep 0.5; done"
setpriv --reuid nobody --regid nogroup --clear-groups cat $metrics >metrics.prom
systemctl stop memtype-export
systemctl show --property Result,NRestarts memtype-export >unit.txt
journalctl --unit memtype-export >journal.txt
