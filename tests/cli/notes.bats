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
