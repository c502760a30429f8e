# shellcheck shell=bash
# Runs in the guest: counts memcached's faults from zram under limits, beside their forecasts.

keys=100000
rate=2000

echo 512M >/sys/block/zram0/disksize
mkswap -q /dev/zram0 && swapon /dev/zram0
echo 0 >/proc/sys/vm/page-cluster # as distributions set it for zram

# Prints the server's faults, its gets, and the time.
counts() {
	/usr/bin/python3 -ISc '
import socket, sys, time
server = socket.socket(socket.AF_UNIX)
server.connect("/tmp/socket")
server.sendall(b"stats\r\n")
gets = next(line.split()[2] for line in server.makefile() if " cmd_get " in line)
print(open(sys.argv[1]).read().split("pgmajfault")[1].split()[0], gets, time.monotonic())' "$group/memory.stat"
}

for theta in $THETAS; do
	group=/sys/fs/cgroup/$theta
	mkdir "$group"
	# Its crawler reads every item once in some minutes, which one watch would see and another not.
	sh -c 'echo $$ >"$1/cgroup.procs" && exec memcached -u root -s /tmp/socket -m 512 -t 1 -o no_lru_crawler' sh "$group" &
	server=$!
	until [[ -S /tmp/socket ]]; do sleep 0.2; done
	exec 3< <(exec "$BUILD/workloads/cache_client" /tmp/socket $keys "$theta" $rate)
	client=$!
	read -r _ <&3
	# From an item's second get on, memcached also moves it between lists, which touches its neighbours.
	sleep $((4 * keys / rate))
	counts >"$theta.counts"
	"$MEMTYPE" plan -G "$group" --slow-tier disk --duration 60 -o "$theta.data" --format json >"$theta.json"
	counts >>"$theta.counts"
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
