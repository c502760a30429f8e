#!/bin/bash
# Runs the named benchmarks or parts of them, or all. BENCH_LARGE=1 adds each at ten times the size.
#
# usage: run.sh [NAME[:PART,...]...]
set -uo pipefail

cd "$(dirname "$0")" || exit
names=("$@")
((${#names[@]})) || mapfile -t names < <(basename -s .sh ./*.sh | grep -vxE 'lib|run')

echo "$(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo), $(nproc) cores, Linux $(uname -r), $(perf --version)"
printf '%-52s %10s  %-24s %-6s  %s\n' Work Measured Target '' 'memtype, peer'
status=0
for name in "${names[@]}"; do
	IFS=: read -r script parts <<<"$name"
	PARTS=$parts bash "./$script.sh" || { echo "$name: failed" >&2; status=1; }
done
exit $status
