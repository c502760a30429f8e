#!/bin/bash
# kernels: 6.12
# A hot table on persistent memory, twice; then the same table in DRAM.
set -x
for name in misplaced-1 misplaced-2 placed; do
	# Its start takes a varying part of the time, so only the steady state is recorded.
	exec 3< <(exec "$BUILD/workloads/hot_cold" "${name%-*}" 300)
	pid=$!
	read -r -u 3
	"$MEMTYPE" record -o $name.data --source timer --no-residency -p $pid --duration 1.5
	kill $pid
done
