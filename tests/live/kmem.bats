#!/usr/bin/env bats
# Kernel allocations of this test's own processes, on this kernel.

load ../helpers

# profile MODE SIZE [STAT OPTION...]: leaves the JSON in $output.
profile() {
	need_root
	"$MEMTYPE" kmem record --no-all-cpus -m 32M -- "$BUILD/workloads/kernel_memory" "$1" "$2"
	run -0 --separate-stderr "$MEMTYPE" kmem stat --format json "${@:3}"
	json_is '.complete and .lost == 0'
}

# How the workload's time is spread depends on the machine's load, and when RCU's frees come does
# too. So trends are asserted only where neither can matter; tests/unit/test_kmem.c has the rest.
@test "descriptors that are closed again leave nothing growing, at eight times the length too" {
	local rounds
	for rounds in 100 800; do
		profile churn "$rounds" --slab --caller
		json_is "[.slab.callers[] | select(.symbol == \"alloc_pipe_info\") | .allocations, .live] == [$rounds, 0, $rounds, 0]"
		json_is 'all(.slab.growth[]; .trend != "growing" or (.symbol | test("pipe|^sk_") | not))'
	done
}

@test "descriptors that are kept stay live under their call site" {
	profile leak 200 --slab --live --caller
	json_is 'any(.slab.callers[]; (.symbol | test("eventfd")) and .live_allocations == 200)'
	json_is 'any(.slab.growth[]; .symbol | test("eventfd"))'
	json_is 'any(.notes[]; .text | test("upper bound and no proof of a leak"))'
}

@test "with -g, kept descriptors are found under the system call that made them" {
	need_root
	"$MEMTYPE" kmem record -g --no-all-cpus -m 32M -- "$BUILD/workloads/kernel_memory" leak 200
	run -0 --separate-stderr "$MEMTYPE" kmem stat --stack --format json
	json_is 'any(.slab.stacks[]; (.stack | test("syscall.*;.*eventfd")) and .live_allocations == 200)'
}

@test "filling a large buffer is next to no kernel growth beyond its page tables" {
	profile fill 128 --process
	json_is '.page.owners[] | select(.owner == "anonymous") | .live >= 128 * 1048576'
	# shellcheck disable=SC2016 # jq's variable
	json_is '(.page.owners[] | select(.owner == "page_tables").live) as $tables |
		$tables >= 128 * 1048576 / .page_size * 8 and .page.bytes.kernel_live - $tables < 1048576'
	json_is '.page.processes[0].process == "kernel_memory"'
}

@test "perf agrees on a recording of a command, and a pipe gives the same" {
	local allocated
	need_root
	"$MEMTYPE" kmem --slab record --no-all-cpus -o - -- "$BUILD/workloads/kernel_memory" storm 50 |
		"$MEMTYPE" kmem stat -i - --caller --format json >piped.json
	json_is '[.slab.callers[] | select(.symbol == "alloc_pipe_info").allocations] == [50, 50]' piped.json
	json_is '.page.bytes.allocated == null' piped.json
	profile storm 50
	allocated=$(LC_ALL=C perf kmem --slab -i memtype.data stat | sed -n 's/^Total bytes allocated: //p')
	json_is ".slab.bytes.allocated == $allocated"
}

@test "run --kmem reports the kernel's bytes beside the faults" {
	need_root
	run -0 --separate-stderr "$MEMTYPE" run --kmem --source faults --format json -- \
		"$BUILD/workloads/kernel_memory" fill 16
	json_is '.events[0].access == "faults" and ([.kmem.page.types[].live] | add) >= 16 * 1048576'
	json_is '([.kmem.slab.types[].allocated] | add) == .kmem.slab.bytes.allocated'
}

@test "kmem record exits as its command does" {
	need_root
	run -7 "$MEMTYPE" kmem record --no-all-cpus -- sh -c 'exit 7'
	run -125 "$MEMTYPE" kmem record --no-all-cpus --no-such-option -- true
}
