#!/usr/bin/env bats
# --by, --filter, --sort and --limit. make_attribution_sockets.c lists what the recording holds.

load ../helpers

setup_file() {
	export SOCKETS=$BATS_FILE_TMPDIR/sockets.data
	"$BUILD/tools/make_attribution_sockets" "$SOCKETS"
}

report() {
	run -0 --separate-stderr "$MEMTYPE" report -i "$SOCKETS" --format json "$@"
}

# rows_are COLUMNS JSON OPTION...
rows_are() {
	report "${@:3}"
	json_is "[.events[0].rows[] | [$1]] == $2"
}

# on_terminal COLUMNS OPTION...
on_terminal() {
	run -0 script -qec "stty cols $1; '$MEMTYPE' report -i '$SOCKETS' ${*:2}" /dev/null
}

@test "shares are weighted by period, and records are taken in time order" {
	rows_are '.process, .pid, .mapping, .samples, .share' \
		'[["db", 100, "/data/index", 300, 0.8], ["cache", 200, "[heap]", 200, 0.2]]' --by process,mapping
}

@test "every report splits each type into local and remote" {
	local split='[["System RAM", 100, 200, 0.75], ["Persistent Memory", 150, 0, 1], ["CXL", 0, 50, 0]]' by
	for by in type process; do
		report --by $by
		json_is "[.events[0].locality[] | [.type, .local_samples, .remote_samples, .local_share]] == $split"
	done
	rows_are '.locality, .samples' '[["local", 250], ["remote", 250]]' --by locality
	run -0 "$MEMTYPE" report -i "$SOCKETS"
	[[ $output =~ System\ RAM\ +75.0%\ +25.0% ]]
}

@test "time is cut into round steps, or into those asked for" {
	rows_are '.time, .samples' '[[10, 300], [12, 200]]' --by time:2s
	rows_are '.time, .samples' '[[11.5, 175], [12.5, 100]]' --by time:1s --time 11.5,13.499
	report --by time
	json_is '.time_step == 0.2 and [.events[0].rows[].samples] == [(20, 40, 30, 10) | ., ., ., ., .]'
}

@test "a bar shows a row's split" {
	run -0 "$MEMTYPE" report -i "$SOCKETS" --by time:2s
	[[ $output == *'|####################|'*'|===============+++++|'*'# System RAM  = Persistent Memory  + CXL'* ]]
}

@test "filters take names, patterns, numbers and ranges, on any key" {
	local filter
	for filter in process=db pid=100 'process=d*' 'process!=cache' mapping=index 'mapping!=[heap]' cgroup=/db \
		'type=system ram' node=0 cpu=0-1,7\;thread=db page=0x100000010-0x100001000 'region=System RAM;node!=1,2'; do
		IFS=';' read -ra filters <<<"$filter"
		rows_are '.type, .samples, .share' '[["System RAM", 300, 0.8]]' "${filters[@]/#/--filter=}"
		json_is '.events[0].filtered_out == {"samples": 200, "share": 0.2}'
	done
	rows_are .process '[["db"], ["cache"]]' --by process --filter process=db --filter process=cache
}

@test "a filter that matches nothing says so" {
	run -0 "$MEMTYPE" report -i "$SOCKETS" --filter process=nobody
	[[ $output == *'No sample matches --filter'* ]]
}

@test "rows sort by share, samples, a key or a type, in either direction" {
	rows_are .samples '[[100], [200], [150], [50]]' --by page
	rows_are .samples '[[200], [150], [100], [50]]' --by page --sort samples
	rows_are .samples '[[50], [150], [200], [100]]' --by page --sort +share
	rows_are .page '[["0x4000000000"], ["0x2000000000"]]' --by page --sort=-page --limit 2
	rows_are .process '[["cache"], ["db"]]' --by process --sort process
	rows_are .process '[["cache"], ["db"]]' --by process --sort type=cxl
}

@test "shown, omitted and filtered samples add up to the total" {
	rows_are .samples '[[100]]' --by page --limit 1 --filter 'type!=CXL'
	json_is '.events[0] | .omitted_rows == 2 and .omitted.samples == 350 and .filtered_out.samples == 50'
}

@test "with cells for several batches, a limit gives the head of the whole table and the same total" {
	"$BUILD/tools/stream_recording" pages.data shape=uniform samples=60000 pages=20000 processes=3 file=1
	"$MEMTYPE" report -i pages.data --by page,process --format csv >all.csv
	"$MEMTYPE" report -i pages.data --by page,process --format csv --limit 40 | head -41 >first.csv
	head -41 all.csv | cmp - first.csv
	run -0 --separate-stderr "$MEMTYPE" report -i pages.data --by page,process --format json --limit 40
	json_is ".events[0] | .omitted_rows == $(wc -l <all.csv) - 41 and ([.rows[], .omitted | .samples] | add) == 60000"
}

@test "JSON has one shape whatever the keys, and CSV has the keys' columns" {
	report --by cpu
	shape=$(jq -c '[keys, (.events[0] | keys), (.events[0].rows[0] | keys)]' <<<"$output")
	report --by mapping,time
	json_is "[keys, (.events[0] | keys), (.events[0].rows[0] | keys)] == $shape"
	report
	json_is "[keys, (.events[0] | keys)] == ${shape}[:2]"
	run -0 --separate-stderr "$MEMTYPE" report -i "$SOCKETS" --by process --format csv
	[[ ${lines[0]} == process,pid,samples,share,page_bytes,* && ${lines[1]} == db,100,300,0.8,,* ]]
}

@test "a name that is not ASCII is lined up in any locale" {
	LC_ALL=C sed 's,/data/index,/data/ind\xc3\xa9,g' "$SOCKETS" >accent.data
	for locale in C C.UTF-8; do
		LC_ALL=$locale timeout 20 "$MEMTYPE" report -i accent.data --by mapping >accent.txt
		grep -E '^/data/indé {4}300 ' accent.txt
		grep -E '^\[heap\] {8}200 ' accent.txt
	done
}

@test "a table fits its terminal, and has colour only there and without NO_COLOR" {
	export TERM=xterm LC_ALL=C
	NO_COLOR=1 on_terminal 80 --by process,cgroup,mapping
	[[ $output == *'/data/index'*'|####################|'* && $output != *$'\033[38'* ]]
	(($(grep -F '|' <<<"$output" | tr -d '\r' | wc -L) <= 80))
	unset NO_COLOR
	on_terminal 80 --by process
	[[ $output == *$'\033[38'* ]]
}

@test "mistakes are named before anything is read or recorded" {
	local mistake
	for mistake in --by=colour --by=cpu,cpu --by= --by=cpu:1s --by=time:0 --sort=cpu --filter=process \
		--filter=cpu=x --filter=time=1 --filter=process= --filter=locality=near; do
		run -2 --separate-stderr "$MEMTYPE" report -i missing.data "$mistake"
		# shellcheck disable=SC2154 # run sets it
		[[ $stderr == *"${mistake%%=*}: "* ]]
	done
}

@test "a saved recording of a buffer moved over a file still reads the same" {
	SOCKETS=$FIXTURES/v1/moved.data rows_are '.process, .mapping, .mapping_bytes, .type, .samples' \
		'[["steps", "[anon]", 2097152, "System RAM", 20], ["steps", "/mnt/pmem/old", null, "Persistent Memory", 10]]' \
		--by process,mapping,type
}
