#!/usr/bin/env bats
# The tables of perf's options in data/perf are complete, and true.
# shellcheck disable=SC2154 # bats sets $stderr

load ../helpers

# entries KIND COMMAND: a line "NAME LETTER" for each entry; the letter may be missing.
entries() {
	sed -nE "s/^$1\(('(.)'|0), \"([a-z-]+)\".*/\3 \2/p" "$TOP/data/perf/$2.def"
}

@test "every option of the installed perf has an entry, under perf's letter" {
	for command in stat record kmem mem; do
		{ perf "$command" -h 2>&1 || true; } | sed -nE 's/^    (-(.), |    )--([a-z-]+).*/\3 \2/p' >perfs
		(($(wc -l <perfs) >= 5))
		for kind in SAME ACCEPTED REFUSED; do entries $kind "$command"; done >ours
		run -1 grep -vxFf ours perfs
	done
}

@test "the manual has every entry" {
	sed 's/\\-/-/g' "$BUILD/man/memtype-perf.7" >page
	grep -oE -- '--[a-z-]+' page | cut -c3- >documented
	for command in stat record kmem mem; do
		for kind in SAME ACCEPTED REFUSED; do entries $kind "$command"; done | cut -d' ' -f1 >names
		[[ -s names ]]
		run -1 grep -vxFf documented names
	done
}

@test "a refused option is named with its alternative, and nothing is run" {
	for command in stat record; do
		entries REFUSED $command >refused
		[[ -s refused ]]
		while read -r name letter; do
			for spelling in "--$name" ${letter:+"-$letter"}; do
				code=0
				message=$("$PLAIN_MEMTYPE" $command "$spelling" 1 -- touch ran 2>&1) || code=$?
				[[ $code == 125 && $message == *"--$name: this option of perf is not supported. "[A-Zm\']* ]]
			done
		done <refused
	done
	[[ ! -e ran && ! -e memtype.data ]]
}

@test "every other option is known, and so is its --no- form" {
	for command in stat record; do
		for kind in SAME ACCEPTED; do entries $kind $command; done | grep -v '^input ' >known
		(($(wc -l <known) > 30))
		mapfile -t opposites < <(sed -E 's/ .*//; s/^/--no-/; s/no-no-//' known)
		# The first mistake is the one reported, so it has got past all the others.
		run -2 "$MEMTYPE" $command "${opposites[@]}" --nonesuch
		[[ $output == *'there is no option --nonesuch'* ]]
	done
}

@test "a --no- form cancels the option before it, across a verb too" {
	saved=$FIXTURES/v1/stat.data
	run -0 "$MEMTYPE" stat --per-node --topdown report -i "$saved" --no-per-node --no-topdown --total --format json
	json_is '.grouping == "total"'
	"$MEMTYPE" stat report -i "$saved" --total --no-big-num | grep -E '^minor-faults +50000 '
	"$MEMTYPE" stat report -i "$saved" --total --no-big-num -B | grep -E '^minor-faults +50,000 '
	run -0 "$MEMTYPE" stat -C 0 report -i "$saved"
	[[ $output == *'have no effect'* ]]
	run -2 "$MEMTYPE" stat --per- report
	[[ $output == *'short for several options'* ]]
}

@test "options that would change a figure unnoticed are errors" {
	for line in 'stat -G a -G b' 'stat -D -1' 'stat -r 2 -I 100' 'stat record -r 2' 'stat record -n' \
		'stat --interval-count 2' 'stat --all-user --all-kernel' 'stat -x, -j' 'stat --log-fd 99' \
		'stat --filter x' 'stat --table' 'stat -t 1 -p 1' 'record -k realtime' \
		'record --call-graph dwarf' 'kmem record --all-user' 'mem -t load,store record'; do
		# shellcheck disable=SC2086 # it is a command line
		run -125 "$MEMTYPE" $line -- touch ran
		[[ $output == *"Try 'memtype"* && $output != *'there is no option'* ]]
	done
	[[ ! -e ran ]]
}

@test "kmem -l -1 shows all rows, and its options go on both sides of the verb" {
	kmem=("$MEMTYPE" kmem -i "$FIXTURES/v1/kmem.data" --format json --caller)
	"${kmem[@]}" stat >all.json
	json_is '.slab.callers | length > 2' all.json
	"${kmem[@]}" -l 2 stat -l -1 | cmp - all.json
	run -0 "${kmem[@]}" -l -1 stat --line=2
	json_is '.slab.callers | length == 2'
	run -2 "${kmem[@]}" stat -l -2
	run -2 "$MEMTYPE" kmem nonsense
	run -125 "$MEMTYPE" kmem --nonsense rec -- true
}

@test "mem report is a report by symbol and type, or by perf's keys" {
	loads=$FIXTURES/v1/loads.data
	"$MEMTYPE" report -i "$loads" --by symbol,type >expected
	"$MEMTYPE" mem -i "$loads" report --stdio | cmp - expected
	"$MEMTYPE" report -i "$loads" --by type,process --filter cpu=0-1 --format json >expected
	"$MEMTYPE" mem report -i "$loads" -s mem,comm -C 0,1 --format json | cmp - expected
	run -2 "$MEMTYPE" mem report -i "$loads" -s snoop
	run -2 "$MEMTYPE" mem
}
