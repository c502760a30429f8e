# shellcheck shell=bash
# layer: long
# machines: tiered
# kernels: 6.12
# Sends the cold part of a heap to the slow node and to the other socket, and brings it back.

exec 3< <(exec numactl --membind=0 --cpunodebind=0 "$BUILD/workloads/checked_heap" 64 8)
pid=$!
read -r heap <&3

# The kernel's own word on where all of its pages are.
placement() {
	grep -v file= "/proc/$pid/numa_maps" | grep -oE '^[0-9a-f]+|N[0-9]+=[0-9]+' | xargs >"$1.placement"
}

# shellcheck disable=SC2016 # the clock stands in for a counter
trial=("$MEMTYPE" trial -p "$pid" -i /tmp/heap.data --fast 16M --apply --format json --stop-above 1000
	--progress 'read -r seconds _ </proc/uptime && echo $seconds')

# start NAME NODE ARGUMENT...: until some of the heap is on that node.
start() {
	setsid "${trial[@]}" --journal "$1.journal" "${@:3}" >"$1.json" 2>"$1.err" &
	held=$!
	until grep -q "^${heap#0x} .* N$2=" "/proc/$pid/numa_maps" || [[ ! -d /proc/$held ]]; do sleep 0.1; done
	placement "$1.during"
}

for seconds in 2 10 40; do
	"$MEMTYPE" trial -p "$pid" --duration $seconds -o /tmp/heap.data --fast 16M --format json >preview.json 2>>plan.log && break
done
kill -STOP "$pid" # which leaves the emulator to memtype
placement start

start whole 2 --steps 1 --step-time 400ms
wait $held
echo $? >whole.status
placement whole

start killed 1 --slow-tier socket --steps 10 --step-time 400ms
kill -KILL -- -$held
wait $held
flock -w 60 /sys/fs/cgroup true # until the guardian has gone
placement killed

"${trial[@]}" --slow-tier node0 2>own_node.err
kill -USR1 "$pid"
kill -CONT "$pid"
cat <&3 >contents
wait "$pid"
rm /tmp/heap.data*
