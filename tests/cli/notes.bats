# memtype-notes(7) lists exactly the codes that the source can give.
load ../helpers

# A code is the string after a note's level, wherever the two are passed on or stored together.
codes_in_source() {
	echo recorder_note # given to saved notes that have no code
	find "$TOP/src" "$TOP/data" \( -name '*.c' -o -name '*.def' \) -exec cat {} + | tr -s '\n\t' ' ' |
		grep -oE 'NOTE_(INFO|WARNING), ([^",;]*, )?"[a-z0-9_]+"' | cut -d '"' -f 2
}

codes_in_page() {
	(cd "$TOP" && scripts/join-page man/memtype-notes.7 0) | sed -n '/^\.TP/{n;s/^\.B //p}'
}

@test "the source and the page have the same codes, and the page has each once" {
	codes_in_source | sort -u >source
	codes_in_page | sort >page
	grep -x thin_samples source
	diff source page
}

@test "an option that a note advises belongs to the command that the note speaks of" {
	remedies() { python3 "$BATS_TEST_DIRNAME/remedies.py" "$MEMTYPE" "$1" "${@:2}"; }
	mkdir probe
	echo '"Sample more often (-F)."' >probe/note.c
	[[ $(remedies run,report probe) == 'note.c: report lack -F'* ]]
	cd "$TOP/src"
	run -0 remedies run,report,diff,plan,top model machine capture/{jobs,recorder,target}
	[[ -z $output ]]
	run -0 remedies report,diff,plan recording
	[[ -z $output ]]
	for pair in 'kmem stat:kmem' top:top diff:diff run,report:loads; do
		run -0 remedies "${pair%:*}" "features/${pair#*:}"
		[[ -z $output ]]
	done
}

@test "a default result fits one screen" {
	local file
	fits() { "$MEMTYPE" "$@" >screen && (($(wc -l <screen) <= 35)); }
	for file in "$FIXTURES"/release2/*.data "$FIXTURES"/v1/{loads,timer,kmem}.data; do
		fits report -i "$file"
		fits info -i "$file"
	done
	fits kmem stat -i "$FIXTURES/v1/kmem.data"
	fits diff "$FIXTURES"/release2/plan-{command,process}.data
	run ! fits diff "$FIXTURES"/release2/plan-{command,process}.data --verbose
	[[ -s screen ]]
}
