#!/bin/bash
# Runs the named benchmarks, or all. BENCH_LARGE=1 adds each at ten times the size.
#
# usage: run.sh [NAME...]
set -uo pipefail

cd "$(dirname "$0")" || exit
names=("$@")
((${#names[@]})) || mapfile -t names < <(basename -s .sh ./*.sh | grep -vxE 'lib|run')

echo "$(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo), $(nproc) cores, Linux $(uname -r), $(perf --version)"
printf '%-52s %10s  %-24s %-6s  %s\n' Work Measured Target '' 'memtype, peer'
status=0
for name in "${names[@]}"; do
	bash "./$name.sh" || { echo "$name: failed" >&2; status=1; }
done
exit $status
