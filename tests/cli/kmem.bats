#!/usr/bin/env bats
# kmem.data is "kernel_memory hold 1000 1 100" in the guest, with only a few symbols to keep it small.

load ../helpers

RECORDING=$FIXTURES/v1/kmem.data
HELD=158.239638775

stat_json() {
	run -0 --separate-stderr "$MEMTYPE" kmem stat -i "$RECORDING" --format json "$@"
}

@test "perf's recording gives the known totals" {
	need_shared
	run -0 --separate-stderr "$MEMTYPE" kmem stat -i "$SHARED/data/guest/kmem.data" --format json
	json_is '[.slab, .page | .bytes | [.allocated, .freed, .net, .implied_freed, .live]] ==
		[[351728, 193560, 158168, 0, 158168], [17960960, 6680576, 11280384, 8192, 11272192]]'
	json_is '[.page.types[].type] == ["N/A"] and any(.notes[]; .text | test("--iomem"))'
}

@test "perf's recording gets no symbols of another boot" {
	need_shared
	cp "$SHARED/data/guest/kmem.data" perf.data
	stat_json --caller -i perf.data
	json_is 'all(.slab.callers[]; .symbol == null)'
	printf 'ffffffff81000000 T _text\n' >other
	run -1 "$MEMTYPE" kmem stat --kallsyms other
	[[ $output == *"of another boot"* ]]
	printf 'ffffffff98600000 T _text\nffffffff98a6a570 T alloc_pipe_info\n' >same
	stat_json --caller -i perf.data --kallsyms same
	json_is 'any(.slab.callers[]; .symbol == "alloc_pipe_info" and .live_allocations == 50)'
}

@test "a recording carries its map, its symbols and its caches" {
	stat_json --live --caller --time ",$HELD"
	json_is '.page.types[] | select(.type == "Persistent Memory") | .live == 1000 * 4096'
	json_is '[.slab.callers[] | select(.symbol == "alloc_pipe_info") | .live] == [102400, 19200]'
	json_is 'any(.slab.callers[]; .cache == "dentry" and .reclaimable and .live_allocations >= 100)'
	json_is '[.slab.types[].type] == ["System RAM"]'
	stat_json
	json_is '.page.types[] | select(.type == "Persistent Memory") | .freed == 1000 * 4096'
	json_is '.kernel_counters | length == 5'
}

@test "with --live every table adds up to the summary" {
	stat_json --live --caller --alloc --cache --process --time ",$HELD"
	# shellcheck disable=SC2016 # jq's variable
	json_is 'all(.slab, .page; .bytes.live as $live |
		all(.types, .nodes, .owners, .callers, .addresses, .processes;
			(map(.live) | add) == $live and all(.[]; .live > 0)))'
	json_is '(.slab.caches | map(.live) | add) == .slab.bytes.live'
	json_is '(.page.orders | map(.live) | add) == .page.bytes.live'
}

@test "each sort key orders its table, highest first" {
	local pair
	for pair in bytes:allocated hit:allocations live:live pingpong:ping_pongs frag:fragmentation callsite:call_site; do
		stat_json --slab --caller -s "${pair%:*}"
		json_is ".slab.callers | map(.${pair#*:}) | length > 9 and . == (sort | reverse)"
	done
	stat_json --slab --alloc -s ptr --page -s order,hit
	json_is '.slab.addresses | map(.pointer) | . == (sort | reverse)'
	json_is '.page.addresses | map([.order, .allocations]) | . == (sort | reverse)'
	stat_json --page --caller -s migtype,gfp,page
	json_is '.page.callers | .[0].migrate_type == "reclaimable" and .[-1].migrate_type == "unmovable"'
}

@test "-s and -l bind to what is named before them, on either side of the verb" {
	run -0 --separate-stderr "$MEMTYPE" kmem -i "$RECORDING" --caller -l 3 stat --alloc -l 2 --format json
	json_is '(.slab.callers | length) == 3 and (.page.addresses | length) == 2 and .slab.callers_omitted > 0'
	run -2 "$MEMTYPE" kmem stat --caller -s order
	[[ $output == *"put --page before"* ]]
	run -2 "$MEMTYPE" kmem stat --page -s frag
}

@test "the JSON has one shape, with null for an allocator that was left out" {
	local all
	stat_json --caller --alloc --live
	all=$(jq -c '[keys, (.slab, .page | keys, (.bytes, .counts | keys))]' <<<"$output")
	stat_json --slab
	json_is "[keys, (.slab, .page | keys, (.bytes, .counts | keys))] == $all"
	json_is '.page.bytes.live == null and .slab.bytes.net > 0'
}

