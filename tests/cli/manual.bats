# --help, the man pages and completion must tell the same story.
load ../helpers

commands() {
	"$MEMTYPE" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

# The long options in the help of a command and of its subcommands.
options_of() {
	local verb
	for verb in '' $("$MEMTYPE" "$1" --help | sed -nE "s/^(Usage:)? +memtype $1 .*\b(record|report|stat)\b.*/\2/p"); do
		# shellcheck disable=SC2086 # no verb is no word
		"$MEMTYPE" "$1" $verb --help | sed -nE 's/^  (-., |    )(--[a-z0-9-]+).*/\2/p'
	done | sort -u
}

complete_words() {
	bash -c 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _memtype; printf "%s\n" "${COMPREPLY[@]}"' \
		"$TOP/data/memtype.bash" "$MEMTYPE" "$@"
}

@test "each command has help with examples, and a page" {
	[[ $(commands | wc -l) -ge 13 ]]
	for command in $(commands); do
		"$MEMTYPE" "$command" --help | grep -A1 '^Examples:' | grep -E 'memtype|#'
		grep -F "memtype\\-$command" "$BUILD/man/memtype.1"
		[[ -s $BUILD/man/memtype-$command.1 ]]
	done
}

@test "every option in the help is in the page, and every option of the page in the help" {
	# The page of mem refers to those of record and report for most of its options.
	for command in $(commands | grep -vx mem); do
		sed -n '/^\.T[PQ]/{n;p}' "$BUILD/man/memtype-$command.1" | sed 's/\\-/-/g' |
			grep -oE -- '--[a-z0-9][a-z0-9-]*' | sort -u | grep -vxE -- '--(help|sysroot|verbose)' >documented
		options_of "$command" | grep -vxE -- '--(help|sysroot|verbose)' | diff - documented
	done
}

@test "completion offers the commands, their options and their values" {
	[[ $(complete_words '') == "$(commands)" ]]
	[[ $(complete_words map --ov) == $'--override\n--overrides' ]]
	[[ $(complete_words record --source '' | xargs) == 'auto pebs ibs timer faults' ]]
	[[ $(complete_words report --format '' | xargs) == 'text json csv html' ]]
	[[ $(complete_words report --by process,ma) == process,mapping ]]
	[[ $(complete_words plan --slow-tier z) == zswap ]]
	[[ $(complete_words kmem '' | xargs) == 'record stat' ]]
}

@test "wrong usage exits with 2, or with 125 when there is a command to run" {
	run -2 "$MEMTYPE"
	run -2 "$MEMTYPE" nonsense
	run -2 "$MEMTYPE" report --nonsense
	run -2 "$MEMTYPE" report --by nonsense
	run -2 "$MEMTYPE" map --format html
	run -2 "$MEMTYPE" record
	run -2 "$MEMTYPE" record -a --duration soon
	run -125 "$MEMTYPE" record --nonsense -- true
	run -125 "$MEMTYPE" run -c 1 -F 1 true
	run -125 "$MEMTYPE" run --by nonsense -- touch ran
	[[ ! -e ran && ! -e memtype.data ]]
}

# tables_of COMMAND...: what it offers in place of a wrong --table.
tables_of() {
	"$MEMTYPE" "$@" --format csv --table nonsense 2>&1 | sed -n 's/.*--table takes: //p' | grep .
}

@test "a wrong table or map is refused before anything is measured" {
	run -125 "$MEMTYPE" run --format csv --table type -- touch ran
	run -125 "$MEMTYPE" stat --format csv --table row -- touch ran
	run -2 timeout 20 "$MEMTYPE" usage -I 1 --format csv --table reading
	echo 'no map' >iomem.txt
	for map in iomem.txt missing.txt; do
		run -125 "$MEMTYPE" run --iomem $map -- touch ran
		[[ $output == *$map* ]]
	done
	[[ ! -e ran ]]
}

@test "the tables that are offered before measuring are those of the result" {
	need_root
	[[ $(tables_of run -a) == "$(tables_of report -i "$FIXTURES/v1/loads.data")" ]]
	[[ $(tables_of stat) == "$(tables_of stat report -i "$FIXTURES/v1/stat.data")" ]]
	[[ $(tables_of usage -I 1) == "$(tables_of usage)" ]]
	[[ $(tables_of run -a) == 'types, regions, '* ]]
	for table in readings growth.readings; do
		run -0 "$MEMTYPE" usage -I 10ms --duration 20ms --format csv --table $table
	done
}
