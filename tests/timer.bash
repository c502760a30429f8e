# For checking the timer source against tests/workloads/split.c. Stock perf reads the samples.

# Prints the first array's share of the loads from both, in percent, from a recording.
first_array_share() {
	perf script -f -i "$1" -F period,addr | awk '
		length($2) == 11 { weight[substr($2, 1, 2)] += $1 }
		END { printf "%.1f\n", 100 * weight[10] / (weight[10] + weight[20]) }'
}

# Succeeds if $1 is within $3 of $2.
within() {
	awk -v got="$1" -v want="$2" -v by="$3" \
		'BEGIN { exit !(got ~ /^[0-9]/ && got >= want - by && got <= want + by) }' && return
	echo "$1 is not within $3 of $2" >&2
	return 1
}
