#!/usr/bin/env bats

load ../helpers
load ../faults

# shares FILE SEED SAMPLES PART...
shares() {
	"$BUILD/tools/make_shares" "$1" loads "${@:2}"
}

@test "rows are matched by name, and the one that moved comes first" {
	shares old 1 20000 db:/table:pmem:30 db:/log:ram:20 web:/cache:ram:50
	shares new 2 20000 web:/cache:ram:50 db:/table:ram:30 db:/log:ram:20
	run -0 "$MEMTYPE" diff old new --format json
	json_is '.events[0].types | length == 2 and all(.significant and ((.change | fabs) - 0.3 | fabs) < 0.02)'
	json_is '[.events[0].processes[] | select(.significant).process] == ["db", "db"]'
	json_is '.events[0].mappings | map([.mapping, .significant]) | .[:2] == [["/table", true], ["/table", true]]
		and length == 4 and (.[2:] | any(.[1]) | not)'
	json_is '.events[0].types[] | select(.type == "Persistent Memory") | .new_per_second == 0 and
		(.old_per_second / 300000 - 1 | fabs) < 0.05'
	run -0 "$MEMTYPE" diff old new
	[[ $output == *"Better: the share of loads on the slow tier fell from "*" to 0.0%."* ]]
}

@test "two draws of one workload with many rows show no change" {
	parts=()
	for i in {1..40}; do parts+=("p$i:/m$i:ram:1"); done
	shares old 3 1500 "${parts[@]}" slow:/s:pmem:10
	shares new 4 1500 "${parts[@]}" slow:/s:pmem:10
	run -0 "$MEMTYPE" diff old new --min-effect 0 --format json
	json_is '.significant_rows == 0 and (.events[0].mappings | length) == 41'
	run -0 "$MEMTYPE" diff old new
	[[ $output == *"No significant change"*"36 more, none significant"* ]]
}

@test "a real change counts only above the least effect" {
	shares old 1 100000 a:/m:ram:80 a:/m:cxl:20
	shares new 2 100000 a:/m:ram:77 a:/m:cxl:23
	run -0 "$MEMTYPE" diff old new --format json
	json_is '.events[0].slow | .significant and .change_low < 0.03 and .change_high > 0.03'
	run -0 "$MEMTYPE" diff old new --min-effect 5 --format json
	json_is '.significant_rows == 0'
}

@test "--fail-above fails a rise on slow memory, and nothing else" {
	shares old 1 20000 a:/m:ram:90 a:/m:pmem:10
	shares new 2 20000 a:/m:ram:80 a:/m:pmem:20
	run -4 "$MEMTYPE" diff --fail-above 5 old new --format json
	json_is '.regression and .events[0].slow.regression'
	run -0 "$MEMTYPE" diff --fail-above 15% old new
	run -0 "$MEMTYPE" diff --fail-above 5 new old
	run -0 "$MEMTYPE" diff --fail-above 5 --slow cxl old new
	run -0 "$MEMTYPE" diff old new --format json
	json_is '.regression == null'
	run -2 "$MEMTYPE" diff --fail-above 5 --slow pmem old new
}

@test "a gate with too few samples passes, and says that it could not tell" {
	shares old 1 20 a:/m:ram:90 a:/m:pmem:10
	shares new 2 20 a:/m:ram:80 a:/m:pmem:20
	run -0 "$MEMTYPE" diff --fail-above 5 old new
	[[ $output == *"could hide a rise"* ]]
}

@test "samples of no known type neither pass for a gain nor pass the gate" {
	shares old 1 20000 a:/m:ram:50 a:/m:pmem:50
	shares new 2 20000 a:/m:ram:25 a:/m:pmem:25 a:/m:none:50
	run -0 "$MEMTYPE" diff old new --format json
	json_is '.events[0].slow.significant == false and .events[0].types[0].type == "N/A"'
	shares new 2 100 a:/m:none:1
	run -1 "$MEMTYPE" diff --fail-above 5 old new
}

@test "unlike measurements and empty recordings are refused" {
	shares old 1 100 a:/m:ram:1
	for kind in stores timer; do
		"$BUILD/tools/make_shares" new $kind 1 100 a:/m:ram:1
		run -1 "$MEMTYPE" diff old new
		[[ $output == *"measure different things"* ]]
	done
	shares empty 1 0 a:/m:ram:1
	run -1 "$MEMTYPE" diff old empty
	[[ $output == *"empty has no samples"* ]]
}

@test "shares of time have no rates" {
	"$BUILD/tools/make_shares" old timer 1 1000 a:/m:ram:1
	cp old new
	run -0 "$MEMTYPE" diff old - --format json <new
	json_is '.events[0] | .weight == "time" and .types[0].old_per_second == null'
}

@test "a damaged recording is compared, named, and gives exit code 3" {
	shares old 1 20000 a:/m:ram:1
	head -c 500000 old >new
	run -3 "$MEMTYPE" diff old new --format json
	json_is '.complete == false and .old.complete and any(.notes[]; .text | startswith("In the new recording"))'
}

@test "names stay text in a terminal and in CSV" {
	shares old 1 100 $'=a\033[2J:/m:ram:1'
	run -0 "$MEMTYPE" diff old old
	[[ $output == *'=a\x1b[2J'* ]]
	run -0 "$MEMTYPE" diff old old --format csv --table mappings
	[[ ${lines[1]} == "'=a"* ]]
}

@test "it takes exactly two recordings" {
	run -2 "$MEMTYPE" diff one
	run -2 "$MEMTYPE" diff a b c
	run -2 "$MEMTYPE" diff - -
	run -1 "$MEMTYPE" diff missing missing
}

@test "each allocation may fail" {
	fail_each malloc all_or_nothing diff "$FIXTURES"/perf/{file,file}.data --iomem "$FIXTURES/perf/iomem.txt"
}
