#!/usr/bin/env bats

load ../helpers

# rows FILE KEYS COLUMNS JSON [OPTION]...
rows() {
	run -0 --separate-stderr "$MEMTYPE" report -i "$1" --by "$2" --format json "${@:5}"
	json_is "[.events[0].rows[] | [$3, .samples]] == $4"
}

@test "four things at one address each get their exact count" {
	rows known.data mapping,type '.mapping, .type' '[
		["[anon]", "System RAM", 400], ["[anon]", "Persistent Memory", 300],
		["/mnt/pmem/table", "Persistent Memory", 200], ["/dev/dax1.0", "Persistent Memory", 100]]'
}

@test "with no system call traced, a buffer that the kernel moves to where a file was stays one row" {
	run -0 --separate-stderr "$MEMTYPE" report -i grown.data --by mapping --format json
	json_is '[.events[0].rows[] | select(.mapping == "/tmp/old" or .samples > 100) | [.mapping, .samples]] ==
		[["[anon]", 4096], ["/tmp/old", 10]]'
}

@test "under --remaps, a buffer moved to where a file was is not charged to that file" {
	rows moved.data mapping,type '.mapping, .type' \
		'[["[anon]", "System RAM", 20], ["/mnt/pmem/old", "Persistent Memory", 10]]'
}

@test "two processes on different tiers are told apart by process, cgroup and symbol" {
	rows two.data process,type '.process, .type' '[["far", "Persistent Memory", 700], ["near", "System RAM", 300]]'
	rows two.data cgroup,type '.cgroup, .type' '[["/far", "Persistent Memory", 700], ["/near", "System RAM", 300]]'
	ln -s "$BUILD" "$BATS_TEST_TMPDIR/build" # where the guest has it
	rows two.data symbol,node '.symbol, .node' '[["load_second", 1, 700], ["load_first", 0, 300]]' \
		--sysroot "$BATS_TEST_TMPDIR"
}

@test "the rows of any grouping add up to the total" {
	local all=type,region,node,locality,process,thread,cgroup,cpu,mapping,symbol,dso,page,time keys
	for keys in ${all//,/ } $all; do
		run -0 --separate-stderr "$MEMTYPE" report -i two.data --by "$keys" --sort samples --format json
		json_is '.events[0].rows | ([.[].samples] | add) == 1000 and (([.[].share] | add) - 1 | fabs) < 1e-9'
	done
}

@test "memory without CPUs is local to the only node that has some" {
	run -0 --separate-stderr "$MEMTYPE" report -i two.data --format json
	json_is '[.events[0].locality[] | [.type, .local_samples, .remote_samples]] ==
		[["System RAM", 300, 0], ["Persistent Memory", 700, 0]]'
}
