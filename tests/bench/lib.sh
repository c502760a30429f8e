# shellcheck shell=bash disable=SC2034 # the variables are for the scripts that source this
# What every benchmark uses. Figures are ratios to a peer that is measured in the same run.

set -euo pipefail

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
BUILD=$(cd "$TOP" && realpath "${BUILD:-build}")
MEMTYPE=$BUILD/memtype
BENCH_DIR=${BENCH_DIR:-$BUILD/bench}
BENCH_LARGE=${BENCH_LARGE:-0}
mkdir -p "$BENCH_DIR"

# calc EXPRESSION: in awk's arithmetic.
calc() {
	awk "BEGIN { printf \"%.4g\", ($1) }"
}

holds() {
	awk "BEGIN { exit !($1) }"
}

# measure COMMAND...: sets $cpu and $wall (seconds) and $peak (KiB) to the best of $RUNS runs,
# and leaves the last run's output in $BENCH_DIR/stdout and $BENCH_DIR/stderr.
measure() {
	local figures
	figures=$("$BUILD/workloads/stopwatch" "${RUNS:-3}" "$BENCH_DIR/stdout" "$BENCH_DIR/stderr" "$@") || {
		echo "failed: $*" >&2
		cat "$BENCH_DIR/stderr" >&2
		exit 1
	}
	read -r cpu wall peak <<<"$figures"
}

# row WORK FIGURE TARGET CONDITION [DETAIL]: the condition is awk's, such as "$ratio <= 3".
row() {
	local verdict=MISSED
	! holds "$4" || verdict=met
	printf '%-52s %10s  %-24s %-6s  %s\n' "$1" "$2" "$3" "$verdict" "${5:-}"
}

# median FIGURE...
median() {
	printf '%s\n' "$@" | sort -g | awk '{ all[NR] = $1 } END { print (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'
}

# run_parts NAME...: calls the function part_NAME of each, or only those that $PARTS lists.
run_parts() {
	local part wanted=("$@")
	[[ -z ${PARTS:-} ]] || IFS=, read -ra wanted <<<"$PARTS"
	for part in "${wanted[@]}"; do
		[[ $(type -t "part_$part") == function ]] || { echo "no part '$part': choose from $*" >&2; exit 2; }
		"part_$part"
	done
}

# agree WHAT OURS THEIRS: a fast wrong answer is worth nothing.
agree() {
	[[ -n $2 && $2 == "$3" ]] && return
	echo "the answers differ on $1: '$2' and '$3'" >&2
	exit 1
}
