#!/bin/bash
# The timer source: accuracy, coverage and cost. docs/timer.md has the method.
# The targets are for the steady rate. A command begins at 12 times that, whose cost is shown beside.
# shellcheck source=tests/bench/lib.sh
source "${BASH_SOURCE%/*}/lib.sh"
# shellcheck source=tests/timer.bash
source "$TOP/tests/timer.bash"

mkdir -p "$BENCH_DIR/timer"
cd "$BENCH_DIR/timer"
steady=--freq=41
record=("$MEMTYPE" record --source timer "$steady" -o timer.data --)

part_accuracy() {
	local pattern level split error worst
	for level in 1 2 3; do
		gcc -O$level -D_GNU_SOURCE -o split$level "$TOP/tests/workloads/split.c"
	done
	for pattern in stream random chase mixed; do
		worst=0
		for level in 1 2 3; do
			for split in 1:1 3:1 1:9; do
				"${record[@]}" ./split$level $pattern $split 2 >/dev/null 2>&1
				error=$(calc "$(first_array_share timer.data) - 100 * ${split%:*} / (${split/:/+})")
				holds "${error#-} <= $worst" || worst=${error#-}
			done
		done
		row "timer: worst error, $pattern" "$worst" "at most 3 points" "$worst <= 3" "9 runs of 2 s"
	done
}

make_inputs() {
	awk 'BEGIN { srand(1); for (i = 0; i < 3000000; i++) printf "%x text %d\n", rand() * 2^31, i }' >lines
	head -c 5000000 lines >some-lines
	cat >work.sql <<-'SQL'
		CREATE TABLE t AS SELECT value a, hex(randomblob(12)) b, abs(random()) % 1000 c
			FROM generate_series(1, 1600000);
		CREATE INDEX by_b ON t(b);
		SELECT c, count(*), max(b) FROM t GROUP BY c;
		SELECT count(*) FROM t x JOIN t y USING (b);
	SQL
	cat >work.py <<-'PYTHON'
		import json, random, re
		table = {str(random.random()): i for i in range(700000)}
		json.loads(json.dumps(table))
		sum(len(re.sub("1", "xx", key)) for key in sorted(table))
	PYTHON
}

# The inner stopwatch times the program alone, so the rest of the CPU time is the recorder's.
recorder_cost() {
	local options=$1 own
	shift
	RUNS=1 measure "$MEMTYPE" record --source timer ${options:+"$options"} -o timer.data -- \
		"$BUILD/workloads/stopwatch" 1 /dev/null /dev/null "$@"
	read -r own _ <"$BENCH_DIR/stdout"
	calc "100 * ($cpu - $own) / $own"
}

program() {
	local name=$1 gave translated cost at_first
	shift
	at_first=$(recorder_cost '' "$@")
	cost=$(recorder_cost "$steady" "$@")
	"$MEMTYPE" report -i timer.data --format json >report.json
	gave=$(calc "100 * $(jq '.events[0].timer.user_share_with_loads' report.json)")
	translated=$(calc "100 * $(jq '[.events[0].types[] | select(.type != "N/A").share] | add' report.json)")
	row "timer: user ticks with a load, $name" "$gave%" "at least 80%" "$gave >= 80"
	row "timer: loads that translate, $name" "$translated%" "at least 95%" "$translated >= 95"
	row "timer: recorder's CPU, $name" "$cost%" "at most 3%" "$cost <= 3" "$at_first% at the default rate"
}

# With no idle core, the workload loses the recorder's CPU time and that of the ticks themselves.
# Both programs share one core here. Its speed drifts by more than that on a shared machine, so
# the workload measures the gaps in its own progress, and not the work that it gets done.
part_slowdown() {
	local work=("$BUILD/workloads/time_lost" 5) alone recorded losses=() lost at_first
	for _ in 1 2 3; do
		alone=$(taskset -c 0 "${work[@]}")
		recorded=$(taskset -c 0 "${record[@]}" "${work[@]}" 2>/dev/null)
		losses+=("$(calc "$recorded - $alone")")
	done
	at_first=$(taskset -c 0 "$MEMTYPE" record --source timer -o timer.data -- "${work[@]}" 2>/dev/null)
	lost=$(median "${losses[@]}")
	row "timer: time lost with no idle core" "$lost%" "under 2%" "$lost < 2" \
		"median of 3 pairs of 5 s: ${losses[*]}; $(calc "$at_first - $alone")% at the default rate"
}

# The same by the clock, with cache effects. Short runs take turns, so a drift falls on both alike.
part_gzip() {
	local work=("$BUILD/workloads/stopwatch" 1 /dev/null /dev/null gzip -1 -c lines) alone recorded slower
	make_inputs
	for _ in {1..31}; do
		read -r _ alone _ < <(taskset -c 0 "${work[@]}")
		read -r _ recorded _ <<<"$(taskset -c 0 "${record[@]}" "${work[@]}" 2>/dev/null)"
		calc "100 * ($recorded / $alone - 1)"
		echo
	done | sort -g >slowdowns
	slower=$(sed -n 16p slowdowns)
	row "timer: slowdown of gzip with no idle core" "$slower%" "under 2%" "$slower < 2" \
		"median of 31 pairs; quartiles $(sed -n 8p slowdowns) and $(sed -n 24p slowdowns)"
}

part_programs() {
	make_inputs
	program sort env LC_ALL=C.UTF-8 sort --parallel=1 lines
	program xz xz -T1 -c some-lines
	program sqlite3 sqlite3 :memory: '.read work.sql'
	program python3 python3 work.py
}

run_parts slowdown gzip programs accuracy
