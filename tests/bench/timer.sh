#!/bin/bash
# The timer source at its default rate: accuracy, coverage and cost. docs/timer.md has the method.
# shellcheck source=tests/bench/lib.sh
source "${BASH_SOURCE%/*}/lib.sh"
# shellcheck source=tests/timer.bash
source "$TOP/tests/timer.bash"

mkdir -p "$BENCH_DIR/timer"
cd "$BENCH_DIR/timer"
record=("$MEMTYPE" record --source timer -o timer.data --)

accuracy() {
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
	local name=$1 gave translated cost sampling
	shift
	sampling=$(recorder_cost --no-residency "$@")
	cost=$(recorder_cost '' "$@")
	"$MEMTYPE" report -i timer.data --format json >report.json
	gave=$(calc "100 * $(jq '.events[0].timer.user_share_with_loads' report.json)")
	translated=$(calc "100 * $(jq '[.events[0].types[] | select(.type != "N/A").share] | add' report.json)")
	row "timer: user ticks with a load, $name" "$gave%" "at least 80%" "$gave >= 80"
	row "timer: loads that translate, $name" "$translated%" "at least 95%" "$translated >= 95"
	row "timer: recorder's CPU, $name" "$cost%" "at most 3%" "$cost <= 3" "$sampling% with --no-residency"
}

# Short runs, taking turns, so that a drift in the machine's speed falls on both alike.
slowdown() {
	local work=("$BUILD/workloads/stopwatch" 1 /dev/null /dev/null "$@") alone recorded slower
	for _ in {1..41}; do
		read -r _ alone _ < <("${work[@]}")
		read -r _ recorded _ < <("${record[@]}" "${work[@]}" 2>/dev/null)
		calc "100 * ($recorded / $alone - 1)"
		echo
	done | sort -g >slowdowns
	slower=$(sed -n 21p slowdowns)
	row "timer: slowdown of $1" "$slower%" "at most 2%" "$slower <= 2" \
		"median of 41 pairs; quartiles $(sed -n 11p slowdowns) and $(sed -n 31p slowdowns)"
}

make_inputs
program sort env LC_ALL=C.UTF-8 sort --parallel=1 lines
program xz xz -T1 -c some-lines
program sqlite3 sqlite3 :memory: '.read work.sql'
program python3 python3 work.py
slowdown gzip -1 -c some-lines some-lines some-lines
accuracy
