#!/bin/bash
# The share of the samples that short jobs get at the default rate, beside their share of the CPU time.
# shellcheck source=tests/bench/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=tests/timer.bash
source "$TOP/tests/timer.bash"
cd "$BENCH_DIR"

# jobs_row KIND [THREADS]
jobs_row() {
	local truth share error
	rm -f go truth jobs.data
	mkfifo go
	"$BUILD/workloads/short_jobs" "$1" 20 "${@:2}" <>go >truth &
	until grep -qs ready truth; do sleep 0.05; done
	"$MEMTYPE" record --source timer -p $! -o jobs.data 2>stderr &
	until [[ -s jobs.data || ! -d /proc/$! ]]; do sleep 0.05; done
	echo >go
	wait
	truth=$(calc "100 - $(tail -1 truth)")
	share=$(calc "100 - $(first_array_share jobs.data)")
	error=$(calc "sqrt(($share - $truth) ^ 2)")
	row "short jobs' share of the samples: $1" "$error" 'within 5 points' "$error <= 5" \
		"$share% of samples, $truth% of time; covered $("$MEMTYPE" report -i jobs.data --format json | jq '.cpu_time_covered * 100 | round')%"
}

jobs_row pool 1000
jobs_row threads
jobs_row forks
