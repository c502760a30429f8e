# Reading the files that "memtype export" writes.

# metric FILE NAME [TEXT...]: the sum of the series of that name whose labels have every TEXT.
# Fails if there is none.
metric() {
	local lines text
	lines=$(grep -a "^$2{" "$1") || return
	for text in "${@:3}"; do
		lines=$(grep -aF -- "$text" <<<"$lines") || return
	done
	awk '{ sum += $NF } END { printf "%.12g\n", sum }' <<<"$lines"
}

# between LOW HIGH VALUE
between() {
	awk -v low="$1" -v high="$2" -v value="$3" \
		'BEGIN { exit !(value != "" && value + 0 >= low + 0 && value + 0 <= high + 0) }' && return
	echo "'$3' is not between $1 and $2"
	return 1
}

# promtool passes a series that comes twice, which Prometheus does not.
check_metrics() {
	promtool check metrics <"$1"
	[[ -z $(grep -av '^#' "$1" | sed 's/ [^ ]*$//' | sort | uniq -d) ]]
}
