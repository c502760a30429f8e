load ../helpers

# The fixtures were recorded in the guest from known_loads, with 400 300 200 100 or a tenth of that.
LOADS=$FIXTURES/v1/loads.data
IOMEM=$FIXTURES/perf/iomem.txt

has_split() {
	json_is "[.events[0].types[] | [.type, .samples, .share]] ==
		[[\"Persistent Memory\", $1 * 1.5, 0.6], [\"System RAM\", $1, 0.4]]"
}

@test "format version 1 opens whole, as a file and as a compressed pipe" {
	run -0 "$MEMTYPE" report -i "$LOADS" --format json
	has_split 400
	json_is '.schema == 1 and .complete and .lost == 0'
	json_is '.events[0] | [.source, .access, .weight, .exact] == ["watchpoint", "loads", "events", true]'
	run -0 "$MEMTYPE" report -i - --format json < <(cat "$FIXTURES/v1/loads-pipe.data")
	has_split 40
}

@test "the text is the plain table" {
	run -0 "$MEMTYPE" report -i "$LOADS"
	[[ ${lines[0]} == 'Event: mem:0x10000000040/8:rw:u' ]]
	[[ ${lines[1]} == 'Memory type        count  percentage  tier' ]]
	[[ ${lines[2]} == 'Persistent Memory    600       60.0%  slow' ]]
	[[ ${lines[3]} == 'System RAM           400       40.0%  dram' ]]
}

@test "CSV has its released columns, with the losses in each row" {
	run -0 --separate-stderr "$MEMTYPE" report -i "$LOADS" --format csv
	[[ ${lines[0]} == type,samples,share,share_low,share_high,estimate,per_second,page_bytes,name,source,access,weight,complete,lost,throttled,tier ]]
	[[ ${lines[2]} == 'System RAM,400,0.4,,,400,'*',,mem:0x10000000040/8:rw:u,watchpoint,loads,events,true,0,0,dram' ]]
	run -0 --separate-stderr "$MEMTYPE" report -i "$LOADS" --format csv --by node
	[[ ${lines[2]} == '1,Persistent Memory,600,'* ]]
	run -2 "$MEMTYPE" report -i "$LOADS" --format csv --table nonsense
	[[ $output == *' regions,'* ]]
}

@test "JSON has the same keys whatever the flags and the file" {
	keys() { "$MEMTYPE" report --format json "$@" | jq -c '[keys, (.events[0] | keys)]'; }
	[[ $(keys -i "$LOADS") == "$(keys -i "$LOADS" --by process,type)" ]]
	[[ $(keys -i "$LOADS") == "$(keys -i "$FIXTURES/perf/file.data" --iomem "$IOMEM" --by region)" ]]
}

@test "perf's file, pipe and directory forms give the known split" {
	run -0 "$MEMTYPE" report -i "$FIXTURES/perf/file.data" --iomem "$IOMEM" --format json
	has_split 40
	json_is '[.events[].access] == ["loads", "faults"]'
	run -0 "$MEMTYPE" report -i - --iomem "$IOMEM" --format json < <(cat "$FIXTURES/perf/file.data")
	has_split 40
	run -0 "$MEMTYPE" report -i "$FIXTURES/perf/pipe-zstd.data" --iomem "$IOMEM" --format json
	has_split 40
	run -0 "$MEMTYPE" report -i "$FIXTURES/perf/threads.data" --iomem "$IOMEM" --format json
	has_split 80
}

@test "another machine's file is never read with this machine's map" {
	run -1 "$MEMTYPE" report -i "$FIXTURES/perf/file.data"
	[[ $output == *"On guest run 'sudo cat /proc/iomem"*--iomem* ]]
}

@test "a map that does not fit the samples gets a warning" {
	echo '00000000-ffffffff : PCI Bus 0000:00' >wrong.txt
	run -0 "$MEMTYPE" report -i "$LOADS" --iomem wrong.txt
	[[ $output == *'in no range of the memory map'*"probably another machine's"* ]]
}

@test "a file with no physical addresses gets the command that records them" {
	run -1 "$MEMTYPE" report -i "$FIXTURES/perf/no-addresses.data"
	[[ $output == *'memtype record'*--phys-data* ]]
}

@test "overrides rename memory by node and by range" {
	run -0 "$MEMTYPE" report -i "$LOADS" --override node0=DDR5 --override 140000000-15fffffff=CXL --format json
	json_is '[.events[0].types[] | [.type, .samples]] | sort == [["CXL", 200], ["DDR5", 400], ["Persistent Memory", 400]]'
	run -1 "$MEMTYPE" report -i "$LOADS" --override node7=HBM
}

@test "--time takes perf's seconds, both ends included" {
	mapfile -t times < <(perf script -f -i "$LOADS" -F time --ns | tr -d ' :')
	run -0 "$MEMTYPE" report -i "$LOADS" --time "${times[350]},${times[449]}" --format json
	json_is '[.events[0].types[].samples] == [50, 50]'
	run -1 "$MEMTYPE" report -i "$LOADS" --time 0,0.001
}

@test "a file that is cut anywhere gives what is intact, and exit code 3" {
	local before=0 size
	for size in 20001 40002 60003 $(($(stat -c %s "$LOADS") - 1)); do
		head -c $size "$LOADS" >cut.data
		run -3 "$MEMTYPE" report -i cut.data --format json
		json_is "(.complete | not) and .events[0].samples > $before"
		before=$(jq '.events[0].samples' <<<"$output")
	done
	[[ $before == 1000 ]]
}

@test "a file that perf never finished is read to its end" {
	cp "$FIXTURES/perf/file.data" killed.data
	read -r offset size < <(od -An -tu8 -j40 -N16 killed.data)
	truncate -s $((offset + size)) killed.data
	dd if=/dev/zero of=killed.data bs=8 seek=6 count=1 conv=notrunc status=none
	run -3 "$MEMTYPE" report -i killed.data --iomem "$IOMEM" --format json
	has_split 40
}

@test "files that cannot be read are refused by name" {
	printf '2ELIFREP\0\0\0\0\0\0\0h' >swapped.data
	run -1 "$MEMTYPE" info -i swapped.data
	[[ $output == *'byte order'* ]]
	run -1 "$MEMTYPE" info -i "$IOMEM"
	[[ $output == *'not a perf.data file'* ]]
	run -1 "$MEMTYPE" report
	[[ $output == *'no memtype.data or perf.data'* ]]
	LC_ALL=C sed 's/memtype\x00\x01\x00/memtype\x00\x02\x00/' "$LOADS" >later.data
	run -1 "$MEMTYPE" report -i later.data
	[[ $output == *'newer memtype'* ]]
}

# record_header TYPE SIZE: for a type below 256.
record_header() {
	printf '%b' "\\x$(printf %x "$1")\\0\\0\\0\\0\\0\\x$(printf %x $(($2 % 256)))\\x$(printf %x $(($2 / 256)))"
}

@test "unknown records are skipped, and Arm SPE data is named" {
	{
		cat "$FIXTURES/perf/pipe-zstd.data"
		record_header 200 16 && printf 12345678
		record_header 70 16 && printf '\4\0\0\0\0\0\0\0'
	} >spe.data
	run -0 "$MEMTYPE" info -i spe.data --format json
	json_is '.samples == 100 and (.notes | any(.text | contains("Arm SPE")))'
}

@test "compressed data that expands without end is refused" {
	{ record_header 200 8192 && head -c 8184 /dev/zero; } >block
	for _ in 1 2 3 4 5 6 7 8 9 10; do cat block block >twice && mv twice block; done
	for _ in {1..48}; do cat block; done | zstd -q >frame
	{ head -c "$(head_size)" "$FIXTURES/perf/pipe-zstd.data"; record_header 81 $(($(stat -c %s frame) + 8)); cat frame; } >bomb.data
	run -1 "$MEMTYPE" info -i bomb.data
	[[ $output == *'which is the limit'* ]]
}

# The pipe header and the first record, which is the attr.
head_size() {
	echo $((16 + $(od -An -tu2 -j22 -N2 "$FIXTURES/perf/pipe-zstd.data")))
}

@test "readers fall back on perf.data" {
	cp "$LOADS" perf.data
	run -0 "$MEMTYPE" info --format json
	json_is '.samples == 1000 and .format_version == 1'
}

@test "a result that cannot be written is a failure" {
	# shellcheck disable=SC2016 # that shell expands them
	run -1 bash -c '"$0" report -i "$1" >/dev/full' "$MEMTYPE" "$LOADS"
	[[ $output == *'No space left'* ]]
}

@test "outside recordings give their known counts" {
	need_shared
	while read -r file samples _; do
		run -0 "$MEMTYPE" info -i "$SHARED/data/recordings/$file" --format json
		json_is ".samples == $samples"
	done < <(tail -n +2 "$SHARED/data/recordings/expected.tsv")
	run -0 "$MEMTYPE" report -i "$SHARED/data/guest/loads.data" --iomem "$SHARED/data/guest/iomem.txt" --format json
	has_split 400
}

# The figures are those of perf script.
@test "a default file of perf mem gives levels and code, and says that types are unknown" {
	need_shared
	file=$SHARED/data/recordings/pebs-skx-weight_struct.data
	run -0 "$MEMTYPE" mem report -i "$file" --sort dso --format json
	json_is '[.events[0].levels[] | [.level, .samples, .cycles]] ==
		[["L1", 4, 412], ["fill buffer", 5, 729], ["L2", 1, 77], ["L3", 4, 507]]'
	json_is '[.events[0].types[].type] == ["N/A"] and any(.notes[]; .level == "warning" and (.text | test("--phys-data")))'
	[[ $output == *machdocd* ]]
	run -1 "$MEMTYPE" plan -i "$file"
	[[ $output == *--phys-data* ]]
}

# Recorded in the guest, from a loop that makes a quarter of its loads from a file on fsdax.
@test "format version 1 opens with the timer's ticks and with residency" {
	run -0 "$MEMTYPE" report -i "$FIXTURES/v1/timer.data" --format json
	json_is '.complete and (.events[0] | .weight == "time" and .estimate == null and .timer.share_with_loads > 0.9)'
	json_is '.events[0].types[] | select(.type == "Persistent Memory") | .share - 0.25 | fabs < 0.05'
	json_is '.events[0].residency[] | select(.type == "Persistent Memory") | .resident_bytes == 4194304'
}
