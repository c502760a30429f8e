#!/usr/bin/env bats
# CSV by type, node or region has the main table's columns, whatever other options are given.

load ../helpers

# records OPTION...: the report's CSV, as a JSON array of objects.
records() {
	"$MEMTYPE" report --format csv "$@" 2>/dev/null |
		jq -Rs 'split("\n")[:-1] | map(split(",")) | .[0] as $keys
			| .[1:] | map([$keys, .] | transpose | map({(.[0]): .[1]}) | add)'
}

@test "--limit and another spelling keep every column, with the same figures" {
	"$BUILD/tools/make_counted" memtype.data plain
	for key in type node region; do
		records --by $key >main.json
		for options in "--by $key --limit 1" "--by ${key^}"; do
			# shellcheck disable=SC2086 # the words are options
			records $options | jq --slurpfile main main.json '{row: .[0], main: $main[0][0]}' >both.json
			json_is '.row.samples == "7500" and .row.estimate == "750000" and .row.type == "System RAM"' both.json
			json_is '.row.share_low != "" and .row + .main == .row' both.json
		done
	done
}

@test "the added columns follow those that release 1 had" {
	run -0 --separate-stderr "$MEMTYPE" report -i "$FIXTURES/v1/loads.data" --format csv --by node --limit 1
	[[ ${lines[0]} == node,samples,share,page_bytes,name,source,access,weight,complete,lost,throttled,*type,* ]]
	[[ ${lines[1]} == 1,600,0.6,*",Persistent Memory,slow,"* ]]
}
