# Damaged files, and allocations, reads and writes that fail.
load ../helpers
load ../faults

IOMEM=$FIXTURES/perf/iomem.txt
PIPE=$FIXTURES/v1/loads-pipe.data

@test "over a thousand cut or corrupted recordings each end in a result or a message" {
	local copies=0 file
	for file in "$FIXTURES"/{v1,perf}/*.data "$FIXTURES/release2/plan-command.data"; do
		[[ -f $file ]] || continue
		case $file in
		*kmem*) command=(kmem stat --slab --page --caller) ;;
		*plan-*) command=(plan) ;;
		*stat*) command=(stat report) ;;
		*/perf/*) command=(report --iomem "$IOMEM" --by "process,mapping") ;;
		*) command=(report --format html) ;;
		esac
		"$BUILD/tools/corrupt" 200 "$file" "$PLAIN_MEMTYPE" "${command[@]}" -i corrupt.data
		# A sanitized program is slow to start, so the fuzzer does most of this work for it.
		"$BUILD/tools/corrupt" 12 "$file" "$MEMTYPE" "${command[@]}" -i corrupt.data
		copies=$((copies + 200))
	done
	((copies >= 1000))
}

@test "report survives each failed allocation, read and write" {
	fail_each malloc all_or_nothing report -i "$PIPE" --by region
	fail_each malloc all_or_nothing report -i "$FIXTURES/perf/file.data" --iomem "$IOMEM" --by process,mapping --format json
	fail_each read all_or_nothing report -i "$FIXTURES/perf/threads.data" --iomem "$IOMEM"
	fail_each write all_or_nothing report -i "$PIPE" --format csv
}

@test "map and info survive each failed allocation and read" {
	fail_each malloc all_or_nothing map --iomem "$IOMEM" --override 1000-1fff=X --format csv 1000
	fail_each malloc all_or_nothing info -i "$PIPE"
	fail_each read all_or_nothing info -i "$FIXTURES/v1/loads.data"
}

@test "plan, export and the HTML page survive each failed allocation" {
	fail_each malloc all_or_nothing plan -i "$FIXTURES/v1/timer.data" --capture 50
	fail_each malloc all_or_nothing export -i "$PIPE"
	fail_each malloc all_or_nothing report -i "$FIXTURES/v1/moved.data" --format html
}

@test "kmem stat survives each failed allocation and read" {
	fail_each malloc all_or_nothing kmem stat -i "$FIXTURES/v1/kmem.data" --caller -l 2
	fail_each read all_or_nothing kmem stat -i "$FIXTURES/v1/kmem.data"
}
