# The tests' own checks must be able to fail.
load ../helpers

setup() {
	echo '{"one": 1, "unknown": null, "none": [], "some": [1, 2]}' >"$BATS_TEST_TMPDIR/result.json"
	cd "$BATS_TEST_TMPDIR" || return
}

@test "json_is accepts what is true" {
	for filter in '.one + 1 == 2 and .one < 2 and .one <= 1 and .one > 0 and .one >= 1' \
		'.unknown == null' '.some[] > 0' 'all(.some[]; . > 0)'; do
		json_is "$filter" result.json
	done
}

@test "json_is refuses what is true only of null, of nothing or of the last value" {
	for filter in '.unknown < 1' '.unknown <= 1' '1 > .unknown' '1 >= .unknown' '.unknown + 1 == 1' \
		'.unknown == .missing' '.missing == null' 'all(.none[]; false)' '.none | all(false)' \
		'.none[] == 1' '.some[] == 2' '.one' '.one == 1, error'; do
		run ! json_is "$filter" result.json
	done
}

# The shell stops at no failure before an "&&", nor at any that "!" reverses.
@test "no test chains its checks with && or negates one with !" {
	local command="(grep|cmp|diff|json_is|jq|run|test) [^']*('[^']*'[^']*)*"
	local condition='(\[.* \]\]?|\(\(.*\)\))'
	# The last line of a function is exempt, since its status is returned.
	cat "$TOP"/tests/*/*.bats | sed '$!N; /\n}$/!P; D' | grep -E "^\s*(! |($command|$condition) &&( |$))" |
		grep -vE '\|\||&& (return|continue|break)' >found || true
	cat found
	[[ ! -s found ]]
}
