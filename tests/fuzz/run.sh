#!/bin/bash
# Runs each fuzzer under ASan and UBSan, and prints TAP. With no argument it is a short seeded
# pass; else each runs for that long. An input that fails is left in $BUILD/fuzz/.
#
# usage: run.sh [SECONDS [NAME...]]
set -uo pipefail

cd "$(dirname "$0")/../.." || exit
BUILD=${BUILD:-build}
work=$BUILD/fuzz
length=(-seed=1 -runs=3000 -max_total_time=20)
[[ -z ${1:-} ]] || length=("-max_total_time=$1")
names=("${@:2}")
((${#names[@]})) || mapfile -t names < <(basename -s .c tests/fuzz/fuzz_*.c | cut -d_ -f2-)

# Each fixture, once for each command that fuzz_recording can choose by the last byte.
seed_recordings() {
	local file choice
	find tests/fixtures -name '*.data' -type f -size -128k | while read -r file; do
		for choice in 0 1 2 3 4 5 6 7 10; do
			{ head -c -1 "$file" && printf '%b' "\\0$choice"; } >"$1/${file//\//-}.$choice"
		done
	done
}

status=0
for name in "${names[@]}"; do
	corpus=$work/$name
	[[ -e $BUILD/asan/fuzz/fuzz_$name ]] || { echo "ok - fuzz/$name # skip not in this build"; continue; }
	[[ -n ${1:-} ]] || rm -rf "$corpus"
	mkdir -p "$corpus"
	[[ ! -d tests/fuzz/seeds/$name ]] || cp tests/fuzz/seeds/"$name"/* "$corpus"
	[[ $name != recording ]] || seed_recordings "$corpus"
	if "$BUILD/asan/fuzz/fuzz_$name" "${length[@]}" -timeout=20 -rss_limit_mb=2048 -malloc_limit_mb=1024 \
		-close_fd_mask=3 "-artifact_prefix=$work/$name-" "$corpus" >"$work/$name.log" 2>&1; then
		echo "ok - fuzz/$name: $(tail -n 1 "$work/$name.log")"
	else
		echo "not ok - fuzz/$name"
		tail -n 40 "$work/$name.log" | sed 's/^/# /'
		status=1
	fi
done
exit $status
