# Release 1's commands, options, exit codes, keys, columns and metrics keep working.
load ../helpers

COMPARE=$TOP/tests/promise/compare.py

# is_noticed COMMAND SED_SCRIPT MESSAGE: the comparison fails if memtype's output is edited so.
is_noticed() {
	printf '#!/bin/bash\nset -o pipefail\n%q "$@" | sed -E %q\n' "$PLAIN_MEMTYPE" "$2" >edited
	chmod +x edited
	run -1 "$COMPARE" check edited "$1"
	[[ $output == *"$3"* ]]
}

@test "every reading command gives release 1's results on every fixture" {
	"$COMPARE" check "$MEMTYPE"
}

@test "the comparison notices a lost key, column, metric or option, and a changed value" {
	is_noticed map 's/"depth"/"level"/' 'regions.depth: the key is gone'
	is_noticed map 's/"depth": 1/"depth": 2/' 'regions.depth: was 1, is 2'
	is_noticed map '1s/^region,/new,region,/' 'does not begin with'
	is_noticed map 's/--iomem/--map/' '--iomem: the option is gone'
	is_noticed export 's/memtype_throttles/memtype_pauses/' 'memtype_throttles is gone'
}