@test "text names call sites and flags, or gives addresses with --raw-ip" {
	run -0 "$MEMTYPE" kmem stat -i "$RECORDING" --caller
	[[ $output == *"Net: "* && $output == *"alloc_pipe_info+0x"* && $output == *GFP_HIGHUSER_MOVABLE* ]]
	run -0 "$MEMTYPE" kmem stat -i "$RECORDING" --caller --raw-ip
	[[ $output != *alloc_pipe_info* && $output == *0xffffffff* ]]
}

@test "with no options the text fits one screen, and perf's flags give its summaries" {
	local flag
	run -0 "$MEMTYPE" kmem stat -i "$RECORDING"
	[[ ${lines[0]} == "No verdict: 879 ms is too brief"* && $output == *"Persistent Memory  Pages"* ]]
	(($(fold -sw 80 <<<"$output" | wc -l) <= 24))
	for flag in --slab --page --caller --alloc --details; do
		run -0 "$MEMTYPE" kmem stat -i "$RECORDING" "$flag"
		[[ $output == *"Allocated: "*"Net: "*"Unmatched frees: "* ]]
	done
}

@test "a filter keeps one process's share of the totals, and the opposite filter the rest" {
	local whole part pid
	stat_json --process
	whole=$(jq .page.bytes.allocated <<<"$output")
	read -r pid part < <(jq -r '.page.processes[] | select(.process == "kernel_memory") | "\(.pid) \(.allocated)"' <<<"$output")
	stat_json -p "$pid"
	json_is ".page.bytes | .allocated == $part and .allocated >= 1000 * 4096 and .older_freed == null"
	stat_json --filter "process!=$pid"
	json_is ".page.bytes.allocated == $whole - $part"
}

@test "stacks from a recording without -g come with a warning" {
	stat_json --stack --time ",$HELD"
	json_is '.slab.stacks[] | select(.stack == "alloc_pipe_info") | .live == 102400 + 19200'
	json_is 'any(.notes[]; .code == "kmem_short_stacks")'
}

@test "CSV holds the table that was asked for, of both allocators" {
	run -0 --separate-stderr "$MEMTYPE" kmem stat -i "$RECORDING" --caller --format csv
	[[ ${lines[0]} == call_site,symbol,* && $output == *,slab,true,* && $output == *,page,true,* ]]
}

@test "a saved kallsyms reads the same however it was saved" {
	local site variant
	stat_json --slab --caller
	site=$(jq -r 'first(.slab.callers[] | select(.symbol == "alloc_pipe_info")).call_site' <<<"$output")
	printf '%s T renamed\t[module]\n' "${site#0x}" >plain
	sed 's/$/\r/' plain >crlf
	tr '\n' '\r' <plain >old-mac
	printf '\xef\xbb\xbf# cat /proc/kallsyms\n\n>   %s  T  renamed  [module]  ' "${site^^}" >pasted
	for variant in plain crlf old-mac pasted; do
		stat_json --slab --caller --kallsyms "$variant"
		json_is 'any(.slab.callers[]; .symbol == "renamed" and .offset == 0 and .module == "module")'
	done
	echo '0000000000000000 T _text' >hidden
	run -1 "$MEMTYPE" kmem stat -i "$RECORDING" --kallsyms hidden
	[[ $output == *"hidden: "*"all zero"* ]]
}

@test "a recording that is cut short reports what is intact" {
	head -c $(($(stat -c %s "$RECORDING") * 2 / 3)) "$RECORDING" >cut.data
	run -3 --separate-stderr "$MEMTYPE" kmem stat -i cut.data --format json
	json_is '.complete == false and .slab.bytes.allocated > 0 and .kernel_counters == []'
}

@test "mistakes are named" {
	run -2 "$MEMTYPE" kmem
	run -2 "$MEMTYPE" kmem status
	run -2 "$MEMTYPE" kmem stat -C 1
	run -2 "$MEMTYPE" kmem stat --filter node=1
	run -2 "$MEMTYPE" kmem stat --folded --format json
	run -1 "$MEMTYPE" kmem stat -i "$RECORDING" -p 4000000
	[[ $output == *"no allocation passes the filters"* ]]
	run -1 "$MEMTYPE" kmem stat -i "$RECORDING" -G web
	[[ $output == *"does not say which cgroup"* ]]
	run -2 "$MEMTYPE" kmem stat extra
	run -1 "$MEMTYPE" kmem stat -i "$RECORDING" --time 0.1,0.2
	[[ $output == *"no allocations in that --time"* ]]
}
