# What every bats file starts from.
# shellcheck disable=SC2034,SC2154 # the variables are shared with the tests and with bats

bats_require_minimum_version 1.5.0

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$(cd "$TOP" && realpath "${BUILD:-build}")
MEMTYPE=${MEMTYPE:-$BUILD/memtype}
PLAIN_MEMTYPE=$BUILD/memtype # never the sanitized one
FIXTURES=$TOP/tests/fixtures
SHARED=${SHARED:-$TOP/../shared}

# Guest tests check what their script left; all others start in an empty folder.
setup() {
	if [[ $BATS_TEST_DIRNAME == */guest ]]; then
		cd "$GUEST_RESULTS/$(basename "$BATS_TEST_FILENAME" .bats)" || return
	else
		cd "$BATS_TEST_TMPDIR" || return
	fi
}

# json_is FILTER [FILE]: the filter gives only true, at least once, for the file or else $output.
# tests/strict.jq makes null an error in comparisons. In ".key == null" the key must exist.
json_is() {
	local json=${output:-} answers key
	[[ -z ${2:-} ]] || json=$(<"$2")
	answers=$(jq --arg filter "$1" "$(<"$TOP/tests/strict.jq") $1" <<<"$json") || answers=error
	# A process substitution here would change the caller's $!.
	for key in $(grep -oP '\.[a-z0-9_]+(?= == null)' <<<"$1" || true); do
		[[ $json == *\""${key#.}"\":* ]] || answers="no key $key"
	done
	[[ ${answers//$'true\n'/} == true ]] && return
	printf 'not true: %s\nbut: %.200s\nof: %.4000s\n' "$1" "$answers" "$json"
	return 1
}

# keeps_shape STORED FILE: the file has every key or column of that live result of release 2.
keeps_shape() {
	"$TOP/tests/promise/compare.py" shape "$FIXTURES/release2/live/$1" "$2"
}

# Outside files that the project may not hold are tested where they are at hand.
need_shared() {
	[[ -d $SHARED/data ]] || skip "no outside test files in $SHARED"
}

need_root() {
	[[ $(id -u) == 0 ]] || skip "needs root"
}

# wait_until COMMAND...: for up to a minute.
wait_until() {
	local tries
	for ((tries = 0; tries < 3000; tries++)); do
		"$@" && return
		sleep 0.02
	done
	echo "never became true: $*"
	return 1
}
