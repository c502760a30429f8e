# Bash completion for memtype. Commands and options come from --help, so they are always its own.

_memtype_offer() {
	mapfile -t COMPREPLY < <(compgen -P "${3:-}" -W "$1" -- "$2")
}

_memtype() {
	local program=${COMP_WORDS[0]} word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
	local command=("${COMP_WORDS[1]}") verbs='' help last
	COMPREPLY=()

	if ((COMP_CWORD == 1)); then
		_memtype_offer "$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')" "$word"
		return
	fi
	if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]]; then
		[[ $before != -- ]] || mapfile -t COMPREPLY < <(compgen -c -- "$word")
		return
	fi
	case ${command[0]} in
	kmem) verbs='record stat' ;;
	stat | mem) verbs='record report' ;;
	esac
	[[ $COMP_CWORD == 2 || " $verbs " != *" ${COMP_WORDS[2]} "* ]] || command+=("${COMP_WORDS[2]}")
	help=$("$program" "${command[@]}" --help 2>/dev/null)

	case $before in
	--format | --source | --access)
		# Their help is the list of their values.
		_memtype_offer "$(sed -n "s/^ *$before [A-Z]* *//p" <<<"$help" | sed 's/,//g; s/ or / /')" "$word"
		;;
	--by)
		last=${word##*,}
		_memtype_offer 'type tier region node process thread cgroup cpu mapping data variable allocator symbol dso page locality time' \
			"$last" "${word%"$last"}"
		;;
	--slow-tier) _memtype_offer 'cxl optane socket node zswap disk' "$word" ;;
	--user) mapfile -t COMPREPLY < <(compgen -u -- "$word") ;;
	*)
		if [[ $word == -* ]]; then
			_memtype_offer "$(sed -nE 's/^  (-., |    )(--[a-z0-9-]+).*/\2/p' <<<"$help")" "$word"
		elif ((COMP_CWORD == 2)); then
			_memtype_offer "$verbs" "$word"
		fi
		;;
	esac
}

complete -o default -F _memtype memtype
