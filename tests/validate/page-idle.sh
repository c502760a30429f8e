# shellcheck shell=bash
# Runs in the guest: plans for heaps of known need, on a kernel that has page_idle.

# plan NAME ARGUMENT...
plan() {
	exec 3< <(exec "$BUILD/workloads/sized_heap" "${@:2:3}" 600 "${@:5}")
	read -r _ truth <&3
	echo "$truth" >"$1.truth"
	"$MEMTYPE" plan -p $! --duration 8 --format json >"$1.json"
	kill $!
}

plan write write 240 40
plan write-huge write 240 40 0 huge
plan forked forked 64 0
