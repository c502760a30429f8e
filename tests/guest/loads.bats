load ../helpers

has_known_split() {
	run -0 "$MEMTYPE" report -i "$1" --format json
	json_is '[.events[0].types[] | [.type, .samples]] == [["Persistent Memory", 600], ["System RAM", 400]]'
}

@test "run prints exactly the known loads of each type" {
	grep -Ex 'System RAM +400 +40\.0% +dram' run.txt
	grep -Ex 'Persistent Memory +600 +60\.0% +slow' run.txt
	run ! grep N/A run.txt
}

@test "regions tell kmem, fsdax and devdax apart" {
	json_is '[.events[0].regions[] | select(.own_samples > 0) | [.mode, .samples]] | sort ==
		[[null, 400], ["devdax", 100], ["fsdax", 200], ["kmem", 300]]' report.json
}

@test "all three NVDIMMs are on node 1" {
	json_is '[.events[0].nodes[] | [.node, .samples]] == [[0, 400], [1, 600]]' report.json
}

@test "the recording reports the same on the host" {
	run -0 "$MEMTYPE" report -i loads.data --format json
	[[ $output == "$(<report.json)" ]]
}

@test "stock perf reads every sample" {
	for file in loads.data machine.data; do
		[[ $(perf script -f -i $file -F phys_addr | wc -l) == 1000 ]]
	done
}

@test "map gives the capacity of the emulated modules" {
	json_is '.types[] | select(.type == "Persistent Memory") | .bytes == 3 * 512 * 1048576' map.json
}

@test "the whole machine and one CPU see all loads, and another CPU none" {
	has_known_split machine.data
	has_known_split cpu1.data
	[[ $(<cpu0.status) == 125 ]]
}

@test "a cgroup sees only its own loads" {
	has_known_split cgroup.data
}

@test "faults see one first touch of each kind, and the 2 MiB that devdax maps" {
	run -0 "$MEMTYPE" report -i faults.data --format json
	json_is '.events[0].regions[] | select(.region == "dax1.0") | .samples == 1 and .page_bytes == 2097152'
	json_is '.events[0].regions[] | select(.mode == "fsdax") | .samples == 1'
}
