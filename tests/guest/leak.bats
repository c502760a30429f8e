#!/usr/bin/env bats
# The program fills pipes with 256 KiB a second, which is 15 MiB a minute. "held" is its own log:
# the time of each write, and the bytes that it held then.
# shellcheck disable=SC2016 # jq's variables

load ../helpers

stat_json() {
	run -0 --separate-stderr "$MEMTYPE" kmem stat -i pipes.data --format json "$@"
	json_is '.complete and .lost == 0'
}

# The bytes that the program wrote during the recording whose JSON is in $output.
bytes_held() {
	awk -v from="$(jq .recording.start <<<"$output")" -v to="$(jq .recording.end <<<"$output")" \
		'$1 <= from { before = $2 } $1 <= to { after = $2 } END { print after - before }' held
}

@test "the idle guest is level after 30 seconds" {
	json_is '.growth | .verdict == "level" and .seconds < 33' idle.json
}

@test "pipes that keep filling are growing after 30 seconds, at their rate" {
	local sentence='Kernel memory is growing by ([0-9.]+) MiB a minute, mostly in other kernel pages.*memtype kmem record -g'
	run -0 cat growing.txt
	[[ $output =~ $sentence ]]
	run -0 jq -n "${BASH_REMATCH[1]}"
	json_is '. > 13.5 and . < 17.5'
}

@test "the pipe-write stack comes first, within 10% of the bytes held" {
	stat_json --stack
	json_is '.page.stacks[0].stack | test("ksys_write;vfs_write;pipe_write$")'
	json_is "(.page.stacks[0].live / $(bytes_held) - 1) | fabs < 0.1"
	json_is '.page.stacks[0].live > 10 * .slab.stacks[0].live'
	json_is 'all(.slab, .page; (.stacks | map(.live) | add) == .bytes.kernel_live)'
}

@test "stacks of slab reach the system call, and leave out the allocators" {
	stat_json --stack
	json_is 'any(.slab.stacks[]; .stack | test("sys_pipe2;.*;alloc_pipe_info$"))'
	json_is 'all(.slab, .page | .stacks[]; .stack | test("(alloc_pages|kmalloc|kmem_cache_alloc|allocate_slab)[^;]*$") | not)'
}

@test "with no options the answer fits one screen, and names the leak" {
	run -0 --separate-stderr "$MEMTYPE" kmem stat -i pipes.data
	[[ ${lines[0]} == "Kernel memory is growing by "*" MiB a minute in pages, fastest at pipe_write+"* ]]
	[[ $output == *"Largest stack, "*" live: pipe_write < vfs_write < "* ]]
	(($(fold -sw 80 <<<"$output" | wc -l) <= 24))
}

@test "folded stacks carry the same bytes" {
	local line
	stat_json --stack
	line=$(jq -r '.page.stacks[0] | "page;\(.stack) \(.live)"' <<<"$output")
	run -0 --separate-stderr "$MEMTYPE" kmem stat -i pipes.data --folded
	grep -qxF "$line" <<<"$output"
	run ! grep -vE '^(slab|page);[^ ]+ [1-9][0-9]*$' <<<"$output"
}

@test "a filter by process or cgroup keeps the leak, and its opposite drops it" {
	local live filter
	stat_json --stack
	live=$(jq '.page.stacks[0].live' <<<"$output")
	for filter in "-p $(<filler.pid)" "-G leaky" "-G /sys/fs/cgroup/test.slice" "--filter process=kernel_mem*"; do
		read -ra filter <<<"$filter"
		stat_json --stack --process "${filter[@]}"
		json_is ".page.stacks[0].live == $live and [.page.processes[].process] == [\"kernel_memory\"]"
	done
	stat_json --stack --filter 'cgroup!=test.slice'
	json_is '.page.bytes.allocated > 0 and ([.page.stacks[] | select(.stack | test("pipe_write"))] == [])'
}
