#!/bin/bash
# A hot table on persistent memory, twice; then the same table in DRAM.
set -x
for name in misplaced-1 misplaced-2 placed; do
	"$MEMTYPE" record -o $name.data --source timer --no-residency -- \
		"$BUILD/workloads/hot_cold" "${name%-*}" 2
done
