# Fails each allocation, read or write of a command in turn.

# try_with_fault KIND N ARGUMENT...: sets $code, $came and $live, and leaves "out" and "err".
try_with_fault() {
	code=0
	FAIL_NTH="$1 $2" LD_PRELOAD=$BUILD/preload/fail_nth.so "$MEMTYPE" "${@:3}" >out 2>err 3>tally || code=$?
	read -r came live <tally
}

# fail_each KIND CHECK ARGUMENT...: after each fault the command has either failed cleanly or
# succeeded, and CHECK agrees. It runs outside bats, whose tracing would make it ten times slower,
# and on the plain binary, since a sanitizer replaces the allocator.
fail_each() {
	export -f fail_each_now try_with_fault "${2?}"
	BUILD=$BUILD MEMTYPE=$PLAIN_MEMTYPE bash -c 'fail_each_now "$@"' bash "$@"
}

fail_each_now() {
	local kind=$1 check=$2 nth code came live kept problem
	shift 2
	try_with_fault "$kind" 0 "$@"
	[[ $code == 0 ]] || { cat err; return 1; }
	kept=$live
	mv out expected
	for ((nth = 1; ; nth++)); do
		problem=
		try_with_fault "$kind" $nth "$@" || problem="it crashed"
		[[ $problem || $came == 1 ]] || break
		((live <= kept)) || problem="$((live - kept)) blocks leaked"
		[[ $code == 0 || ($code =~ ^(1|125)$ && -s err) ]] || problem="it did not fail cleanly"
		"$check" "$code" || problem="$check does not hold"
		[[ -z $problem ]] || { echo "$kind $nth: exit code $code, $problem: $(<err)"; return 1; }
	done
	((nth > 1))
}

# A result is the right one or absent.
all_or_nothing() {
	if (($1)); then [[ ! -s out ]]; else [[ $(<out) == "$(<expected)" ]]; fi
}
