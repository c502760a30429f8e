# shellcheck shell=bash
# Runs in the guest: counts memcached's faults from zram under limits, beside their forecasts.

keys=100000
rate=2000

echo 512M >/sys/block/zram0/disksize
mkswap -q /dev/zram0 && swapon /dev/zram0
echo 0 >/proc/sys/vm/page-cluster # as distributions set it for zram

# counts: its faults, and its gets.
counts() {
	echo "$(awk '$1 == "pgmajfault" { print $2 }' "$group/memory.stat")" \
		"$(awk -v keys=$keys '$1 == "wchar:" { print ($2 - keys * 1033) / 11.16 }' "/proc/$client/io")"
}

for theta in $THETAS; do
	group=/sys/fs/cgroup/$theta
	mkdir "$group"
	sh -c 'echo $$ >"$1/cgroup.procs" && exec memcached -u root -s /tmp/socket -m 512 -t 1' sh "$group" &
	server=$!
	until [[ -S /tmp/socket ]]; do sleep 0.2; done
	exec 3< <(exec "$BUILD/workloads/cache_client" /tmp/socket $keys "$theta" $rate)
	client=$!
	read -r _ <&3
	sleep 10
	"$MEMTYPE" plan -G "$group" --slow-tier disk --duration 60 -o "$theta.data" --format json >"$theta.json"
	held=$(jq .workload.resident_bytes "$theta.json")
	for percent in 75 50 25; do
		"$MEMTYPE" plan -i "$theta.data" --slow-tier disk --headroom 0 --fast $((held * percent / 100)) \
			--format json >"$theta-$percent.json"
		jq '.services[0].memory_high_bytes' "$theta-$percent.json" >"$group/memory.max"
		sleep 40
		{ counts && sleep 20 && counts; } >"$theta-$percent.counts"
	done
	kill $client $server
	wait $server
	rm -f /tmp/socket
done
